"""The commands that show or hand on results: `thetalab ui`, `report`, `export` and `draw`."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from thetalab.base.errors import InputError, log
from thetalab.base.files import write_text
from thetalab.base.ownership import output_file
from thetalab.base.paths import locate
from thetalab.cli.console import A_MODEL, A_RUN, FORCE, say
from thetalab.cli.register import logged_run
from thetalab.config.overrides import Composer
from thetalab.config.schema import defaults
from thetalab.draw import Board, Server
from thetalab.model import export as exports
from thetalab.model.model import Model
from thetalab.report.sections import report as page_of
from thetalab.report.sections import section
from thetalab.runs import cache
from thetalab.runs.addresses import load_model
from thetalab.runs.fitting import fit_rows, rows_for
from thetalab.runs.folder import RunFolder
from thetalab.runs.prepared import cached_data, load_prepared
from thetalab.runs.provenance import input_files
from thetalab.runs.stored import Stored, stored, workspace
from thetalab.tracking.address import is_served
from thetalab.tracking.links import link, view_page
from thetalab.tracking.outbox import opened
from thetalab.tracking.server import serving

MAX_RUNS = 100  # in a report
# A third of the recipe's epochs, so that the drawing page opens within seconds.
QUICK = ("experiment=digits_best", "train.max_iter=40", "train.schedule_length=40")


def ui_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `thetalab ui`."""
    parser.add_argument(
        "--port",
        type=int,
        metavar="N",
        help="the port to serve on (default: the first free one from 5000)",
    )


def ui(arguments: Namespace) -> int:
    """Serve the store in MLflow's UI until Ctrl-C, and print the link to its runs."""
    own = "MLFLOW_TRACKING_URI names a server, which has its own UI:"
    say(own if is_served() else "Starting MLflow. Ctrl-C stops it.", sys.stderr)
    with opened(create=True) as store:
        runs = view_page(store.experiment_id)
        model = workspace().model
        if model.exists() and not store.runs_with_model(model):  # as after `dvc pull`
            with suppress(InputError), stored(str(model), with_data=True) as run:
                logged_run(store, run)
    if is_served():
        say(link(runs))
        return 0
    with suppress(KeyboardInterrupt), serving(arguments.port) as server:
        say(link(runs))
        return server.wait()
    return 0


def report_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `thetalab report`."""
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"{A_RUN}; default: the latest")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE.html",
        default=Path("report.html"),
        help="the file to write (default: report.html)",
    )
    parser.add_argument("--force", action="store_true", help=FORCE)


def report(arguments: Namespace) -> None:
    """Write the named runs, or else the latest, as one HTML file."""
    out = arguments.out
    sections = []
    distinct = {Path(text).expanduser().resolve(): text for text in arguments.runs}
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must end in .html, and {out} does not")
    if len(distinct) > MAX_RUNS:
        raise InputError(f"a report holds up to {MAX_RUNS} runs. For more, name their sweep")
    with output_file(out, [], arguments.force):
        for text in distinct.values() or [None]:
            with stored(text) as found:
                sections.append(section(found))
        write_text(out, page_of(sections))
    say(f"Report: {out}")


def export_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `thetalab export`."""
    parser.add_argument("model", metavar="MODEL", help=f"{A_MODEL}; or `digits`, for X and y")
    parser.add_argument("out", type=Path, metavar="OUT", help="ending in .mat or .onnx")
    parser.add_argument("--force", action="store_true", help=FORCE)


def export(arguments: Namespace) -> None:
    """Write a model, or the course's digits, in a format that other programs read."""
    name = arguments.model
    out = arguments.out
    if name == "digits":  # a folder of that name is ./digits
        with output_file(out, [], arguments.force):
            exports.export_digits(out)
        return say(f"Wrote X and y to {out}", sys.stderr)
    with output_file(out, _inputs_of(name), arguments.force):
        lines = exports.export(load_model(name), out)
    say("\n".join([f"Wrote {out}", *lines]), sys.stderr)


def _inputs_of(address: str) -> list[Path]:
    """List the files that a command which names this model must never replace."""
    path = locate(address)
    if path.is_dir():
        with suppress(InputError):
            return input_files(Stored(RunFolder(path), address).config)
    return [path] if path.is_file() else []


def draw_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `thetalab draw`."""
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        metavar="MODEL",
        help="a model of images (default: a quick one, trained on the course's digits)",
    )
    add("--port", type=int, metavar="N", help="the port to serve on (default: any free one)")
    add(
        "--save-to",
        type=Path,
        default=Path("drawings"),
        metavar="DIR",
        help="where to save drawings (default: drawings)",
    )


def draw(arguments: Namespace) -> None:
    """Serve the drawing page until Ctrl-C."""
    if not 0 <= (arguments.port or 0) <= 65535:
        raise InputError("--port must be from 1 to 65535")
    model = load_model(arguments.model) if arguments.model else _digit_model()
    try:
        server = Server(arguments.port or 0, Board(model, arguments.save_to))
    except OSError as error:
        raise InputError(f"port {arguments.port}: {error.strerror}. Try another --port") from None
    with server, suppress(KeyboardInterrupt):
        log.info("Open this page, and draw. Ctrl-C stops it.")
        say(f"http://127.0.0.1:{server.server_port}/")
        server.serve_forever()


def _digit_model() -> Model:
    """Train a quick model of the course's digits. params.yaml may be about other data."""
    log.info("No model was named, so a quick one is being trained on the course's digits.")
    config = Composer(defaults()).config(QUICK)
    with cache.in_use():
        data = load_prepared(cached_data(config))
    return fit_rows(config, data, rows_for(config, data)).model
