"""The tune stage: a sweep of `sweep.axes`, beside the other stages. It feeds none of them."""

from pathlib import Path

from thetalab.base.errors import InputError, log
from thetalab.base.files import remove, write_json
from thetalab.config.schema import SECTIONS, Config, Flat, nest
from thetalab.runs.folder import RunFolder
from thetalab.runs.provenance import input_files


def tune(config: Config, results: RunFolder) -> RunFolder | None:
    """Sweep `sweep.axes` into the folder `tune` of the results, with the winner in `tune/best`.

    Args:
        config: The settings, as `stage` gives them.
        results: The results folder.

    Returns:
        The sweep's folder, or None if there are no axes.

    Example:
        >>> with tl.stage() as (config, results):
        ...     sweep = tl.tune(config, results)
        >>> sweep is None  # a new project has no axes
        True
    """
    folder = RunFolder(results / "tune")
    remove(folder.path)
    if not config.sweep.axes:
        log.info("There is nothing to tune, since sweep.axes is empty.")
        write_json(folder / "summary.json", {})
        return None
    from thetalab.sweep.driver import run_sweep
    from thetalab.sweep.space import Space

    result = run_sweep(Space([], base=config.as_written(*SECTIONS)), folder.path, in_dvc=True)
    if not result.settings:
        raise InputError(f"every trial failed. The first: {result.failures[0].error}")
    winner = result.settings[0]
    values = winner.best.config.flat()
    best: Flat = {f"validation_{winner.metric.name}": winner.mean()}
    for key, text in winner.values.items():
        # DVC's tables leave a list out, so model.hidden=[64,64] is shown as its text.
        best[key] = values[key] if isinstance(values.get(key), int | float) else text
    write_json(folder / "summary.json", {"best": nest(best)})
    return folder


def files_read_by_tune(config: Config) -> list[Path]:
    """Return the files that any trial reads. An axis may name other files than params.yaml does."""
    if not config.sweep.axes:
        return []
    from thetalab.sweep.space import Space

    points = Space([], base=config.as_written(*SECTIONS)).extremes()
    return list(dict.fromkeys(path for point in points for path in input_files(point.config)))
