"""Several networks as one: the logits that stand for the mean of their outputs."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Array
from thetalab.features.graph import Graph


def mean_logits(each: Sequence[Array], output: str) -> Array:
    """The sums are taken of logarithms, so a certain network cannot make a logit infinite."""
    if len(each) == 1:
        return each[0]
    z, log_sum = np.array(each), np.logaddexp.reduce
    if output == "softmax":
        return np.asarray(log_sum(z - log_sum(z, axis=2, keepdims=True)))
    if output == "sigmoid":  # log Σ h - log Σ (1 - h)
        return np.asarray(log_sum(-np.logaddexp(0, -z)) - log_sum(-np.logaddexp(0, z)))
    return np.asarray(z.mean(axis=0))


def mean_logits_in_onnx(g: Graph, each: Sequence[str], output: str) -> str:
    if len(each) == 1 or output == "linear":
        return g.op("Mean", *each)

    def log_sum(logs: Sequence[str]) -> str:
        top = g.op("Max", *logs)
        total = g.op("Sum", *(g.op("Exp", g.op("Sub", x, top)) for x in logs))
        return g.op("Add", g.op("Log", total), top)

    if output == "softmax":
        return log_sum([g.op("LogSoftmax", z, axis=1) for z in each])
    yes = log_sum([g.op("Neg", g.op("Softplus", g.op("Neg", z))) for z in each])
    return g.op("Sub", yes, log_sum([g.op("Neg", g.op("Softplus", z)) for z in each]))
