"""`thetalab register`: naming a model in MLflow's registry, and moving an alias to it."""

import re
import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING

from thetalab.base.errors import InputError, log
from thetalab.base.paths import checkout, is_project
from thetalab.cli.compare import A_FILE, A_METRIC, comparison_of
from thetalab.cli.console import A_RUN, say
from thetalab.config.schema import Config, read_params
from thetalab.evaluation.comparison import Outcome
from thetalab.pipeline.dvcfile import PARAMS, own_metrics
from thetalab.runs.stored import Stored, stored, workspace
from thetalab.stages.track import track
from thetalab.tracking.links import registered_page, shown_link
from thetalab.tracking.outbox import opened
from thetalab.tracking.record import CAVEATS_TAG

if TYPE_CHECKING:
    from thetalab.tracking.registry import Version
    from thetalab.tracking.store import Store


def register_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help=A_RUN)
    add("name", metavar="NAME", help="the name to register its model under")
    add("--alias", metavar="A", help="the model is then models:/NAME@A")
    add("--if-better", action="store_true", help="move the alias only if `compare` favours RUN")
    add("--on", type=Path, metavar="FILE", help=f"with --if-better: {A_FILE}")
    add("--metric", metavar="M", help=f"with --if-better: {A_METRIC}")


def register(arguments: Namespace) -> None:
    """Register the model, and print the address by which it can be loaded."""
    _check(arguments)
    with stored(arguments.run, with_data=True) as run, opened(create=True) as store:
        from thetalab.tracking import registry

        run_id = logged_run(store, run)
        version = registry.register(store, run_id, run.model_file, arguments.name)
        caveats = store.client.get_run(run_id).data.tags.get(CAVEATS_TAG, "")
        log.info("Registered as version %s of %s.", version.number, version.name)
        log.info("In MLflow: %s", shown_link(registered_page(version.name, version.number)))
        for caveat in caveats.splitlines():
            log.warning("%s", caveat)
    with opened():
        has_alias = arguments.alias and _promote(version, arguments)
    say(f"models:/{version.name}@{arguments.alias}" if has_alias else version.address)


def logged_run(store: "Store", run: Stored) -> str:
    """Return the id of the run in MLflow that has these results, and log them if there is none.

    DVC restores results without running a stage, so the store may never have seen them.
    """
    run_id = run.run_id or store.run_with_model(run.model_file)
    if run_id:
        return run_id
    config = run.config
    metrics = {}
    if run.folder.path.resolve() == workspace().path and is_project(checkout()):
        # Log what the track stage would, so that the next `dvc repro` finds this run.
        current = Config.of(read_params(checkout() / PARAMS))
        if current.flat() == config.flat():
            config = current
            with chdir(checkout()):
                metrics = own_metrics()
    track(config, run.data(), run.run, metrics)
    run_id = store.run_with_model(run.model_file)
    if run_id is None:
        raise InputError(f"the results of {run.handle} could not be logged in MLflow")
    return run_id


def _check(arguments: Namespace) -> None:
    name = arguments.name
    alias = arguments.alias
    if not name.strip() or name != name.strip() or re.search(r"[/:@?#%\\]", name):
        raise InputError(rf"a model's name cannot be blank, or hold / : @ ? # % or \: {name!r}")
    if alias is not None and not re.fullmatch(r"(?!latest$|v\d+$)[\w-]+", alias, re.A | re.I):
        raise InputError(
            f"{alias!r} cannot be an alias. Use letters, digits, - and _, "
            "but not 'latest' or a name like 'v1'"
        )
    if arguments.if_better and not alias:
        raise InputError("--if-better decides whether an alias moves: add --alias champion")
    if (arguments.on or arguments.metric) and not arguments.if_better:
        raise InputError("--on and --metric set up a comparison: add --if-better")


def _promote(version: "Version", arguments: Namespace) -> bool:
    """Move the alias to this version, unless a comparison forbids it. Return whether it has it."""
    alias = arguments.alias
    holder = version.holder_of(alias)
    if holder == version:
        return True
    if holder and arguments.if_better:
        comparison = comparison_of(holder.address, arguments.run, arguments.on, arguments.metric)
        say("\n".join(comparison.lines), sys.stderr)
        heading = f"Against version {holder.number}, which was {alias}: {comparison.outcome}."
        version.keep_comparison(comparison.outcome, [heading, *comparison.lines])
        if comparison.outcome is not Outcome.better:
            log.info("The alias %s stays with version %s.", alias, holder.number)
            return False
    version.take(alias)
    if holder:
        undo = shlex.join(["thetalab", "register", holder.address, holder.name, "--alias", alias])
        log.info("The alias %s has left version %s. To move it back:", alias, holder.number)
        log.info("  %s", undo)
    return True
