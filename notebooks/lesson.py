"""What the notebooks share: a row of axes, and a figure under sliders with a reset."""

import base64
import io
from collections.abc import Callable

import ipywidgets
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

PANEL = (4.0, 3.1)  # inches
DPI = 90
RUN_ME = "Run the notebook to get the sliders."
# Widgets die with their kernel, and JupyterLab then puts errors in their place. This hides those,
# and shows a still of the figure instead.
LOST = ".jp-OutputArea:has(.lesson-still):has(.jupyter-widgets):not(:has(.widget-image))"
STILL = f"""<style>
{LOST} .jupyter-widgets {{ display: none; }}
{LOST} .lesson-still {{ display: block !important; }}
</style>
<div class="lesson-still" style="display: none">
<p>{RUN_ME}</p><img alt="" src="data:image/png;base64,PNG">
</div>"""


def panels(columns: int = 1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure, and its axes row by row. End a cell with `show(figure)`."""
    width = PANEL[0] * max(columns, 1.5)
    figure = Figure((width, PANEL[1] * rows), dpi=DPI, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def show(figure: Figure) -> None:
    display(_output(_png(figure)), raw=True)


class Explorer:
    """Draws `draw(**values)` again whenever a slider moves.

    The figure is a widget too, since a page that was reloaded finds its widgets again, but ignores
    updates to an ordinary output. `advance` names a slider that a button moves on by one.
    """

    def __init__(
        self,
        draw: Callable[..., Figure],
        *,
        advance: str | None = None,
        **sliders: ipywidgets.ValueWidget,
    ) -> None:
        self.draw, self.sliders = draw, sliders
        self.start = self.values
        self.buttons: dict[str, ipywidgets.Button] = {}
        if advance is not None:
            self._add_button("Next step", lambda: self._advance(sliders[advance]))
        self._add_button("Reset", self._reset)
        for name, slider in sliders.items():
            slider.description = slider.description or name.replace("_", " ")
            slider.style.description_width, slider.continuous_update = "initial", False
            slider.observe(self._redraw, "value")
        self.image = ipywidgets.Image(format="png")
        self._resetting = False
        self._redraw()

    @property
    def values(self) -> dict[str, object]:
        return {name: slider.value for name, slider in self.sliders.items()}

    def _add_button(self, words: str, act: Callable[[], None]) -> None:
        self.buttons[words] = ipywidgets.Button(description=words)
        self.buttons[words].on_click(lambda button: act())

    def _redraw(self, change: object = None) -> None:
        if not self._resetting:
            self.image.value = _png(self.draw(**self.values))

    def _advance(self, slider: ipywidgets.ValueWidget) -> None:
        slider.value += 1

    def _reset(self) -> None:
        self._resetting = True  # one redraw, not one for each slider
        for name, value in self.start.items():
            self.sliders[name].value = value
        self._resetting = False
        self._redraw()

    def _ipython_display_(self) -> None:
        controls = [*self.sliders.values(), *self.buttons.values()]
        box = ipywidgets.Box(controls, layout={"flex_flow": "wrap"})
        display(box._repr_mimebundle_() | {"text/plain": RUN_ME}, raw=True)
        plain = _output(self.image.value)  # for a reader with no widgets
        display(self.image._repr_mimebundle_() | plain, raw=True)
        display({"text/html": STILL.replace("PNG", plain["image/png"])}, raw=True)


def _output(png: bytes) -> dict[str, str]:
    return {"image/png": base64.b64encode(png).decode(), "text/plain": "<figure>"}


def _png(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format="png")
    return output.getvalue()
