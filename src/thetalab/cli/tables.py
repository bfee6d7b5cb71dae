"""Tables on standard output."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from thetalab.cli.console import printable


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(name, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 1000
    console.print(table)


def print_metrics(metrics: dict[str, dict[str, float]]) -> None:
    rows = [(name, f"{m['cost']:.6f}", f"{m['accuracy']:.2%}") for name, m in metrics.items()]
    print_table(("split", "cost", "accuracy"), rows)
    unpenalised = metrics["train"]["unpenalised_cost"]
    print(f"Only the training cost has the penalty; without it, it is {unpenalised:.6f}.")
