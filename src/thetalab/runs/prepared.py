"""The prepare stage: data that has been read and split, but not yet preprocessed.

Each training fits its own preprocessing, so that a fold or a refit sees only its own rows.
"""

from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, is_sparse
from thetalab.base.digests import CHECKSUM, checksummed, digest, is_intact
from thetalab.base.errors import InputError, listed, log, naming
from thetalab.base.files import read_versioned, write_arrays, write_json
from thetalab.base.findings import Finding, log_findings
from thetalab.base.processes import holding
from thetalab.config.schema import Config, Flat
from thetalab.data.columns import Column, Role, features
from thetalab.data.dataset import Dataset, restored
from thetalab.data.load import read_source
from thetalab.data.options import DataOptions
from thetalab.data.splits import Splits, split, split_findings
from thetalab.model.encoder import Encoder, EncoderOptions
from thetalab.runs import cache
from thetalab.runs.folder import RunFolder
from thetalab.runs.lineage import REPRO, Lineage
from thetalab.runs.packing import pack, unpack
from thetalab.runs.provenance import DataSummary, code_digest, data_files, digests

FORMAT_VERSION = 4
MOST_LISTED = 60  # columns of each role, in the log
UNCENTRED = Finding(
    "uncentred",
    "the data is large and sparse, and stays sparse, so its columns are not centred as dense ones "
    "would be. This is data.scaling=maxabs; data.scaling=standard would make it dense",
    key="data.scaling",
)


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of one split. `X` is what `Model.predict` takes, and `y` holds the true labels.

    X is a pandas DataFrame for a table, and otherwise a matrix with one example in each row.
    """

    X: Any
    y: Array


@dataclass(frozen=True, eq=False)
class Prepared:
    """A data set with its splits, which are the attributes `train`, `validation` and `test`."""

    dataset: Dataset
    splits: Splits
    about: DataSummary
    """Its digest, its sizes, and what it was made from."""
    _encoders: dict[str, Encoder] = field(default_factory=dict)

    @property
    def train(self) -> Split:
        """The rows that the model learns from."""
        return self._split(self.splits.train)

    @property
    def validation(self) -> Split:
        """The held-out rows on which settings are chosen. There may be none."""
        return self._split(self.splits.validation)

    @property
    def test(self) -> Split:
        """The held-out rows that give the final score. There may be none."""
        return self._split(self.splits.test)

    def _split(self, rows: Array) -> Split:
        X = self.dataset.X[rows]
        y = np.asarray(self.dataset.y)[rows]
        if not self.dataset.is_table or is_sparse(X):
            return Split(X, y)
        import pandas as pd

        columns = {
            column.name if column.named else column.position: _as_typed(column, X[:, j])
            for j, column in enumerate(features(self.dataset.columns))
        }
        return Split(pd.DataFrame(columns), y)

    def save(self, results: RunFolder) -> None:
        """Write the data into the folder `data` of the results."""
        self._write(results.data)

    def _write(self, folder: Path) -> None:
        with checksummed(folder) as temporary:
            write_arrays(temporary / "dataset.npz", pack([self.dataset, self.splits]))
            about = {"format_version": FORMAT_VERSION} | asdict(self.about)
            write_json(temporary / "dataset.json", about)

    def encoder(self, config: Config, rows: Array | None = None) -> Encoder:
        """Return the preprocessing, fitted on those rows or else on the training split."""
        rows = self.splits.train if rows is None else rows
        key = digest(_values(config, EncoderOptions), rows.tobytes())
        if key not in self._encoders:
            with naming(config.data.source_name):
                self._encoders[key] = Encoder.fit(self.dataset, rows, config.data)
        return self._encoders[key]

    def digest_of(self, rows: Array) -> str:
        """Return a digest of these rows' numbers and labels."""
        return _digest_of(self.dataset, self.splits, rows)

    def announce(self, config: Config) -> None:
        """Log the sizes of the splits, each column's role, and the findings about the data."""
        encoder = self.encoder(config)
        schema = encoder.schema
        sizes = ", ".join(f"{rows:,} {name}" for name, rows in self.about.rows.items())
        steps = encoder.describe() or "no preprocessing"
        log.info("Data: %s; %s; %s; %s", sizes, schema.describe(), encoder.task.describe(), steps)
        for role in Role:
            columns = [column for column in schema.columns if column.role is role]
            names = [column.name if column.named else column.heading for column in columns]
            if names:
                log.info("  %s: %s", role, listed(names, MOST_LISTED))
        if schema.image and schema.label_column is not None:
            log.info("  label: column %r", schema.label_column)
        if self.splits.reason:
            log.info("Split %s", self.splits.reason)
        if is_sparse(self.dataset.X) and config.data.scaling == "auto":
            log_findings([UNCENTRED])
        log_findings(self.dataset.findings)


def prepare(config: Config) -> Prepared:
    """Read the data that the `data.` keys name, and split it.

    Args:
        config: The settings, as `stage` gives them.

    Returns:
        The data with its splits. Its method `save` writes it into a results folder.

    Example:
        >>> with tl.stage() as (config, results):
        ...     data = tl.prepare(config)
        ...     data.save(results)
        >>> data.train.X.shape, data.test.y.shape
        ((3500, 400), (750,))
    """
    data = _read_and_split(config)
    data.announce(config)
    return data


def load_prepared(results: str | PathLike[str] = "results") -> Prepared:
    """Load the data that the prepare stage wrote.

    Args:
        results: The pipeline's results folder, or the folder `data` in it.

    Returns:
        The data. Its `train`, `validation` and `test` each have an `X`, which `Model.predict`
        takes, and the true labels `y`.

    Raises:
        InputError: The data has not been prepared, or its files are damaged.

    Example:
        >>> test = tl.load_prepared("results").test
        >>> answers = tl.load_model("results").predict(test.X)
        >>> print(np.mean(answers == test.y) > 0.9)
        True
    """
    folder = Path(results)
    if not (folder / "dataset.json").exists():
        folder /= "data"
    try:
        return _load(folder.resolve(), (folder / CHECKSUM).read_bytes())
    except MemoryError:
        raise
    except Exception as error:  # damage shows as any of a dozen errors of zipfile's and NumPy's
        raise InputError(
            f"{folder} is missing, damaged or from an earlier thetalab ({error}). {REPRO}"
        ) from None


@lru_cache(maxsize=1)  # so that a worker's trials read it once
def _load(folder: Path, checksum: bytes) -> Prepared:
    """Read prepared data. `checksum` only keeps the cache from answering with older data."""
    about = read_versioned(folder / "dataset.json", FORMAT_VERSION)
    with np.load(folder / "dataset.npz") as arrays:
        dataset, splits = unpack(arrays)
    if not is_intact(folder):  # checked last, so that no change can come in between
        raise ValueError("its files have changed")
    return Prepared(restored(Dataset, dataset), Splits(**splits), DataSummary(**about))


def cached_data(config: Config) -> Path:
    """Return the cache's folder of this config's data, and prepare it there if it is missing."""
    key = cache.key_for(_values(config, DataOptions), digests(data_files(config)), code_digest())
    folder = cache.entry("data", key)
    with holding(folder.with_suffix(".lock"), "preparing the same data"):
        if not cache.is_valid(folder):
            _read_and_split(config)._write(folder)
    return folder


def lineage_of(config: Config, data: Prepared, keys: Flat) -> Lineage:
    """Return the lineage of a result that is made with these keys. Stale data is refused."""
    Lineage(data.about.keys).require(Lineage(_values(config, DataOptions)), "the prepared data")
    return Lineage(keys, data.about.digest)


def _read_and_split(config: Config) -> Prepared:
    """Read the data, split it, and record what it was made from."""
    sources = digests(data_files(config))
    dataset = read_source(config.data)
    with naming(config.data.source_name):
        if dataset.y is None:
            raise InputError("it has no labels. Name them with data.labels or data.label_column")
        if digests(data_files(config)) != sources:
            raise InputError("it changed while it was read. Run the command again")
        splits = split(dataset, config.data)
    dataset = dataset.with_findings(*split_findings(splits, dataset))
    # The arrays are digested where they lie, since a copy of a large X would double the memory.
    contents = [np.ravel(array, "K").data for array in pack([dataset, splits]).values()]
    about = DataSummary(
        digest=digest(contents),
        keys=_values(config, DataOptions),
        files=sources,
        rows={name: len(rows) for name, rows in splits.parts.items()},
        held_out={name: _digest_of(dataset, splits, rows) for name, rows in splits.parts.items()},
        split=splits.reason,
        notes=dataset.notes,
        warnings=dataset.warnings,
    )
    return Prepared(dataset, splits, about)


def _as_typed(column: Column, values: Array) -> Array:
    """Return a column of X as pandas would hold it: categories as text, and dates as dates."""
    if column.role is Role.date:
        return np.array(np.round(values.astype(float) * 86400e3), "datetime64[ms]")
    if column.role is Role.category:
        names = np.array([*column.categories, None, "(not in training)"], object)
        codes = np.nan_to_num(values, nan=-2).astype(int)  # -1 is a value that is not listed
        return np.asarray(names[codes])
    return values


def _digest_of(dataset: Dataset, splits: Splits, rows: Array) -> str:
    """Digest the rows' numbers and labels. Rows of `data.extra` come first, and are not counted."""
    numbers = rows - dataset.extra_rows
    return digest(numbers.tobytes(), splits.labels[rows].tobytes())[:16]


def _values(config: Config, options: type[Any]) -> Flat:
    """Return the values of the `data.` keys that one class of options declares."""
    return {f"data.{each.name}": getattr(config.data, each.name) for each in fields(options)}
