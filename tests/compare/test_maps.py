"""Jacobians and inverses of sparse maps, against the same maps worked out by hand."""

import numpy as np
import pytest

from bayestwin.compare.model import maps

SIZE = 12
MIXING = np.random.default_rng(0).normal(size=(3, 3))


def hierarchy(x):
    """A location, a scale, three mixed entries, a random walk of three, and four effects."""
    mu, tau = x[..., :1], np.exp(x[..., 1:2])
    parts = [mu + tau * x[..., 8:], np.cumsum(x[..., 5:8], -1), tau, x[..., 2:5] @ MIXING, mu]
    return np.concatenate(parts, axis=-1)


def smooth_map():
    every = np.arange(SIZE)
    jacobian = maps.changes(
        hierarchy, np.full(SIZE, 0.1), np.full(SIZE, 1e-3), np.split(every, [2, 8])
    )
    return maps.SmoothMap(hierarchy, maps.stages_of(jacobian, every, every), np.ones_like, 2**-52)


def test_the_determinant_is_right_to_within_its_stated_error():
    points = np.random.default_rng(1).normal(0, 2, (200, SIZE))
    found, error = smooth_map().log_det(points)
    assert np.all(np.abs(found - 5 * points[:, 1] - np.linalg.slogdet(MIXING)[1]) <= 8 * error)
    assert np.median(error) < 1e-10


def test_only_entries_that_are_mixed_share_a_block():
    sizes = [stage.columns.shape[1] for stage in smooth_map().stages for _ in stage.columns]
    assert sorted(sizes) == [1] * 9 + [3]


def test_the_inverse_is_found_from_far_away_or_is_nan():
    points = np.random.default_rng(2).normal(0, 4, (200, SIZE))
    rows = hierarchy(points)
    rows[0, 7] = -1  # no scale is negative
    with np.errstate(all="ignore"):
        found = smooth_map().invert(rows, np.full(points.shape, 0.1))
    assert np.isnan(found[0]).all()
    assert found[1:] == pytest.approx(points[1:], abs=1e-8)


def test_a_share_that_follows_from_the_others_is_not_independent():
    def shares(x):
        return np.concatenate([x, 1 - x.sum(axis=-1, keepdims=True)], axis=-1)

    jacobian = maps.changes(shares, np.full(3, 0.2), np.full(3, 1e-3), [np.arange(3)])
    assert len(maps.independent_rows(jacobian)) == 3
