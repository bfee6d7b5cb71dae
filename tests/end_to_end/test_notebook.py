import nbformat
import pytest
from nbclient import NotebookClient
from support import REPO


@pytest.mark.long
def test_the_notebook_goes_from_the_cost_function_to_a_compared_sweep(tmp_path):
    notebook = nbformat.read(REPO / "examples" / "course.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in data for data in shown) == 5
    assert "(True, ('layer 2 biases',))" in [data.get("text/plain") for data in shown]
    [accuracy] = [o.text for o in outputs if o.get("text", "").startswith("Accuracy")]
    assert float(accuracy.split()[1].rstrip("%")) > 90
