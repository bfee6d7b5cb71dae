"""The accuracy of `experiment=digits_best`, `fashion_best` or `mnist_best`.

python benchmarks/images.py digits                      test accuracy, with three seeds
python benchmarks/images.py digits --without            validation accuracy, less each technique
python benchmarks/images.py digits --peers linear mlp   test accuracy of other learners

Overrides may follow, such as data.path=FOLDER.
"""

import argparse
from statistics import fmean

import numpy as np
import pandas as pd
from experiments import Score, cached, fingerprint, prepared, trained
from table_peers import PEERS, fit_peer

from thetalab.config.overrides import Composer

WITHOUT = {
    "distortions": [f"train.{key}=0" for key in ("warp", "rotation", "stretch", "shear", "shift")]
    + ["train.mirror=false"],
    "directions": ["train.directions=null"],
    "cosine schedule": ["train.schedule=constant", "train.schedule_length=null"],
    "label smoothing": ["train.label_smoothing=0"],
    "weight decay": ["train.weight_decay=0"],
    "dropout": ["train.dropout=0", "train.input_dropout=0"],
    "deskewing": ["data.deskew=false"],
    "handwriting": ["train.handwriting=0"],
    "ensemble": ["train.members=1"],
}


def score(overrides: list[str]) -> Score:
    """On the validation split if there is one, and otherwise on the test split."""

    def measure() -> Score:
        with trained(overrides) as (model, data, seconds):
            rows = data.splits.parts.get("validation", data.splits.test)
            right = model.predict(data.dataset.X[rows]) == data.dataset.y[rows]
            return {"accuracy": float(right.mean()), "seconds": seconds}

    return cached(f"images-{fingerprint(overrides)}", measure)


def peer_score(peer: str, overrides: list[str]) -> Score:
    def measure() -> Score:
        with prepared([*overrides, "data.deskew=false"]) as data:
            X = data.encoder(Composer().config([])).inputs(data.dataset.X, "float32")
            y, train, test = data.dataset.y, data.splits.train, data.splits.test
            model = PEERS[peer](pd.DataFrame(X[train]), True)
            if peer in ("linear", "mlp"):
                model = model[-1]  # pixels from 0 to 1 need no scaling
            seconds = fit_peer(model, X[train], y[train])
            right = np.ravel(model.predict(X[test])) == y[test]
            return {"accuracy": float(right.mean()), "seconds": seconds}

    return cached(f"images-{peer}-{fingerprint(overrides)}", measure)


def show(name: str, scores: list[Score]) -> None:
    accuracies = [s["accuracy"] for s in scores]
    each = ", ".join(f"{accuracy:.2%}" for accuracy in accuracies)
    seconds = fmean(s["seconds"] for s in scores)
    print(f"{name:26} {fmean(accuracies):.2%} ({each}) in {seconds:.0f} CPU seconds", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", choices=["digits", "fashion", "mnist"])
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--without", action="store_true")
    parser.add_argument("--peers", nargs="+", choices=list(PEERS), default=[])
    args = parser.parse_intermixed_args()
    recipe = [f"experiment={args.data}_best", *args.overrides]
    for peer in args.peers:
        show(peer, [peer_score(peer, recipe)])
    rows = {} if args.peers else {" ".join(recipe): []}
    if args.without:
        recipe += [] if Composer().config(recipe).data.validation else ["data.validation=0.15"]
        used = (k for k, v in WITHOUT.items() if fingerprint(recipe + v) != fingerprint(recipe))
        rows |= {f"without {name}": WITHOUT[name] for name in used}
    for name, changes in rows.items():
        show(name, [score([*recipe, *changes, f"train.seed={s}"]) for s in range(args.seeds)])


if __name__ == "__main__":
    main()
