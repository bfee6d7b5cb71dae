"""thetalab ui, report, export, register and draw"""

import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from thetalab.base.errors import InputError, log
from thetalab.base.files import write_text
from thetalab.base.ownership import output_file
from thetalab.cli.console import A_MODEL, A_RUN, FORCE, say
from thetalab.config.overrides import Composer
from thetalab.config.schema import defaults
from thetalab.draw import Board, Server
from thetalab.model import export as exports
from thetalab.model.model import Model
from thetalab.report.sections import report as page_of
from thetalab.report.sections import section
from thetalab.runs import cache
from thetalab.runs.fitting import fit_rows, rows_for
from thetalab.runs.prepared import cached_data, load_prepared
from thetalab.runs.stored import find_model, model_inputs, register_run, stored
from thetalab.tracking.address import (
    is_served,
    link,
    registered_page,
    shown_link,
    view_page,
)
from thetalab.tracking.outbox import opened
from thetalab.tracking.server import serving

MAX_RUNS = 100  # in a report
# A third of the recipe's epochs, so that the drawing page opens within seconds.
QUICK = ("experiment=digits_best", "train.max_iter=40", "train.schedule_length=40")


def ui_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: the first free from 5000")


def ui(arguments: Namespace) -> int:
    own = "MLFLOW_TRACKING_URI names a server, which has its own UI:"
    say(own if is_served() else "Starting MLflow. Ctrl-C stops it.", sys.stderr)
    with opened(create=True) as store:
        runs = view_page(store.experiment_id)
    if is_served():
        say(link(runs))
        return 0
    with suppress(KeyboardInterrupt), serving(arguments.port) as server:
        say(link(runs))
        return server.wait()
    return 0


def report_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"{A_RUN}; default: the latest")
    parser.add_argument("--out", type=Path, metavar="FILE.html", default=Path("report.html"))
    parser.add_argument("--force", action="store_true", help=FORCE)


def report(arguments: Namespace) -> None:
    out, sections = arguments.out, []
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
    parser.add_argument("model", metavar="MODEL", help=f"{A_MODEL}; or `digits`, for X and y")
    parser.add_argument("out", type=Path, metavar="OUT", help="ending in .mat or .onnx")
    parser.add_argument("--force", action="store_true", help=FORCE)


def export(arguments: Namespace) -> None:
    name, out = arguments.model, arguments.out
    if name == "digits":  # a folder of that name is ./digits
        with output_file(out, [], arguments.force):
            exports.export_digits(out)
        return say(f"Wrote X and y to {out}", sys.stderr)
    with output_file(out, model_inputs(name), arguments.force):
        lines = exports.export(find_model(name), out)
    say("\n".join([f"Wrote {out}", *lines]), sys.stderr)


def register_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=A_RUN)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--alias", metavar="A", help="the model is then models:/NAME@A")


def register(arguments: Namespace) -> None:
    name, alias = arguments.name, arguments.alias
    if not name.strip() or name != name.strip() or re.search(r"[/:@?#%\\]", name):
        raise InputError(rf"a model's name cannot be blank, or hold / : @ ? # % or \: {name!r}")
    if alias is not None and not re.fullmatch(r"(?!latest$|v\d+$)[\w-]+", alias, re.A | re.I):
        rule = "letters, digits, - and _, and neither latest nor like v1"
        raise InputError(f"an alias is {rule}: not {alias!r}")
    version = register_run(arguments.run, name, alias)
    say(f"Registered as version {version} of {name}.", sys.stderr)
    say(f"In MLflow: {shown_link(registered_page(name, version))}", sys.stderr)
    say(f"models:/{name}@{alias}" if alias else f"models:/{name}/{version}")


def draw_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help="default: one trained on the spot")
    add("--port", type=int, metavar="N", help="default: a free one")
    add("--save-to", type=Path, default=Path("drawings"), metavar="DIR")


def draw(arguments: Namespace) -> None:
    if not 0 <= (arguments.port or 0) <= 65535:
        raise InputError("--port must be from 1 to 65535")
    model = find_model(arguments.model) if arguments.model else _digit_model()
    try:
        server = Server(arguments.port or 0, Board(model, arguments.save_to))
    except OSError as error:
        raise InputError(f"port {arguments.port}: {error.strerror}. Try another --port") from None
    with server, suppress(KeyboardInterrupt):
        log.info("Open this page, and draw. Ctrl-C stops it.")
        say(f"http://127.0.0.1:{server.server_port}/")
        server.serve_forever()


def _digit_model() -> Model:
    """Whatever the project's own params.yaml is about."""
    log.info("No model was named, so a quick one is being trained on the course's digits.")
    config = Composer(defaults()).config(QUICK)
    with cache.in_use():
        data = load_prepared(cached_data(config))
    return fit_rows(config, data, rows_for(config, data)).model
