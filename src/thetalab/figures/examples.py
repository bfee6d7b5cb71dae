"""Pictures of examples: a sample of the data, and a model's worst mistakes."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense, is_sparse
from thetalab.figures.canvas import chart, short
from thetalab.figures.grids import mosaic, save_captioned, save_grid
from thetalab.figures.weights import MAX_COLUMNS, name_features
from thetalab.model.encoder import Encoder
from thetalab.tasks.metrics import Answers
from thetalab.training.distortions import KEYS, Distortions
from thetalab.training.options import TrainOptions

SAMPLE, MISTAKES = 60, 24


def draw_sample(path: Path, X: Matrix, y: Array, plan: Encoder) -> None:
    image = plan.image
    rows = np.random.default_rng(0).permutation(len(y))[: SAMPLE if image else 30]
    rows = rows[np.argsort(y[rows], kind="stable")]
    names = plan.task.names
    captions = [short(names[k], 11 if image else 22) if names else f"{k:,.6g}" for k in y[rows]]
    _draw(path, X[rows], captions, plan, "A sample of the training split", 10)


def draw_mistakes(
    path: Path,
    X: Matrix,
    place: Callable[[int], str],
    answers: Answers,
    plan: Encoder,
    split: str,
) -> None:
    """`place` says where a row of X stood in the source."""
    worst, image = answers.most_confident_mistakes()[:MISTAKES], plan.image
    if not len(worst):
        with chart(path, 5, 1) as figure:
            figure.text(0.5, 0.5, f"No mistakes on the {split} split", ha="center", size=12)
        return
    names = [short(name, 7 if image else 16) for name in plan.task.names]
    captions = [
        f"{'' if image else f'{place(i)}: '}{names[answers.actual[i]]} → "
        f"{names[answers.predicted[i]]} ({answers.probabilities[i].max():.0%})"
        for i in worst
    ]
    title = f"The most confident mistakes on the {split} split: true → predicted"
    _draw(path, X[worst], captions, plan, title, 6)


def draw_largest_errors(
    path: Path,
    X: Matrix,
    place: Callable[[int], str],
    answers: Answers,
    plan: Encoder,
    split: str,
) -> None:
    worst = np.argsort(-np.abs(answers.predicted - answers.actual), kind="stable")[:MISTAKES]
    captions = [
        f"{'' if plan.image else f'{place(i)}: '}"
        f"{answers.actual[i]:,.6g} → {answers.predicted[i]:,.6g}"
        for i in worst
    ]
    _draw(
        path,
        X[worst],
        captions,
        plan,
        f"The largest errors on the {split} split: true → predicted",
        6,
    )


def draw_seen(path: Path, raw: Array, plan: Encoder) -> None:
    """Rows of raw pixels as the network gets them: deskewed, if it deskews."""
    save_grid(path, seen_images(plan.inputs(raw, float), plan))


def seen_images(X: Array, plan: Encoder) -> Array:
    assert plan.image
    for offset, scale in (step.affine() for step in plan.steps[::-1] if not step.keeps_units):
        X = X * scale + offset
    return plan.image.to_images((X / plan.schema.white).clip(0, 1))


def _draw(
    path: Path, X: Matrix, captions: Sequence[str], plan: Encoder, title: str, columns: int
) -> None:
    if plan.image:
        save_captioned(path, seen_images(X, plan), captions, title, columns)
        return
    shown = np.arange(min(X.shape[1], MAX_COLUMNS))
    if is_sparse(X):  # its first columns would be all but blank
        shown = np.sort(np.argsort(-(X != 0).sum(axis=0), kind="stable")[:MAX_COLUMNS])
    X = dense(X[:, shown], "a picture")
    limit = float(np.abs(X).max()) or 1
    with chart(path, 6 + 0.18 * len(shown), 2.4 + 0.18 * len(X)) as figure:
        axis = figure.subplots()
        cells = axis.imshow(X, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
        axis.set_yticks(range(len(X)), captions)
        name_features(axis, plan, shown)
        figure.colorbar(cells, label="feature, as the network sees it")
        figure.suptitle(title)


IMAGES, DRAWS = 8, 11


def draw_distortions(
    path: Path, X: Array, image: ImageLayout | None, settings: TrainOptions
) -> None:
    """X holds network inputs. Without distortions there is no picture."""
    if image is None or not any(getattr(settings, key) for key in KEYS):
        return
    rng, distort = np.random.default_rng(0), Distortions(image, settings)
    X = X[rng.permutation(len(X))[:IMAGES]].astype(float)
    rows = [[x, *(distort(x[None], rng)[0] for _ in range(DRAWS))] for x in X]
    shape = image.height, image.width
    images = [x.reshape(shape, order="C" if image.order == "C" else "F") for r in rows for x in r]
    sheet = mosaic((np.array(images) / (X.max() or 1)).clip(0, 1), 1 + DRAWS)
    with chart(path, 8, 0.4 + min(12, 8 * len(sheet) / sheet.shape[1])) as figure:
        axis = figure.subplots()
        axis.imshow(sheet, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axis.axvline(image.width + 1, color="white", linewidth=5)
        axis.set_title("Training images (left), and some of the distortions that training sees")
        axis.set_axis_off()
