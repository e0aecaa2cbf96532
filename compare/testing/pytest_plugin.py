"""The `posterior_snapshot` fixture. pytest always loads this, so it imports nothing heavy."""

import hashlib
import logging
import logging.handlers
import re
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pytest

RECORD, UPDATE = "--posterior-record", "--posterior-update"
FOLDER = "__posteriors__"
RECORDING_GROWTH = 10  # a snapshot's error is then a tenth of a later run's, in variance
PILOT_DRAWS = 100
PROPERTY, RETESTED = "posterior snapshot written", "posterior retested"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bayestwin", "posterior snapshots")
    group.addoption(RECORD, action="store_true", help="record missing snapshots; overwrite none")
    group.addoption(UPDATE, action="store_true", help="record snapshots afresh, overwriting them")


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Workers under pytest-xdist pass these on as properties of their tests."""
    for report in terminalreporter.getreports("passed"):
        for key, value in report.user_properties:
            if key == PROPERTY:
                terminalreporter.write_line(f"{PROPERTY}: {value}")
            elif key == RETESTED:
                terminalreporter.write_line(f"{report.nodeid}: {value}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Keep what `assert_agrees` logs of a pass on a retest, which pytest would not show."""
    log, kept = logging.getLogger("bayestwin.retest"), logging.handlers.BufferingHandler(10_000)
    log.addHandler(kept)
    try:
        return (yield)
    finally:
        log.removeHandler(kept)
        item.user_properties.extend((RETESTED, record.getMessage()) for record in kept.buffer)


@dataclass(frozen=True)
class PosteriorSnapshot:
    """Holds a test's model or draws against the snapshot stored beside its file."""

    request: pytest.FixtureRequest
    _used: set[Path] = field(default_factory=set)

    def check(
        self,
        draws: Any,
        *,
        name: str | None = None,
        only: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None,
        n_draws: int = 1000,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        """Takes a model, draws, or a function `sample(seed, n_draws)`.

        A model's density is stored, and nothing is sampled; its one option is `names`. The others
        take the options of `assert_agrees`, and a function is recorded from a run ten times as
        long. `name` tells apart several snapshots in one test.
        """
        __tracebackhide__ = True
        from bayestwin.models.backends import is_model

        if not is_model(draws):
            self._check_draws(draws, self.path(name), only, exclude, n_draws, seed, options)
        elif only or exclude or seed is not None or set(options) - {"names"}:
            pytest.fail(
                "A model's snapshot is of its whole density: it takes only name= and names=."
            )
        else:
            self._check_model(draws, self.path(name).with_suffix(".model.json"), options)

    def _check_model(self, model: Any, path: Path, options: dict[str, Any]) -> None:
        __tracebackhide__ = True
        from bayestwin.compare.testing.snapshot.model import ModelSnapshot

        if self._is_recording(path):
            self._save(ModelSnapshot.from_model(model), path)
        elif not (report := ModelSnapshot.load(path).check(model, **options)):
            cure = f"If the change is meant, record it with: pytest {UPDATE}"
            raise AssertionError(f"{report.headline()}\n\n{report}\n{cure}")

    def _check_draws(
        self,
        draws: Any,
        path: Path,
        only: str | Iterable[str] | None,
        exclude: str | Iterable[str] | None,
        n_draws: int,
        seed: int | None,
        options: dict[str, Any],
    ) -> None:
        __tracebackhide__ = True
        import numpy as np

        from bayestwin.compare.io.readers.fits import recognised
        from bayestwin.compare.testing.assertions import assert_agrees, reusable
        from bayestwin.compare.testing.retest import call
        from bayestwin.compare.testing.snapshot.record import Snapshot, recordable
        from bayestwin.sources import as_draws

        only, exclude = reusable(only), reusable(exclude)
        if self._is_recording(path):
            if callable(draws):
                # A child stream, so that no later run repeats the recorded one's random numbers.
                fresh = np.random.default_rng(seed).spawn(1)[0]
                pilot, whole = fresh.integers(2**31, size=2).tolist()
                # A short run shows a wrong name, or too many quantities, before the long one.
                short = call(draws, pilot, min(PILOT_DRAWS, n_draws))
                recordable(as_draws(recognised(short)), only, exclude)
                draws = call(draws, whole, RECORDING_GROWTH * n_draws)
            self._save(Snapshot.from_draws(draws, only=only, exclude=exclude), path)
            return
        snapshot = Snapshot.load(path)
        if only is None:  # the test itself says what is left out, whatever the file says
            snapshot = replace(snapshot, excluded=())
        options |= {"only": only, "exclude": exclude, "n_draws": n_draws, "seed": seed}
        assert_agrees(draws, snapshot, **options)

    def _is_recording(self, path: Path) -> bool:
        """Fails the test if there is nothing to do but read a snapshot that is missing."""
        __tracebackhide__ = True
        if path in self._used:
            pytest.fail("This test has used that snapshot already: give each check a name=.")
        self._used.add(path)
        option = self.request.config.getoption
        if not (path.exists() or option(UPDATE) or option(RECORD)):
            pytest.fail(f"There is no snapshot at {path}. Record it with: pytest {RECORD}")
        return bool(option(UPDATE)) or not path.exists()

    def _save(self, snapshot: Any, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        snapshot.save(path)
        self.request.node.user_properties.append((PROPERTY, str(path)))

    def path(self, name: str | None = None) -> Path:
        node = self.request.node
        # The node's id would change under xdist's groups; its chain of names does not.
        scopes = [each.name for each in node.listchain() if isinstance(each, pytest.Class)]
        title = ".".join([*scopes, node.name]) + ("" if name is None else f"-{name}")
        plain = re.sub(r"[^a-z0-9_.-]+", "_", title.lower())[:100]
        if plain != title:  # titles that differ only in case or punctuation must not share a file
            plain += "-" + hashlib.sha256(title.encode()).hexdigest()[:8]
        return Path(node.path.parent, FOLDER, node.path.stem, f"{plain}.json")


@pytest.fixture
def posterior_snapshot(request: pytest.FixtureRequest) -> PosteriorSnapshot:
    """`posterior_snapshot.check(model_or_draws)` fails if the posterior is not the recorded one."""
    return PosteriorSnapshot(request)
