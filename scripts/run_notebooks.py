"""Execute the notebooks, or those named, and store their outputs.

PEER_PYTHON names a Python that has PyTorch, for the notebook on speed.
"""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb")):
        notebook = nbformat.read(path, 4)
        with tempfile.TemporaryDirectory() as folder:
            client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
            Path(folder, "example").mkdir()  # a graph is named after its folder
            client.execute(cwd=Path(folder, "example"))
        for cell in notebook.cells:
            # A progress bar has erased itself by now, but not every viewer knows that.
            for output in list(cell.get("outputs", [])):
                if output.get("name") == "stderr":
                    lines = (line.split("\r")[-1] for line in output.text.splitlines())
                    output.text = "".join(f"{x}\n" for x in lines if x.strip() and "%|" not in x)
                    if not output.text:
                        cell.outputs.remove(output)
        nbformat.write(notebook, path)
