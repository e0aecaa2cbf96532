"""Every tolerance and budget on which an answer, or a refusal, depends."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Settings:
    """Errors are in posterior sds, and falls of a log density in nats."""

    # The error of the answer.
    error: float = 0.0027  # the aim: a little inside a tenth of a default NUTS run's error
    most_error: float = 0.01  # a coarser answer is refused, unless its error is a sound sample's
    sampled_error: float = 0.03  # the aim where only a sample will do: 25,000 effective draws
    most_sampled_error: float = 0.1  # a smaller sample knows less than a default NUTS run
    most_pareto_k: float = 0.7  # of a sample's weights; beyond it their spread shows no error
    fine_error: float = 8e-7  # the aim where it is cheap, so that a closed form's digits show
    rounding: float = 1e-9  # added to every error: sums of a million terms are no better
    chance: float = 1 / 2400  # that one mean is further off than the replicates' bound says
    scrambles: int = 16  # replicates of a Sobol rule; the bound is then 4.5 standard errors
    replicates: int = 64  # of annealed particles; 3.7, and the worst of many is less erratic

    # Budgets. They count evaluations of the density, so that no answer depends on the machine.
    # Each evaluation is charged `overhead`, plus the numbers in its vector and the rows of data.
    overhead: int = 300  # what a call and the solver's own sums cost, in such numbers
    side_work: float = 2e7  # for a side task, such as an audit: about half a second
    cheap_work: float = 8e7  # for reaching `fine_error`
    patient_work: float = 5e8  # for a dense scan, or for `error` once `most_error` is met
    insistent: bool = False  # `error` was asked for, and so may take `most_work`
    most_work: float = 2e9  # for quadrature, and again for annealing: about a minute each
    least_allowed: int = 1_000_000  # evaluations, however large the data: a search needs as many
    seconds: float = 120.0  # of processor time: a safety stop for a density that is slow
    most_proposals: float = 8.0  # for one draw, on average

    # The reach of the methods.
    most_joint: int = 14  # entries integrated together: beyond it no proposal is close enough
    most_shared: int = 7  # outer entries, when each of their values costs a factorisation or sweep
    most_swept: int = 2  # the same for a sweep, where annealing is the alternative
    many_inner: int = 40  # fewer Gaussian entries than this cost too little for that limit
    most_states: int = 50_000
    most_modes: int = 24  # for one state; with more, the density counts as rugged
    deterministics: int = 128  # their scalars that get marginals at once, or twice the parameters

    # The probes of structure, as shares of the size of the gradient.
    linear: float = 1e-9  # a gradient that bends less is linear, but for rounding
    nearly_linear: float = 1e-5  # the same between draws of the prior, which may be huge
    unmoved: float = 1e-13  # an entry of the gradient that changes less was not touched

    # The search for modes.
    negligible: float = 40.0  # a mode this far down has 4e-18 of the mass
    same_mode: float = 0.05  # a point within an sd of a mode, and less than this above it, is on it
    least_hits: int = 6  # blind climbs to the top; a like basin is then missed once in 400
    most_climbs: int = 128  # blind ones, before the top is given up as hard to find
    scan_spacing: float = 2.5  # in sds: a mode falls under 1 nat an axis to the nearest node
    most_scanned: int = 3  # outer dimensions
    noise: float = 0.05  # a log density that jitters by more has lost its digits
    flattest_ridge: float = 1e-7  # width over length: its square is lost in rounding

    # Audits of what was assumed.
    audit_points: int = 4096  # they meet a region that holds 0.2% of the mass, but once in 3,600
    misfit: float = 2e-3  # the rms gap between the assumed and the true log density
    least_missed: float = 1e-7  # the share of the mass for which draws may withdraw an answer

    # Marginals.
    table_error: float = 0.0  # what a CDF may lose to a coarser table, which is quicker to make
    least_in_tail: int = 25  # effective points behind a table's last knot, so 20% error there
    tail_share: float = 1e-3  # a moment is withheld if this much of it may lie far out, unseen

    def aiming_at(self, error: float) -> Self:
        error = min(error, 0.8 * self.most_sampled_error)  # an aim may be missed by a little
        fine = min(error, self.fine_error)
        return replace(self, error=error, sampled_error=error, fine_error=fine, insistent=True)

    def for_judging(self, draws: int) -> Self:
        """No finer than so many draws can use: it then costs them a tenth of their resolution.

        A bound on the error must be allowed for in full. A sample's only adds to their variance.
        """
        error = min(max(0.2 / draws**0.5, self.error), 0.8 * self.most_error)
        sampled = min(max(2.5 / draws**0.5, self.sampled_error), 0.5 * self.most_sampled_error)
        return replace(self, error=error, sampled_error=sampled, table_error=error / 100)
