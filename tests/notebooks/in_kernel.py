"""Checks that run inside a notebook's own kernel, after its last cell."""

from unittest import mock


def exercise(explorer):
    """Move every slider to its ends, then reset, with compiling and sampling forbidden.

    A slider's callback raises straight through here. A button's does not, so the reset is judged
    by what it leaves.
    """
    first, start = explorer.image.value, explorer.values
    labels = [slider.description for slider in explorer.sliders.values()]
    assert len(set(labels)) == len(labels)
    with mock.patch("pytensor.graph.fg.FunctionGraph.__init__", side_effect=AssertionError):
        for slider in explorer.sliders.values():
            for value in _ends(slider):
                before, moves = explorer.image.value, slider.value != value
                slider.value = value
                assert (explorer.image.value != before) == moves, (slider, value)
        assert explorer.values != start
        explorer.buttons["Reset"].click()
    assert explorer.values == start
    assert explorer.image.value == first


def _ends(slider):
    if options := getattr(slider, "options", None):
        return options[0], options[-1]
    ends = slider.min, slider.max
    return [slider.base**end for end in ends] if hasattr(slider, "base") else ends
