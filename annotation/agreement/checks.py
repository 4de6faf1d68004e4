"""Agreement on the notes that two nurses have checked."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from annotation.agreement.cohen import Kappa, SharedTicks
from annotation.db.tables import Study
from annotation.labelling.checks.sample import Sample
from learners.messages import Message

_TOO_FEW = Message(
    "kappa.few_notes", "Too few notes have been read twice, with the topic and without it."
)


class TwoReadings(SharedTicks):
    """The first and the second reader's ticks, whoever those were."""

    @cached_property
    def figure(self) -> Kappa:
        figure = super().figure
        return replace(
            figure, reason=figure.reason and _TOO_FEW, caution=figure.caution and _TOO_FEW
        )


def check_agreement(study: Study, sample: Sample) -> dict[str, SharedTicks]:
    """Give each topic's ticks on the notes that were read twice, weighted to stand for all."""
    agreement: dict[str, SharedTicks] = {}
    for topic in study.topic_keys:
        said = (
            (note, [topic in check.ticks for check in note.readings if topic in check.asked])
            for note in sample.notes
        )
        twice = [(note, ticks) for note, ticks in said if len(ticks) > 1]
        agreement[topic] = TwoReadings(
            np.array([ticks[0] for _, ticks in twice], np.bool_),
            np.array([ticks[1] for _, ticks in twice], np.bool_),
            np.array([1 / note.chance for note, _ in twice]),
            np.array([note.patient_id for note, _ in twice], np.int64),
        )
    return agreement
