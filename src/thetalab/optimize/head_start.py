"""Two ways for L-BFGS to make its early iterations on something cheaper than the function."""

from collections.abc import Callable, Mapping, Sequence

from thetalab.base.arrays import Array
from thetalab.optimize.base import Function, Optimizer
from thetalab.optimize.lbfgs import LBFGS, Preconditioner

ITERATIONS = 12  # on each sample
LEVEL = 0.002  # leave the subspace once an iteration gains less than this share of the cost
SMOOTHING = 0.5  # of those gains


class SamplesFirst(LBFGS):
    """Far from a minimum, a sample's gradient shows the way as well as the whole one does.

    So the first iteration begins on `samples`, estimates of f with the roughest first.
    Only f's evaluations are counted.
    """

    def __init__(
        self, f: Function, x: Array, preconditioner: Preconditioner, samples: Sequence[Function]
    ) -> None:
        super().__init__(f, x, preconditioner)
        self._samples = samples

    def advance(self) -> None:
        if self._samples and not self.iteration:
            rough = LBFGS(self._samples[0], self.x, self._preconditioner)
            for i, sample in enumerate(self._samples):
                if i:
                    rough.turn_to(sample)
                for _ in range(ITERATIONS):
                    rough.advance()
            rough.turn_to(self._evaluate)
            if rough.cost < self.cost:  # which it seldom is, if x was trained already
                self.restore(rough.state() | {"evaluations": self.evaluations})
        self._samples = ()
        super().advance()


class SubspaceFirst(Optimizer):
    """`inner` runs in a subspace until it levels off; then `outer` takes over all it has learnt.

    `lift` is the orthonormal linear map from the subspace's coordinates to the whole space.
    """

    def __init__(self, inner: LBFGS, outer: LBFGS, lift: Callable[[Array], Array]) -> None:
        self._inner, self._outer, self._lift = inner, outer, lift
        self.x, self.cost, self.evaluations = outer.x, outer.cost, outer.evaluations
        self.stop_reason = ""
        self.inside = True
        self.gain = 1.0

    def advance(self) -> None:
        inner, outer = self._inner, self._outer
        if self.inside and (self.gain < LEVEL or inner.stop_reason):
            self.inside = False
            outer.take_over(inner, self._lift)
        if self.inside:
            before = inner.cost
            inner.advance()
            self.gain += SMOOTHING * ((before - inner.cost) / max(abs(before), 1e-300) - self.gain)
            self.x, self.cost = self._lift(inner.x), inner.cost
        else:
            outer.advance()
            self.x, self.cost, self.stop_reason = outer.x, outer.cost, outer.stop_reason
        self.evaluations = inner.evaluations + outer.evaluations

    def _parts(self) -> Mapping[str, Optimizer]:
        return {"inner": self._inner, "outer": self._outer}
