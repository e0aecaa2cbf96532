from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import image
from matplotlib.figure import Figure

from bayestwin import priors
from bayestwin.app.data import formulas
from bayestwin.app.data.selection import DataFile
from bayestwin.app.report import gallery
from bayestwin.compare.plots import style
from bayestwin.compare.twins import TWINS
from bayestwin.compare.twins.twin import Case, Data
from bayestwin.errors import InputError
from tests.compare import stated
from tests.plots.made_up import comparison_of

pytestmark = pytest.mark.filterwarnings("error")


def regression_on(names):
    values = np.random.default_rng(0).standard_normal((80, len(names) + 1))
    data = Data({"y": values[:, 0], "x": values[:, 1:]}, "made up", {"x": tuple(names)})
    return Case(TWINS["regression"], data, priors.Jeffreys())


@pytest.mark.parametrize("twin", TWINS)
@pytest.mark.slow
def test_every_twin_has_its_figures(twin):
    sheets = gallery.sheets(comparison_of(TWINS[twin].example()))
    # Panels of one title differ only in their quantity.
    panels = {panel.title: panel for sheet in sheets for panel in sheet.panels}
    assert {"Density", "Predictive"} <= panels.keys()
    assert ("Data and fit" in panels) == twin.startswith("regression")
    for panel in panels.values():
        ax = Figure().subplots()
        panel.draw(ax=ax)
        assert ax.has_data()


def test_of_fifty_parameters_the_wrong_one_is_drawn_and_the_cap_is_stated():
    def shift_one(values):
        values["beta"][..., 30] += 1
        return values

    case = regression_on([f"c{column}" for column in range(1, 49)])
    _, overview, *quantities, whole = gallery.sheets(comparison_of(case, shift_one))
    assert overview.title == "What is wrong"
    [ax] = gallery.figure_of(overview, "regression").axes
    assert [list(line.get_xdata()) for line in ax.lines if line.get_marker() == "x"] == [[30]]
    assert len(quantities) == gallery.MOST_QUANTITIES
    assert "beta[c30]" in [sheet.title for sheet in quantities]
    assert quantities[0].note == "4 of 50 quantities are drawn: those with the worst verdicts."
    assert "Prior to posterior" not in [panel.title for panel in whole.panels]


def test_the_joint_plot_shows_the_pair_that_is_blamed():
    def tie(values):
        beta = values["beta"]
        second, sixth = ((b - b.mean()) / b.std() for b in (beta[..., 2], beta[..., 6]))
        mixed = 0.8 * second + 0.6 * sixth
        beta[..., 6] = beta[..., 6].mean() + beta[..., 6].std() * mixed / mixed.std()
        return values

    whole = gallery.sheets(comparison_of(regression_on("abcdefgh"), tie))[-1]
    ax = Figure().subplots()
    next(panel for panel in whole.panels if panel.title == "Joint").draw(ax=ax)
    assert (ax.get_xlabel().split("\n")[0], ax.get_ylabel()) == ("beta[b]", "beta[f]")


@pytest.mark.parametrize("name", [r"$\oops{$ <b>&", "身長 κιλά", "two\nlines\x07"])
def test_column_names_stay_text(name):
    sheet = gallery.sheets(comparison_of(regression_on([name])))[2]
    texts = ElementTree.fromstring(gallery.svg_of(sheet.panels[0])).itertext()
    assert f"beta[{name}]".replace("\n", " ").replace("\x07", " ") in texts


@pytest.mark.parametrize("name", ["a very long name " * 9, "WHOLE_HOUSEHOLD_INCOME_" * 4])
def test_nothing_is_cut_off_or_overlaps_under_a_long_name(name):
    sheet = gallery.sheets(comparison_of(regression_on([name])))[2]
    with gallery.house_style():
        figure = gallery.figure_of(sheet, "regression")
        figure.draw_without_rendering()
        boxes = [artist.get_tightbbox() for artist in (*figure.axes, *figure.texts)]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.get_points())
    assert not any(box.overlaps(other) for i, box in enumerate(boxes) for other in boxes[:i])
    labels = [axis.label.get_window_extent() for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)]
    assert all(figure.bbox.contains(*corner) for box in labels for corner in box.get_points())
    assert not any(box.overlaps(other) for i, box in enumerate(labels) for other in labels[:i])


@pytest.mark.parametrize("padding", [15, 100])
def test_long_names_keep_what_tells_them_apart(padding):
    ends = "x" * padding
    names = [f"{ends}{sex}{ends}{year}{ends}" for sex in "MF" for year in (2019, 2020)]
    short = {style.one_line(name, among=names) for name in names}
    assert len(short) == 4
    assert max(map(len, short)) <= style.LONGEST_LABEL

    ax = Figure().subplots()
    gallery.sheets(comparison_of(regression_on(names)))[2].panels[0].draw(ax=ax)
    assert all(part in ax.get_xlabel().replace("\n", "") for part in ("xMx", "x2019x"))


def test_where_all_are_alike_none_is_called_the_worst():
    sheets = gallery.sheets(comparison_of(regression_on("abcde")))[1:-1]
    assert [sheet.title for sheet in sheets] == ["beta[intercept]", "beta[a]", "beta[b]", "sigma2"]
    assert sheets[0].note == "4 of 7 quantities are drawn: the first 3 and the last."


def test_a_model_out_of_reach_has_its_chains_drawn_even_if_they_are_stuck_or_not_finite():
    def spoil(values):
        return {"mu": values["mu"] * np.nan, "sigma2": values["sigma2"] * 0 + 4}

    section = comparison_of(TWINS["normal"].example(), spoil)
    sheets = gallery.sheets(section._replace(comparison=replace(section.comparison, exact=None)))
    _, figure = (gallery.figure_of(sheet, "mine") for sheet in sheets)
    assert [ax.get_title() for ax in figure.axes] == ["Each chain", "Trace"] * 2
    assert [set(line.get_ydata()) for line in figure.axes[3].lines[:4]] == [{4}] * 4


GROUPS = ["_placebo", "low $dose$", "top"]


def fit_of(formula, folder):
    """The axes of the fit, and its data: 20 rows for each group, each with a line of its own."""
    x, noise = np.random.default_rng(0).standard_normal((2, 60))
    code = np.arange(60) % 3
    table = pd.DataFrame({"age": x, "group": np.array(GROUPS)[code], "flag": code % 2, "z": x**3})
    table["y"] = 5 * code + (code - 1) * x + noise / 3
    table.to_csv(folder / "data.csv", index=False)
    [data] = formulas.read(DataFile(str(folder / "data.csv"), {}, False), [formula], [])
    ax = Figure().subplots()
    section = comparison_of(Case(TWINS["regression"], data, priors.Jeffreys()))
    gallery.sheets(section)[0].panels[0].draw(ax=ax)
    return ax, table


def test_an_interaction_has_a_named_line_for_each_group(tmp_path):
    ax, table = fit_of("y ~ age * group", tmp_path)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "y")
    keys = {key.get_label().strip(): key for key in ax.get_legend().legend_handles}
    for name, rows in table.groupby("group"):
        colour = keys[name].get_color()
        x, y = next(line for line in ax.lines if line.get_color() == colour).get_data()
        assert (x[0], x[-1]) == pytest.approx((rows.age.min(), rows.age.max()))
        assert y == pytest.approx(np.polyval(np.polyfit(rows.age, rows.y, 1), x), abs=0.02)


def test_groups_alone_are_named_and_each_has_its_own_interval(tmp_path):
    ax, table = fit_of("y ~ group", tmp_path)
    assert [text.get_text() for text in ax.get_yticklabels()] == GROUPS
    middles = np.array([bar.get_center() for bar in ax.containers[0]])
    assert middles[:, 0] == pytest.approx(table.groupby("group").y.mean().to_numpy(), abs=0.03)
    assert middles[:, 1] == pytest.approx(ax.get_yticks())
    assert not ax.lines


@pytest.mark.parametrize(
    ("formula", "across"),
    [("y ~ poly(age, 2) + flag", "age"), ("y ~ flag", "y"), ("y ~ age + z + group", "fitted mean")],
)
def test_the_fit_is_drawn_against_what_the_columns_allow(formula, across, tmp_path):
    assert fit_of(formula, tmp_path)[0].get_xlabel() == across


def test_one_model_twice_is_saved_twice_even_with_unusable_draws(tmp_path):
    case = TWINS["coin"].example()
    broken = comparison_of(case, lambda values: {"theta": values["theta"] * np.nan})
    folder = tmp_path / "new" / "figures"
    paths = gallery.save_figures([comparison_of(case), broken], folder)
    assert sorted(folder.iterdir()) == sorted(paths)
    assert [path.name for path in paths[::2]] == ["1-coin-quantity-1.png", "2-coin-quantity-1.png"]
    assert all(image.imread(path).std() > 0 for path in paths)


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="Cannot make the folder"):
        gallery.save_figures([], tmp_path / "taken")


@pytest.mark.parametrize("name", ["half-normal", "inverse-gamma", "error-bars", "zellner"])
def test_a_regression_shows_its_data_however_its_noise_is_stated(name):
    ax = Figure().subplots()
    gallery.sheets(comparison_of(stated.VARIANTS[name]))[0].panels[0].draw(ax=ax)
    np.testing.assert_array_equal(ax.collections[2].get_offsets()[:, 1], stated.Y)
