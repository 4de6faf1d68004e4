"""Over many draws, each note's weight must average 1: that is what makes an estimate unbiased."""

import numpy as np
import pytest

from annotation.labelling.checks.sample import Frame, Sample

PATIENTS = np.repeat(np.arange(24), [1, 2, 3, 6] * 6)
NOTES = np.arange(len(PATIENTS))
BY_WARD, BY_TIME, TOGETHER = PATIENTS % 3 == 0, NOTES % 2 == 0, NOTES < 0
PAIRS = NOTES // 2
TIMES = 400


def cast_lots(lot, draws):
    """Each draw is its strata, their sizes, whether it takes patients, and how much is read."""
    frames, read = [], np.zeros(len(NOTES), bool)
    for number, (strata, sizes, whole, share) in enumerate(draws):
        taken = Sample(NOTES, PATIENTS, frames, []).taken(whole_patients=whole)
        units = PATIENTS if whole else NOTES
        for stratum, size in zip(np.unique(strata), sizes, strict=True):
            notes = NOTES[strata == stratum]
            picked = lot.permutation(np.unique(units[notes[~taken[notes]]]))[:size]
            frames.append(Frame(number, whole, notes, np.isin(units[notes], picked)))
            read[notes] |= np.isin(units[notes], picked[: round(share * size)])
    return Sample(NOTES, PATIENTS, frames, []).chances(read), read


@pytest.mark.parametrize(
    "draws",
    [
        [(BY_WARD, (8, 12), False, 0.5)],
        [(BY_WARD, (8, 12), False, 1), (BY_TIME, (4, 12), False, 0.5)],
        [(BY_WARD, (8, 12), False, 0.5), (TOGETHER, (20,), False, 1)],
        [(TOGETHER, (50,), False, 1), (PAIRS, (2,) * 36, False, 1)],
        [(TOGETHER, (12,), True, 1), (PATIENTS, (1,) * 24, True, 1)],
        [(BY_TIME, (4, 12), False, 1), (BY_WARD, (6, 4), True, 1)],
        [(BY_WARD, (6, 4), True, 1), (BY_TIME, (8, 4), False, 1), (TOGETHER, (4,), True, 1)],
    ],
)
def test_every_kind_of_note_and_patient_stands_for_itself_on_average(draws):
    lot, of_notes, of_patients = np.random.default_rng(0), [], []
    for _ in range(TIMES):
        chances, read = cast_lots(lot, draws)
        of_notes.append(read / np.where(read, chances.checked, 1))
        of_patients.append(chances.is_whole / np.where(chances.is_whole, chances.whole, 1))
    long_stay = np.bincount(PATIENTS)[PATIENTS] == 6
    for kind in (BY_WARD, ~BY_WARD, BY_TIME, ~BY_TIME, long_stay, ~long_stay):
        for weights in [of_notes, of_patients][: 1 + any(whole for *_, whole, _ in draws)]:
            means = np.array(weights)[:, kind].mean(axis=1)
            assert means.mean() == pytest.approx(1, abs=0.005 + 3 * means.std() / TIMES**0.5)
