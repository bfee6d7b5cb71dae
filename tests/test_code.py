"""A cached result must depend on all the code that made it."""

import grimp
import pytest

from thetalab.runs.provenance import FITTING


@pytest.mark.parametrize("name", ["runs.fitting", "runs.prepared", "runs.scoring"])
def test_the_digest_of_fitting_covers_what_fitting_imports(name):
    graph = grimp.build_graph("thetalab", exclude_type_checking_imports=True, cache_dir=None)
    used = graph.find_upstream_modules(f"thetalab.{name}") - {"thetalab"}
    # The keys' values are digested themselves, so the code that reads them need not be.
    assert {module.split(".")[1] for module in used} <= {*FITTING, "config"}
