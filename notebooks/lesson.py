"""What the notebooks share: a row of axes, and a figure under sliders with a reset."""

import io
from collections.abc import Callable

import ipywidgets
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

PANEL = (4.0, 3.1)  # inches
DPI = 90


def panels(columns: int = 1, rows: int = 1) -> tuple[Figure, list[Axes]]:
    """A figure, and its axes row by row. End a cell with `show(figure)`."""
    width = PANEL[0] * max(columns, 1.5)
    figure = Figure((width, PANEL[1] * rows), dpi=DPI, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def show(figure: Figure) -> None:
    display({"image/png": _png(figure), "text/plain": "<figure>"}, raw=True)


class Explorer:
    """Draws `draw(**values)` again whenever a slider moves.

    Its output holds the figure too, for viewers that cannot show widgets.
    """

    def __init__(self, draw: Callable[..., Figure], **sliders: ipywidgets.ValueWidget) -> None:
        self.draw, self.sliders = draw, sliders
        self.start = self.values
        self.image = ipywidgets.Image(layout={"max_width": "100%", "align_self": "flex-start"})
        self.button = ipywidgets.Button(description="Reset")
        self.button.on_click(self._reset)
        for name, slider in sliders.items():
            slider.description, slider.continuous_update = name, False
            slider.observe(self._redraw, "value")
        self._resetting = False
        self._redraw()

    @property
    def values(self) -> dict[str, object]:
        return {name: slider.value for name, slider in self.sliders.items()}

    def _redraw(self, change: object = None) -> None:
        if not self._resetting:
            self.image.value = _png(self.draw(**self.values))

    def _reset(self, button: object) -> None:
        self._resetting = True  # one redraw, not one for each slider
        for name, value in self.start.items():
            self.sliders[name].value = value
        self._resetting = False
        self._redraw()

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        controls = [*self.sliders.values(), self.button]
        box = ipywidgets.VBox([ipywidgets.Box(controls, layout={"flex_flow": "wrap"}), self.image])
        still = {"image/png": bytes(self.image.value), "text/plain": "<figure, with sliders>"}
        return box._repr_mimebundle_() | still


def _png(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format="png")
    return output.getvalue()
