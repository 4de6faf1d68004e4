"""The share of notes or patients that document a topic: the ranker's estimate, corrected by checks.

This is prediction-powered inference with a tuned slope (Angelopoulos, Duchi and Zrnic's PPI++),
which survey sampling calls a regression estimator. Each of a group's N notes has f, its best score
scaled to 0–1. Each checked one has y, the share of its readers who ticked the topic, and v, its
share of the group's sampling weights. With ȳ = Σ v y and f̂ = Σ v f,

    share = ȳ + b · (f̄ − f̂).

A group is corrected by its own checks alone, so a ranker that errs more on one ward biases nothing.
The slope b only sets the precision. It is the group's own, drawn towards that of all the checks.

A note's influence is b · (f − f̄) / N / (1 − H), and if it was checked also v · e / (1 − h), where
e is its residual. H and h are its patient's leverage among the notes and among the checks, as in a
jackknife. The variance is the sum of squares of each patient's total influence, and never less
than that of the notes'. So the interval is for the care that such notes come from, and does not
close when every note has been checked. A sample cannot show the errors that it happened to miss, so
two are added to the variance. A share then gets Wilson's interval at its effective sample size, and
a difference gets Student's.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from learners.draw import likeliness
from learners.intervals import (
    ENOUGH_UNITS,
    FEWEST_UNITS_WITH,
    Flags,
    Floats,
    Integers,
    count_units,
    interval,
    ratio,
)
from learners.messages import Message
from learners.ranking.inputs import POSITIVE_RANK

Of = Literal["notes", "patients"]

FEWEST_CHECKED = ENOUGH_UNITS
USUAL_GAIN = 2.5
"""How many notes read without the model one check is worth, with a usual ranker."""
_UNSEEN_ERRORS = 2
# The slope of all the checks counts as this many of a group's own.
_STEADYING_CHECKS = 20
# Scores that hardly vary must not have their noise blown up.
_STEEPEST = 3

UNSCORED = Message("share.unscored", "The ranker has neither words nor answers for this topic.")
_UNCHECKED: dict[Of, Message] = {
    "notes": Message("share.unchecked", "None of these notes has been checked."),
    "patients": Message(
        "share.no_whole_patient",
        "None of these patients has been drawn and checked whole, and an unread note may "
        "document the topic.",
    ),
}
_TOO_FEW: dict[Of, Message] = {
    "notes": Message(
        "share.few_notes",
        "It takes {notes} checked notes, of at least {patients} patients.",
        notes=FEWEST_CHECKED,
        patients=FEWEST_UNITS_WITH,
    ),
    "patients": Message(
        "share.few_patients", "It takes {patients} patients checked whole.", patients=FEWEST_CHECKED
    ),
}


@dataclass(frozen=True, eq=False)
class Audit:
    """What is known of one topic in every note. A note with no phrase has rank 0."""

    patients: Integers
    """Numbers from 0."""
    scores: Floats
    """NaN where the ranker knows nothing of the topic."""
    ranks: Integers
    ticks: Floats
    """The share of its readers who ticked the topic, or NaN if it was not checked."""
    weights: Floats
    """1 / the chance of a checked note. For a share of patients, that of its whole patient."""
    had_chance: Flags
    """False for a note that came after the draw, of which the checks say nothing."""

    @property
    def checked(self) -> Flags:
        return np.asarray(~np.isnan(self.ticks) & (self.weights > 0) & self.had_chance)

    def take(self, rows: Flags | Integers) -> "Audit":
        return Audit(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, or else the reason why there is none."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: Message | None = None


@dataclass(frozen=True)
class Share:
    """One group's figures. Where there is an estimate, they leave out notes that had no chance."""

    notes: int
    patients: int
    checked: int
    """Notes, or whole patients."""
    guess: float | None
    """The share that the ranker puts at rank 2 or more. It is often far off."""
    estimate: Estimate
    left_out: int
    """The notes that had no chance."""


class Shares:
    """The shares in `count` groups of notes, which are numbered from 0. A note of −1 is in none.

    A patient is in each group that has a note of hers, and documents the topic there if any of
    those notes does.
    """

    def __init__(self, audit: Audit, groups: Integers, count: int, of: Of = "notes") -> None:
        had_chance = audit.had_chance
        self._whole = self._drawn = _Groups(audit, groups, count, of)
        if not had_chance.all():
            self._drawn = _Groups(audit.take(had_chance), groups[had_chance], count, of)

    def of(self, g: int) -> Share:
        """Give one group's figures."""
        drawn, reason = self._drawn, self._drawn.why_none(g)
        rests_on = self._whole if reason else drawn
        guess = float(rests_on.guesses[g])
        return Share(
            notes=int(rests_on.notes[g]),
            patients=int(rests_on.patients[g]),
            checked=int(drawn.checked[g]),
            guess=guess if rests_on.notes[g] and not np.isnan(guess) else None,
            estimate=Estimate(reason=reason) if reason else drawn.fit.share(g),
            left_out=int(self._whole.notes[g] - rests_on.notes[g]),
        )

    def difference(self, first: int, second: int) -> Estimate:
        """Estimate the second group's share less the first's. A patient may be in both."""
        reason = self._drawn.why_none(first) or self._drawn.why_none(second)
        return Estimate(reason=reason) if reason else self._drawn.fit.difference([first, second])


def accuracy(audit: Audit) -> tuple[Estimate, Estimate]:
    """Estimate the sensitivity and the PPV, on notes, of a phrase at rank 2 or more."""
    if np.isnan(audit.scores).all():
        return (Estimate(reason=UNSCORED),) * 2
    read = audit.take(audit.checked)
    W = np.array([1 - read.ticks, read.ticks]) * read.weights
    ticked, flagged = np.array([[0], [1]]), read.ranks >= POSITIVE_RANK
    unit_of = np.unique(read.patients, return_inverse=True)[1]

    def rate(among: Integers | Flags, rests_on: Flags, too_few: Message) -> Estimate:
        units = count_units(unit_of[rests_on])
        if rests_on.sum() < FEWEST_CHECKED or units < FEWEST_UNITS_WITH:
            return Estimate(reason=too_few)
        figure = ratio(ticked * flagged, among)
        # The next patient's notes may all be misjudged.
        odd_unit = float((W * among).sum() / units)
        return Estimate(figure(W)[0], *interval(figure, W, unit_of, units, odd_unit=odd_unit))

    few_ticked = Message("share.few_ticked", "Too few of the checked notes document the topic.")
    few_flagged = Message("share.few_flagged", "The ranker found it in too few checked notes.")
    return rate(ticked, read.ticks > 0, few_ticked), rate(flagged, flagged, few_flagged)


def share_margin(checked: float, share: float = 0.5, gain: float = 1) -> float:
    """Forecast half the width of the interval of a share that rests on so many checks.

    One check is worth `gain` notes read without the model: 1 if the ranker is useless.
    """
    checked = max(checked, 2)
    variance = share * (1 - share) / (checked * gain) + _UNSEEN_ERRORS / checked**2
    low, high = _wilson(share, variance, checked, _student(checked))
    return (high - low) / 2


def difference_margin(checked_each: float, share: float = 0.5, gain: float = 1) -> float:
    """Forecast half the width of the interval of a difference between two such groups."""
    each = max(checked_each, 2)
    variance = 2 * share * (1 - share) / (each * gain) + _UNSEEN_ERRORS / each**2
    return min(_student(2 * each) * float(np.sqrt(variance)), 1)


class _Groups:
    """The units of some groups, which are notes or patients, and their counts in each group."""

    def __init__(self, audit: Audit, groups: Integers, count: int, of: Of) -> None:
        # The notes of no group make one more, since their checks tell of the slope too.
        groups = np.where(groups < 0, count, groups).astype(np.int64)
        self.of, self.count = of, count + 1
        self.notes = np.bincount(groups, minlength=self.count)
        # A cell is a patient's notes in one group.
        keys, cells = np.unique(
            audit.patients.astype(np.int64) * self.count + groups, return_inverse=True
        )
        self.cell_patients, self.cell_groups = np.divmod(keys, self.count)
        if of == "patients":
            audit = _whole_patients(audit, cells, self.cell_patients)
            groups, cells = self.cell_groups, np.arange(len(keys))
        self.audit, self.groups, self.cells = audit, groups, cells
        read = audit.checked
        self.units = np.bincount(groups, minlength=self.count).clip(min=1)
        self.patients = np.bincount(self.cell_groups, minlength=self.count)
        self.checked = np.bincount(groups[read], minlength=self.count)
        self.checked_patients = np.bincount(
            self.cell_groups[np.unique(cells[read])], minlength=self.count
        )
        flagged = np.where(np.isnan(audit.scores), np.nan, audit.ranks >= POSITIVE_RANK)
        self.guesses = np.bincount(groups, flagged, self.count) / self.units

    def why_none(self, g: int) -> Message | None:
        if not self.checked[g]:
            return _UNCHECKED[self.of]
        if self.checked[g] < FEWEST_CHECKED or self.checked_patients[g] < FEWEST_UNITS_WITH:
            return _TOO_FEW[self.of]
        return None

    @cached_property
    def fit(self) -> "_Fit":
        return _Fit(self)


def _whole_patients(audit: Audit, cells: Integers, patients: Integers) -> Audit:
    """Make one unit of each cell. It counts as checked once all of its patient's notes are."""

    def most(values: Floats | Integers) -> Floats:
        best = np.zeros(len(patients))
        with np.errstate(invalid="ignore"):  # NaN, for no score, is to stay.
            np.maximum.at(best, cells, values.astype(float))
        return best

    # Where readers differ, this is the chance of a tick with one reader, by lot, for each note.
    untouched, read = np.ones(len(patients)), audit.checked
    np.multiply.at(untouched, cells[read], 1 - audit.ticks[read])
    is_whole = np.bincount(audit.patients, ~read)[patients] == 0
    return Audit(
        patients,
        most(audit.scores),
        most(audit.ranks).astype(int),
        np.where(is_whole, 1 - untouched, np.nan),
        most(audit.weights),
        np.ones(len(patients), dtype=bool),
    )


class _Fit:
    """The algebra of the module's docstring, for every group at once."""

    def __init__(self, of: _Groups) -> None:
        self.of, read = of, of.audit.checked
        all_f = likeliness(of.audit.scores)
        f, y, w, g = all_f[read], of.audit.ticks[read], of.audit.weights[read], of.groups[read]

        def totals(values: Floats, groups: Integers = g) -> Floats:
            return np.bincount(groups, values, of.count).astype(float)

        v, n = w / totals(w)[g], of.checked
        f_bar, f_hat, y_bar = totals(all_f, of.groups) / of.units, totals(v * f), totals(v * y)
        df, dy = f - f_hat[g], y - y_bar[g]
        (spread, together), _ = np.cov(f, y, aweights=w, ddof=0)
        squares = n * totals(v * df**2) + _STEADYING_CHECKS * spread + 1e-12
        b = np.clip(
            (n * totals(v * df * dy) + _STEADYING_CHECKS * together) / squares, 0, _STEEPEST
        )
        self.values = np.clip(y_bar + b * (f_bar - f_hat), 0, 1)

        cells, cell_count = of.cells[read], len(of.cell_groups)
        of_notes = np.bincount(of.cells) / of.units[of.cell_groups]
        of_checks = np.bincount(cells, v, cell_count).astype(float)
        H, h = of_notes[of.cells], of_checks[cells] + v * n[g] * df**2 / squares[g]
        influences = (b / of.units)[of.groups] * (all_f - f_bar[of.groups]) / (1 - H.clip(max=0.5))
        influences[read] += v * (dy - b[g] * df) / (1 - h.clip(max=0.5))
        self.of_cells = np.bincount(of.cells, influences).astype(float)
        self.unclustered = totals(influences**2, of.groups)
        self.clustered = totals(self.of_cells**2, of.cell_groups)
        self.one_error = totals(v**2)
        """What a misjudged note of the usual weight moves the share by."""
        self.concentration = totals(of_checks**2, of.cell_groups)
        """1 / the number of equal patients that the checks are worth."""

    def share(self, g: int) -> Estimate:
        value, error = float(self.values[g]), self.one_error[g]
        variance = max(self.clustered[g], self.unclustered[g]) + _UNSEEN_ERRORS * error**2
        t = _student(1 / self.concentration[g])
        return Estimate(value, *_wilson(value, variance, 1 / error, t))

    def difference(self, pair: list[int]) -> Estimate:
        signs = np.zeros(self.of.count)
        signs[pair] = -1, 1
        value = float(signs @ self.values)
        s = np.bincount(self.of.cell_patients, signs[self.of.cell_groups] * self.of_cells)
        unseen = _UNSEEN_ERRORS / 2 * self.one_error[pair] ** 2
        variance = max(s @ s, self.unclustered[pair].sum()) + unseen.sum()
        # Welch and Satterthwaite's rule, so that the less certain group sets the quantile.
        parts = self.clustered[pair] + unseen
        t = _student(parts.sum() ** 2 / (parts**2 @ self.concentration[pair]))
        margin = t * float(np.sqrt(variance))
        return Estimate(value, max(value - margin, -1), min(value + margin, 1))


def _student(patients: float) -> float:
    return float(scipy.special.stdtrit(max(patients - 1, 1), 0.975))


def _wilson(share: float, variance: float, checked: float, t: float) -> tuple[float, float]:
    """Give Wilson's ends for the sample size at which a plain count would have this variance."""
    # With one more of each kind, a share of 0 or 1 has a sample size too.
    steadied = (share * checked + 1) / (checked + 2)
    pull = t**2 * variance / (steadied * (1 - steadied))
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip([(middle - half) / (1 + pull), (middle + half) / (1 + pull)], 0, 1)
    return min(float(low), share), max(float(high), share)
