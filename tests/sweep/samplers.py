"""Users' samplers for the coin, sound and unsound. They work in the current folder."""

import ctypes
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np


def right(model, *, draws, chains, seed):
    print("chatter")
    print("chatter", file=sys.stderr)
    flips = model["flips"].get_value()
    shape = 2 + flips.sum(), 3 + len(flips) - flips.sum()
    return {"theta": np.random.default_rng(seed).beta(*shape, (chains, draws))}


def narrow(model, *, draws, chains, seed):
    theta = right(model, draws=draws, chains=chains, seed=seed)["theta"]
    return {"theta": (theta + theta.mean()) / 2}


def not_finite(model, *, draws, chains, seed):
    return {"theta": np.full((chains, draws), np.nan)}


def misnamed(model, *, draws, chains, seed):
    return {"p": right(model, draws=draws, chains=chains, seed=seed)["theta"]}


def raises(model, *, draws, chains, seed):
    raise ZeroDivisionError("no luck")


def quits(model, *, draws, chains, seed):
    sys.exit(3)


def exits(model, *, draws, chains, seed):
    if os.fork() == 0:  # as a chain's process would, this one keeps the worker's pipe open
        ctypes.PyDLL(None).pause()
    os._exit(0)


def segfaults(model, *, draws, chains, seed):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


def hangs(model, *, draws, chains, seed):
    """In native code, with the interpreter's lock held and a process of its own running."""
    helper = subprocess.Popen(["sleep", "600"])
    Path("draft").write_text(f"{os.getpid()} {helper.pid}")
    Path("draft").replace("hung")
    ctypes.PyDLL(None).pause()


def stalls_once(model, *, draws, chains, seed):
    """Right, but for the fourth call in a folder, which hangs."""
    with Path("calls").open("a") as calls:
        print(seed, file=calls)
    if len(Path("calls").read_text().split()) == 4:
        hangs(model, draws=draws, chains=chains, seed=seed)
    return right(model, draws=draws, chains=chains, seed=seed)
