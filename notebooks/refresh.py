"""Run the notebooks again, store their outputs compactly, and redraw the README's figure.

    python3 run.py python notebooks/refresh.py [NOTEBOOK ...]

Given notebooks, it refreshes only those.
"""

import base64
import io
import sys
import time
from pathlib import Path

import nbclient
import nbformat
from PIL import Image

from bayestwin.atomic import replacing

FOLDER = Path(__file__).resolve().parent
README_FIGURE = FOLDER.parent / "docs" / "figures" / "compare.png"
# What the README's figure shows of each worked example: the quantity, and its title.
SHOWN = {
    "coin": ("theta", "Coin: chance of heads"),
    "normal": ("sigma2", "Normal: variance"),
    "regression": ("beta[1]", "Regression: slope"),
}
KEPT = ("image/png", "text/html", "text/plain")
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
COLOURS = 256


def execute(notebook: nbformat.NotebookNode, seconds: int = 120) -> None:
    """Run every cell in a new kernel, within `seconds` altogether."""
    deadline = time.monotonic() + seconds
    nbclient.NotebookClient(
        notebook,
        timeout_func=lambda cell: max(int(deadline - time.monotonic()), 1),
        record_timing=False,
        store_widget_state=False,
        resources={"metadata": {"path": FOLDER}},
    ).execute()


def tidy(notebook: nbformat.NotebookNode) -> None:
    """Drop what belongs to one run or one machine: widgets, warnings and versions."""
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {}
        if cell.cell_type == "code":
            cell.outputs = list(filter(_lasting, cell.outputs))
            for output in filter(lambda output: "data" in output, cell.outputs):
                output.data = {kind: output.data[kind] for kind in KEPT if kind in output.data}
                if "image/png" in output.data:
                    small = shrunk(base64.b64decode(output.data["image/png"]))
                    output.data["image/png"] = base64.b64encode(small).decode()


def _lasting(output: nbformat.NotebookNode) -> bool:
    for_sliders = 'class="lesson-still"' in output.get("data", {}).get("text/html", "")
    return output.get("name") != "stderr" and not for_sliders


def shrunk(png: bytes) -> bytes:
    """A plot has few colours, and with a palette it takes far less space."""
    image, output = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    reduced = image.quantize(COLOURS, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    reduced.save(output, format="png", optimize=True)
    return output.getvalue()


def readme_figure() -> bytes:
    from matplotlib.figure import Figure

    from bayestwin.compare import check, plots
    from bayestwin.compare.twins import TWINS
    from bayestwin.models import samplers

    figure, output = Figure((9.6, 2.7), layout="constrained"), io.BytesIO()
    for ax, (model, (name, title)) in zip(figure.subplots(1, 3), SHOWN.items(), strict=True):
        case = TWINS[model].example()
        draws = samplers.find("nutpie").prepare(case.model()).sample(draws=4000, chains=4, seed=1)
        plots.plot_density(draws, case.exact(), name, ax=ax)
        ax.set(xlabel=f"{name}: {check(draws, case.exact()).verdict}", title=title)
    figure.savefig(output, format="png", dpi=160)
    return shrunk(output.getvalue())


def main(asked: list[str]) -> None:
    for path in map(Path, asked or sorted(FOLDER.glob("*.ipynb"))):
        print(path.name, flush=True)
        notebook = nbformat.read(path, as_version=4)
        execute(notebook, seconds=600)
        tidy(notebook)
        with replacing(path) as draft:
            nbformat.write(notebook, draft)
    if not asked:
        with replacing(README_FIGURE) as draft:
            draft.write_bytes(readme_figure())


if __name__ == "__main__":
    main(sys.argv[1:])
