"""The ways to integrate, one in each file or folder. `answer.Method` is their interface."""

from bayestwin.analytic.derived.answer import Method
from bayestwin.analytic.derived.methods import annealing, discrete, gaussian, grid, groups, sobol

METHODS: tuple[Method, ...] = (gaussian, groups, discrete, grid, sobol, annealing)
