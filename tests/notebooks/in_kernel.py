"""Checks that run inside a notebook's own kernel, after its last cell."""

from unittest import mock

from bayestwin.models.samplers import Prepared

WIDGET = "application/vnd.jupyter.widget-view+json"


def exercise(explorer):
    """Move every slider to its ends, then reset, with compiling and sampling forbidden.

    A slider's callback raises straight through here. A button's does not, so the reset is judged
    by what it leaves.
    """
    assert WIDGET in explorer._repr_mimebundle_()
    first, start = bytes(explorer.image.value), explorer.values
    with (
        mock.patch("pytensor.graph.fg.FunctionGraph.__init__", side_effect=AssertionError),
        mock.patch.object(Prepared, "sample", side_effect=AssertionError),
    ):
        for slider in explorer.sliders.values():
            for value in getattr(slider, "options", None) or _ends(slider):
                before, moves = bytes(explorer.image.value), slider.value != value
                slider.value = value
                assert (bytes(explorer.image.value) != before) == moves, (slider, value)
        assert explorer.values != start
        explorer.button.click()
    assert explorer.values == start
    assert bytes(explorer.image.value) == first


def _ends(slider):
    ends = slider.min, slider.max
    return [slider.base**end for end in ends] if hasattr(slider, "base") else ends
