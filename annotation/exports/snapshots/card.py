"""A snapshot's data card."""

import re
from collections.abc import Mapping
from importlib import metadata
from typing import Any, get_args

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import func, select

from annotation.agreement.cautions import agreement_cautions
from annotation.agreement.fleiss import fleiss_intervals, group_agreement
from annotation.agreement.frequency import topic_frequencies
from annotation.agreement.pairs import measure_agreement
from annotation.db.tables import Diagnosis, Note, Patient, Phrase, now
from annotation.exports.models import Model
from annotation.exports.outgoing import Outgoing
from annotation.kinds import Chosen
from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.checks.sample import count_checks
from annotation.labelling.sides import only_for_test
from annotation.study.extra_columns import extra_columns
from annotation.study.guidelines import plain_text
from annotation.study.lead_text import public_versions
from annotation.study.progress import count_rows, duration, measure_hours, measure_progress
from annotation.study.vocabulary import ranker_words
from annotation.training.mistakes import look_at_mistakes
from learners.errors import WardrankError

LONGEST_DESCRIPTION = 5000
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])")
"""What can start markup within a line. An underscore inside a word cannot."""


def data_card(
    facts: Mapping[str, Any],
    name: str,
    rows: Mapping[str, int],
    models: Mapping[str, Model],
    later_notes: int,
) -> str:
    """Write Markdown, with the front matter from which `datasets` finds the tables."""
    environment = Environment(
        loader=PackageLoader("annotation", "exports/snapshots"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_as_text,
    )
    environment.filters.update(
        grouped="{:,}".format,
        share="{:.1%}".format,
        duration=duration,
        decimals=lambda value, places=2: f"{value:z.{places}f}",
    )
    return environment.get_template("card.md").render(
        **facts,
        **models,
        name=name,
        date=now().date(),
        version=metadata.version("wardrank"),
        rows=rows,
        later_notes=later_notes,
    )


def _as_text(value: object) -> str:
    """Escape a value of the template, unless it is marked `safe` because it stands within code."""
    if hasattr(value, "__html__"):
        return str(value)
    return _MARKDOWN.sub(r"\\\g<0>", re.sub(r"\s", " ", str(value)))


def preview_card(out: Outgoing, name: str, description: str) -> str:
    """Write the card that a release would get now, but for the models, which are trained for it."""
    session, study = out.session, out.study
    facts = read_facts(out, checked_description(description))
    answered = (Phrase.study_id == study.id, Phrase.answer_count > 0)
    counts = {
        "phrases": select(func.count(Phrase.id)).where(*answered),
        "labels": select(func.sum(Phrase.answer_count)).where(*answered),
        "notes": select(func.count(Note.text)).where(Note.study_id == study.id),
        "diagnoses": select(func.count(Diagnosis.id)).join(Patient).filter_by(study_id=study.id),
    }
    rows = {table: session.scalar(count) or 0 for table, count in counts.items()}
    rows["checks"] = count_checks(session, study)
    rows["vocabulary"] = sum(map(len, ranker_words(session, study).values()))
    later = Model(reason="This is a preview: any model and its figures come with the release.")
    return data_card(facts, name, rows, {"ranker": later, "icd": later}, later_notes=0)


def checked_description(typed: str) -> str:
    if len(text := plain_text(typed)) > LONGEST_DESCRIPTION:
        raise WardrankError(
            "release.long_description",
            "A description has at most {limit:,} characters.",
            limit=LONGEST_DESCRIPTION,
        )
    return text


def read_facts(out: Outgoing, description: str) -> dict[str, Any]:
    """Read what the card says of the study, in the same transaction as the tables."""
    session, study = out.session, out.study
    matrix = read_matrix(session, study)
    sampling = session.execute(
        select(Phrase.split, Phrase.chosen, Phrase.plan, func.count())
        .where(Phrase.study_id == study.id, Phrase.answer_count > 0)
        .group_by(Phrase.split, Phrase.chosen, Phrase.plan)
        .order_by(Phrase.split.desc(), Phrase.chosen, Phrase.plan)
    ).all()
    return {
        "study": study,
        "let_go": len(out.doubting.let_go or ()),
        "description": out.writing(description),
        "extra_columns": [
            column._replace(name=out.writing(column.name))
            for column in extra_columns(session, study)
            if column.approved
        ],
        "progress": measure_progress(session, study),
        "left_out": {
            use: count_rows(session, study, Phrase, Phrase.use == use)
            for use in ("practice", "dropped")
        },
        "sampling": sampling,
        "test_only": len(only_for_test(session, study.id)),
        "look": look_at_mistakes(session, study),
        "weighted": len(np.unique(matrix.weights)) > 1,
        "chosen": {
            way: sum(count for _, chosen, _, count in sampling if chosen == way)
            for way in get_args(Chosen)
        },
        "headline": measure_agreement(session, study, pseudonyms=True),
        "everything": measure_agreement(session, study, all_phrases=True, pseudonyms=True),
        "cautions": agreement_cautions(session, study, pseudonyms=True),
        "groups": group_agreement(matrix.covering(all_phrases=False), study.panel),
        "intervals": fleiss_intervals(matrix.covering(all_phrases=False), study.panel),
        "frequencies": topic_frequencies(matrix),
        "not_asked": dict(zip(study.topic_keys, (~matrix.asked).sum(axis=0).tolist(), strict=True)),
        "hours": measure_hours(session, study),
        "guidelines": public_versions(session, study, out.writing),
        "answers_under": lambda version: int((matrix.versions == version).sum()),
    }
