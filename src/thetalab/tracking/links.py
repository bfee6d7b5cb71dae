"""Links to pages of MLflow's UI.

A page is the part of an address from its #. It can be stored in a run's description, since it does
not depend on where the UI is served.
"""

from pathlib import Path
from urllib.parse import quote, urlencode

from thetalab.base.paths import outputs
from thetalab.tracking.address import is_served, shown

DEFAULT_PORT = 5000
ALL_RUNS = "thetalab"  # the key of the saved view of a whole experiment


def port_file() -> Path:
    """Return the file that holds the port which `thetalab ui` last used."""
    return outputs() / "ui-port"


def view_page(experiment: str, view: str = ALL_RUNS, mode: str = "TABLE") -> str:
    """Return the page of a saved view of runs, as a TABLE or as a CHART."""
    return _page(f"experiments/{experiment}/runs", viewStateShareKey=view, compareRunsMode=mode)


def run_page(experiment: str, run: str, tab: str) -> str:
    """Return the page of one run, open at a tab."""
    return _page(f"experiments/{experiment}/runs/{run}/{tab}")


def registered_page(name: str, version: str) -> str:
    """Return the page of one version of a registered model."""
    return _page(f"models/{quote(name)}/versions/{version}")


def _page(path: str, **query: str) -> str:
    query["workflowType"] = "machine_learning"  # or the UI opens its pages for language models
    return f"#/{path}?{urlencode(query, safe='{}')}"


def link(page: str) -> str:
    """Return a page's whole address, on the store's server or else on that of `thetalab ui`."""
    if is_served():
        return f"{shown().rstrip('/')}/{page}"
    port = port_file().read_text().strip() if port_file().exists() else ""
    return f"http://127.0.0.1:{port if port.isdecimal() else DEFAULT_PORT}/{page}"


def shown_link(page: str) -> str:
    """Return the link as a message gives it, with a reminder if it needs `thetalab ui`."""
    return link(page) + ("" if is_served() else " (once `thetalab ui` runs)")
