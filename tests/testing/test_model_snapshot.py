"""The file of a model's snapshot. Its verdicts are tested in compare/test_two_models.py."""

import json
import re
from pathlib import Path

import numpy as np
import pymc as pm
import pytest

from bayestwin import ModelSnapshot, Snapshot
from bayestwin.errors import InputError
from tests.compare.rewrites import COUNTIES, GROUP, groups, line

rng = np.random.default_rng(24)  # not 0, whose stream the recording uses for its own points
SECRET, NOISE = rng.normal(170, 10, 24), rng.normal(size=24)


def saved(model, path):
    ModelSnapshot.from_model(model).save(path)
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return saved(groups(), tmp_path_factory.mktemp("snapshots") / "groups.json")


def test_the_file_is_small_and_the_same_every_time(recorded, tmp_path):
    assert saved(groups(), tmp_path / "again.json").read_bytes() == recorded.read_bytes()
    assert recorded.stat().st_size < 20_000
    document = json.loads(recorded.read_text())
    assert (document["format"], document["version"]) == ("bayestwin-model-snapshot", 1)


def test_a_formatter_may_sort_its_keys(recorded, tmp_path):
    (path := tmp_path / "sorted.json").write_text(
        json.dumps(json.loads(recorded.read_text()), sort_keys=True)
    )
    snapshot = ModelSnapshot.load(path)
    assert snapshot.check(groups(centred=True, index=4 - GROUP, counties=COUNTIES[::-1]))
    assert snapshot.check(groups(index=GROUP - 1)).terms == ("y",)


def test_a_file_of_version_1_still_judges():
    """It was recorded with another release of PyMC."""
    snapshot = ModelSnapshot.load(Path(__file__).parent / "model-snapshot-v1.json")

    def model(rate):
        with pm.Model() as built:
            sigma = pm.Gamma("sigma", 2, rate)
            theta = pm.Deterministic("theta", sigma * pm.Normal("z", shape=3))
            pm.Normal("y", theta, 1, observed=[0.5, -1.25, 2.0])
        return built

    assert snapshot.check(model(3))
    assert snapshot.check(model(3.003)).terms == ("sigma",)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"bulk": ', '"bulk": 1'), "values have been changed"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade bayestwin"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_left_alone(recorded, tmp_path, change, words):
    (path := tmp_path / "bad.json").write_text(text := change(recorded.read_text()))
    for action in (ModelSnapshot.load, ModelSnapshot.load(recorded).save):
        with pytest.raises(InputError, match=words):
            action(path)
    assert path.read_text() == text


def test_it_is_not_taken_for_a_snapshot_of_draws(recorded):
    with pytest.raises(InputError, match="another kind of file"):
        Snapshot.load(recorded)


def test_a_variable_gained_lost_or_renamed_does_not_pass():
    snapshot = ModelSnapshot.from_model(line())
    renamed = line(sigma=lambda: pm.HalfNormal("noise", 2))
    for model, words in [
        (line(b=lambda: pm.Normal("b", 0, 2) + 0 * pm.Normal("idle")), "gained idle"),
        (line(sigma=lambda: 1.0), "no sigma"),
        (renamed, "no sigma"),
    ]:
        report = snapshot.check(model)
        assert (report.verdict, words in report.message) == ("inconclusive", True), report
    assert snapshot.check(renamed, names={"sigma": "noise"})


def test_a_small_change_of_a_prior_shows_beside_a_likelihood_that_rounds_coarsely():
    def model(sd):
        with pm.Model() as built:
            true_values(pm.Normal("mu", 0, sd))
        return built

    snapshot = ModelSnapshot.from_model(model(1))
    assert snapshot.check(model(1)).tolerance > 1e-5
    assert snapshot.check(model(1.000001)).terms == ("mu",)


def fitted_values(mu):
    fitted = pm.Deterministic("fitted", mu + pm.Normal("b") * SECRET + pm.Normal("z", shape=24))
    pm.Normal("y", fitted, observed=NOISE)


def true_values(mu):
    pm.Normal("y", pm.Normal("true", 170 + mu, 10, shape=24), 0.01, observed=SECRET)


def measured_in_the_prior(mu):
    pm.Normal("y", mu * pm.Normal("true", SECRET, 0.01), observed=NOISE)


def censored(mu):
    pm.Normal("y", mu, observed=NOISE)
    pm.TruncatedNormal("lifetime", 170 + mu, 10, lower=SECRET)


def a_term_for_each_row(mu):
    for row, value in enumerate(SECRET):
        pm.Normal(f"row {row}", pm.Deterministic(f"mean {row}", mu + value), observed=170)


def labelled(mu):
    pm.modelcontext(None).add_coord("patient", [f"Patient {x:.2f}" for x in SECRET])
    pm.Normal("y", mu + pm.Normal("effect", dims="patient"), observed=NOISE)


def series_of(document):
    """Every run of 24 numbers in the file: the values of a variable, or one of each term."""
    for table in document["tables"]:
        for packed in table["values"].values():
            yield from (np.array(row.split(), float) for row in packed["distinct"].split(","))
        assert len(table["terms"]) + len(table["means"]) < 24


@pytest.mark.parametrize(
    "body",
    [fitted_values, true_values, measured_in_the_prior, censored, a_term_for_each_row, labelled],
)
@pytest.mark.slow
def test_the_file_follows_no_row_of_the_data(body, tmp_path):
    def model(sd):
        with pm.Model() as built:
            body(pm.Normal("mu", 0, sd))
        return built

    text = saved(model(1), tmp_path / "model.json").read_text()
    rows = [row for row in series_of(json.loads(text)) if len(row) == 24 and np.ptp(row)]
    # By chance, one correlation in 100,000 would be this large.
    assert all(abs(np.corrcoef(row, SECRET)[0, 1]) < 0.78 for row in rows)
    assert not re.search("Patient|row [0-9]", text)
    snapshot = ModelSnapshot.load(tmp_path / "model.json")
    assert snapshot.check(model(1))
    assert snapshot.check(model(1.01)).terms == ("mu",)
