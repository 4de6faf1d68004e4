"""How often a finding's interval holds the truth, and what the ranker adds to the checks.

Usage: python -m benchmarks.findings DATA_FOLDER [--audits N] [--set NAME]... [--seed N]

Each simulated audit has new patients on two wards, before and after a date at which nothing
changes. The truth is the share in the care that they come from. The checks are spread equally over
the four groups, so the small ward's notes have the higher chance, and a fifth are read twice.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

from learners.intervals import Floats, Integers
from learners.shares import (
    USUAL_GAIN,
    Audit,
    Of,
    Shares,
    accuracy,
    share_margin,
)

CHECKED, PHRASES_IN_A_NOTE, NOTES, TRUTH_NOTES = 150, 10, 10_000, 2_000_000


@dataclass(frozen=True)
class Care:
    """What the audits of one kind are drawn from. A pair is for the large and the small ward."""

    share: tuple[float, float] = (0.3, 0.45)
    patients: int = 300
    notes_each: int = 10
    alike: float = 0.3
    """The correlation among a patient's notes, of the topic and of the ranker's errors."""
    small_ward: float = 0.3
    skill: tuple[float, float] = (2.2, 2.2)
    """How far the topic raises a note's score, in standard deviations of the ranker's error."""
    bias: tuple[float, float] = (0, 0)
    slips: float = 0.02
    """How often a nurse ticks wrongly."""
    checked: int = CHECKED
    of: Of = "notes"


KINDS = {
    "usual": Care(),
    "30 patients, much alike": Care(patients=30, notes_each=100, alike=0.7),
    "small groups": Care(checked=48, small_ward=0.1),
    "useless ranker": Care(skill=(0, 0)),
    "biased on one ward": Care(bias=(0, 1.5)),
    "useless on one ward": Care(skill=(2.2, 0)),
    "all but perfect ranker": Care(skill=(4, 4), slips=0),
    "rare topic": Care(share=(0.03, 0.05), slips=0.002),
    "60 whole patients": Care(share=(0.1, 0.15), notes_each=5, checked=60, of="patients"),
}


def simulate(care: Care, patients: int, rng: np.random.Generator) -> tuple[Audit, Integers]:
    """Give an audit with every note read, and each note's group: 2 · ward + period."""
    whose = np.repeat(np.arange(patients), rng.geometric(1 / care.notes_each, patients))
    ward = (rng.random(patients) < care.small_ward).astype(int)[whose]
    # A stay takes up to a third of the time, so some patients are there before and after.
    period = (rng.random(patients)[whose] + (rng.random(len(whose)) - 0.5) / 3 > 0.5).astype(int)

    def clustered() -> Floats:
        of_patient, of_note = rng.normal(size=patients)[whose], rng.normal(size=len(whose))
        return np.sqrt(care.alike) * of_patient + np.sqrt(1 - care.alike) * of_note

    has = clustered() < scipy.special.ndtri(care.share)[ward]
    signal = np.array(care.skill)[ward] * (has - 0.5) + np.array(care.bias)[ward] + clustered()
    scores = 3 * scipy.special.expit(2 * signal)
    first, second = has ^ (rng.random((2, len(whose))) < care.slips)
    ticks = np.where(rng.random(len(whose)) < 0.2, (1.0 * first + second) / 2, first)
    everything = np.ones(len(whose))
    audit = Audit(whose, scores, scores.round().astype(int), ticks, everything, everything > 0)
    return audit, 2 * ward + period


def sampled(audit: Audit, groups: Integers, care: Care, rng: np.random.Generator) -> Audit:
    """Keep the checks of a draw: of notes spread over the groups, or of patients over the wards."""
    if care.of == "patients":
        units, strata = audit.patients, np.zeros(audit.patients.max() + 1, dtype=int)
        strata[units], each = groups // 2, care.checked // 2
    else:
        units, strata, each = np.arange(len(groups)), groups, care.checked // 4
    weights = np.zeros(len(strata))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        weights[rng.permutation(members)[:each]] = max(len(members) / each, 1)
    ticks = np.where(weights[units] > 0, audit.ticks, np.nan)
    return Audit(audit.patients, audit.scores, audit.ranks, ticks, weights[units], audit.had_chance)


def figures(audit: Audit, groups: Integers, of: Of) -> dict[str, list]:
    ward, period = np.divmod(groups, 2)
    sensitivity, ppv = accuracy(audit)
    wards, both = Shares(audit, ward, 2, of), Shares(audit, groups, 4, of)
    return {
        "all": [Shares(audit, 0 * groups, 1, of).of(0).estimate],
        "ward": [wards.of(g).estimate for g in range(2)],
        "ward, period": [both.of(g).estimate for g in range(4)],
        "ward − ward": [wards.difference(0, 1)],
        "sensitivity": [sensitivity],
        "PPV": [ppv],
        "no change": [Shares(audit, period, 2, of).difference(0, 1), both.difference(2, 3)],
    }


def coverage(
    care: Care, audits: int, rng: np.random.Generator, truth_notes: int = TRUTH_NOTES
) -> dict[str, tuple[float, float]]:
    """For each figure, in its worst group: the share of intervals that hold, and of those given."""
    whole = figures(*simulate(care, truth_notes // care.notes_each, rng), care.of)
    truth = {name: np.array([each.value for each in found]) for name, found in whole.items()}
    truth["no change"] = np.zeros(2)
    ends = defaultdict(list)
    for _ in range(audits):
        audit, groups = simulate(care, care.patients, rng)
        for name, found in figures(sampled(audit, groups, care, rng), groups, care.of).items():
            ends[name].append([(each.low, each.high) for each in found])
    results = {}
    for name, found in ends.items():
        low, high = np.array(found, dtype=float).transpose(2, 0, 1)
        given, held = (~np.isnan(low)).sum(0), ((low <= truth[name]) & (truth[name] <= high)).sum(0)
        results[name] = (held[given > 0] / given[given > 0]).min(initial=1), given.min() / audits
    return results


def show_coverage(audits: int, rng: np.random.Generator) -> None:
    print("Of the intervals given, the % that hold the truth (and the % of audits with none)")
    for row, (kind, care) in enumerate(KINDS.items()):
        found = coverage(care, audits, rng)
        if not row:
            print(f"{'':26}{''.join(f'{name:>14}' for name in found)}")
        cells = (f"{100 * held:.1f} ({100 - 100 * given:.0f})" for held, given in found.values())
        print(f"{kind:<26}{''.join(f'{cell:>14}' for cell in cells)}", flush=True)


def show_gains(folder: Path, audits: int, rng: np.random.Generator) -> list[float]:
    """A note is ten phrases in a row, and documents a topic if most nurses ticked any of them."""
    from benchmarks.rank_draw import SETS, read_population

    of = read_population(folder, SETS[folder.name], rng)
    starts = rng.integers(len(of.patients) - PHRASES_IN_A_NOTE + 1, size=NOTES)
    notes = starts[:, None] + np.arange(PHRASES_IN_A_NOTE)
    documents, scores, ranks = (part[notes].max(1) for part in (of.positive, of.scores, of.ranks))
    each, gains = np.arange(NOTES), []
    for t, topic in enumerate(of.topics):
        truth, found = documents[:, t].mean(), []
        for _ in range(audits):
            ticks, drawn = np.full(NOTES, np.nan), rng.choice(NOTES, CHECKED, replace=False)
            ticks[drawn] = documents[drawn, t]
            audit = Audit(each, scores[:, t], ranks[:, t], ticks, np.ones(NOTES), each >= 0)
            share = Shares(audit, 0 * each, 1).of(0)
            found.append([share.estimate.value, share.estimate.low, share.estimate.high])
        value, low, high = np.array(found).T
        # A plain sample of n of these notes has the squared error p (1 − p) (1 / n − 1 / N).
        gains.append(1 / (np.mean((value - truth) ** 2) / (truth * (1 - truth)) + 1 / NOTES))
        print(
            f"{folder.name:<14}{topic:<15}true {truth:6.1%}  guess {share.guess:6.1%}  "
            f"worth {gains[-1]:5.0f}  held {np.mean((low <= truth) & (truth <= high)):6.1%}  "
            f"± {np.mean(high - low) / 2:.3f} (forecast "
            f"{share_margin(CHECKED, truth, USUAL_GAIN):.3f}, at worst "
            f"{share_margin(CHECKED, truth):.3f})",
            flush=True,
        )
    return gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--audits", type=int, default=1000)
    parser.add_argument("--set", action="append", help="icu-fi and gp-en, unless others are named")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    show_coverage(arguments.audits, rng)
    print(f"\nThe notes read without the model that have the error of {CHECKED} checks")
    folders = (arguments.data_folder / name for name in arguments.set or ("icu-fi", "gp-en"))
    gains = [gain for folder in folders for gain in show_gains(folder, arguments.audits, rng)]
    print(f"Median {np.median(gains):.0f}, least {min(gains):.0f}")


if __name__ == "__main__":
    main()
