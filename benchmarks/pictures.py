"""`experiment=pictures` beside the default run, scikit-learn's MLP and an RBF SVM.

python benchmarks/pictures.py --mnist FOLDER            test accuracy, with three seeds
python benchmarks/pictures.py --mnist FOLDER --tuning   on other pictures, to choose settings

Each set becomes a folder of 2,000 training pictures, and is read as a user's folder is.
Fashion-MNIST and the Open Clip Art Library are Debian's dataset-fashion-mnist and openclipart-png.
Overrides of the recipe may follow, such as train.mirror=true.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean

import numpy as np
from experiments import CACHE, Score, cached, fingerprint, trained
from PIL import Image
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

import thetalab as tl

FASHION = "/usr/share/datasets/fashion-mnist"
CLIP_ART = Path("/usr/share/openclipart/png")
THEMES = "animals computer food people recreation shapes signs_and_symbols transportation"
TRAIN, HELD_OUT = 2000, 5000
PEERS = {"MLP": lambda: MLPClassifier(random_state=0), "RBF SVM": lambda: SVC(C=10)}
Labelled = list[tuple[np.ndarray, str]]


def built_in(name: str, path: str) -> Labelled:
    data = tl.load_dataset(name, path=path)
    return list(zip(data.X.reshape(-1, 28, 28), map(str, data.y), strict=True))


def clip_art() -> Labelled:
    """The drawings of eight large themes at 32 × 32 on white, without copies."""
    found = {}
    for theme in THEMES.split():
        for path in sorted((CLIP_ART / theme).rglob("*.png")):
            if path.is_symlink() or path.stat().st_size > 300_000:  # links repeat other files
                continue
            with Image.open(path) as drawing:
                if drawing.width * drawing.height > 4_000_000:
                    continue
                small = drawing.convert("RGBA").resize((32, 32), Image.Resampling.BOX)
            paper = Image.new("RGBA", small.size, "white")
            pixels = np.asarray(Image.alpha_composite(paper, small).convert("RGB"))
            found.setdefault(pixels.tobytes(), (pixels, theme))
    return list(found.values())


def folders(name: str, mnist: str) -> Path:
    """Write a random 2,000 to train/, and up to 5,000 others each to tuning/ and test/."""
    root = CACHE / "pictures" / name
    if root.exists():
        return root
    Image.MAX_IMAGE_PIXELS = None  # some of the clip art is huge; only its header is read
    sources = {"mnist": mnist, "fashion": FASHION}
    pictures = built_in(name, sources[name]) if name in sources else clip_art()
    order = np.random.default_rng(0).permutation(len(pictures))[: TRAIN + 2 * HELD_OUT]
    parts = {"train": order[:TRAIN], "tuning": order[TRAIN::2], "test": order[TRAIN + 1 :: 2]}
    for part, rows in parts.items():
        for row in rows:
            pixels, label = pictures[row]
            (root / part / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / part / label / f"{row}.png")
    return root


def ours(overrides: list[str], held_out: tl.Dataset, part: str) -> Score:
    def measure() -> Score:
        with trained(overrides) as (model, _, seconds):
            right = model.predict(held_out.X) == held_out.y
            return {"accuracy": float(right.mean()), "seconds": seconds}

    return cached(f"pictures-{part}-{fingerprint(overrides)}", measure)


def theirs(peer: str, root: Path, held_out: tl.Dataset, part: str) -> Score:
    def measure() -> Score:
        began = time.process_time()
        train = tl.load_dataset(root / "train")
        model = PEERS[peer]().fit((train.X / 255).astype(np.float32), train.y)
        seconds = time.process_time() - began
        return {"accuracy": float(model.score(held_out.X / 255, held_out.y)), "seconds": seconds}

    return cached(f"pictures-{part}-{root.name}-{peer}", measure)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--mnist", required=True, help="the folder of MNIST's four files")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tuning", action="store_true")
    args = parser.parse_intermixed_args()
    part = "tuning" if args.tuning else "test"
    for name in ("mnist", "fashion", "clip_art"):
        root = folders(name, args.mnist)
        held_out = tl.load_dataset(root / part)
        source = [f"data.source={root / 'train'}", "data.validation=0", "data.test=0"]
        runs = {"default": source, "pictures": ["experiment=pictures", *source, *args.overrides]}
        scores = {
            run: [ours([*keys, f"train.seed={s}"], held_out, part) for s in range(args.seeds)]
            for run, keys in runs.items()
        }
        scores |= {peer: [theirs(peer, root, held_out, part)] for peer in PEERS}
        default_errors = 1 - fmean(score["accuracy"] for score in scores["default"])
        print(f"{name}: {len(held_out.y):,} {part} pictures")
        for learner, each in scores.items():
            accuracy = fmean(score["accuracy"] for score in each)
            ratio = (1 - accuracy) / default_errors
            seconds = fmean(score["seconds"] for score in each)
            print(f"  {learner:9} {accuracy:.2%}, errors × {ratio:.2f}, {seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main()
