"""The ranker's test figures by import, by extra column, or for the test-only patients."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.tables import Import, KeptCell, Member, Note, Phrase, Study
from annotation.exports.outgoing import outgoing
from annotation.exports.results.charts import Result, remark
from annotation.exports.snapshots.released import MODEL_FILES, named_or_latest, released_file
from annotation.labelling.ranks import IN_TEST_SET
from annotation.labelling.sides import only_for_test
from annotation.study.extra_columns import extra_columns, kept_names
from annotation.training.highlights import current_ranker
from annotation.training.scored_tests import MEASURES, ScoredTests, estimates, score_tests
from learners.errors import WardrankError
from learners.messages import Message, verbatim
from learners.ranking import load_ranker
from learners.ranking.evaluation.quality import TopicQuality

BY_IMPORT, BY_TEST_ONLY, BY_COLUMN = "import", "test-only", "column:"
MOST_GROUPS = 20
"""The smaller ones are then taken together."""

_IMPORT = func.coalesce(Note.import_id, Phrase.import_id)
"""Labels may come later than their notes, and it is the notes that come from somewhere."""
_ALL = Message("breakdown.all", "All test phrases")
_OTHERS = Message("breakdown.others", "The other values")
_NO_VALUE = Message("breakdown.no_value", "No value")
_EARLIER = Message("breakdown.earlier", "No recorded import")
_TEST_ONLY = Message("breakdown.test_only", "Test-only patients")
_DRAWN = Message("breakdown.drawn", "Other test patients")


@dataclass(frozen=True)
class Group:
    name: str
    """A message, or a column's value."""
    quality: dict[str, TopicQuality]


@dataclass(frozen=True)
class Share:
    """An import's part of the phrases that the test set is drawn from."""

    name: Message
    file_name: str
    share: float


def break_down(
    session: Session,
    study: Study,
    by: str,
    snapshot: str | None = None,
    approved: Mapping[str, Collection[str]] | None = None,
) -> list[Group]:
    """Score today's ranker, or a snapshot's, on all of today's test phrases and then on each group.

    With `approved`, a column's other values are taken together, unnamed. No ranker gives no groups.
    """
    if snapshot:
        found = named_or_latest(session, study, snapshot)
        model = released_file(session, found, MODEL_FILES["ranker"])
        ranker = load_ranker(model) if model else None
    else:
        ranker = current_ranker(session, study)
    if (tests := score_tests(session, study, ranker)) is None:
        return []
    names = _names(session, study, tests, by, approved)
    largest = dict(Counter(names).most_common(MOST_GROUPS))
    rows = defaultdict(list)
    for row, name in enumerate(names):
        name = name if name in largest else _OTHERS
        # Values come before our own names, and Import 9 before Import 10.
        rows[isinstance(name, Message), len(name) * (by == BY_IMPORT), name].append(row)
    groups = [Group(name, tests.quality(among)) for (*_, name), among in sorted(rows.items())]
    return [Group(_ALL, tests.quality()), *groups]


def _names(
    session: Session,
    study: Study,
    tests: ScoredTests,
    by: str,
    approved: Mapping[str, Collection[str]] | None,
) -> list[str]:
    """Name each phrase's group."""
    in_test = (Phrase.study_id == study.id, IN_TEST_SET)
    if by == BY_TEST_ONLY:
        apart = only_for_test(session, study.id)
        return [_TEST_ONLY if patient in apart else _DRAWN for patient in tests.patients]
    if by == BY_IMPORT:
        imports = select(Phrase.id, _IMPORT).outerjoin(Phrase.note).where(*in_test)
        number_of = dict(session.execute(imports).all())
        return [_import_name(number_of[phrase]) for phrase in tests.phrases]
    if (column := by.removeprefix(BY_COLUMN)) not in kept_names(session, study):
        raise WardrankError("kept.unknown", "The study has no extra column '{name}'.", name=column)
    cells = select(Phrase.id, KeptCell.value).join(KeptCell, KeptCell.note_id == Phrase.note_id)
    value_of = {
        phrase: value if approved is None or value in approved[column] else _OTHERS
        for phrase, value in session.execute(cells.where(*in_test, KeptCell.name == column))
    }
    return [value_of.get(phrase, _NO_VALUE) for phrase in tests.phrases]


def _import_name(number: int) -> Message:
    return Message("breakdown.import", "Import {number}", number=number) if number else _EARLIER


def import_shares(session: Session, study: Study) -> list[Share]:
    """Say how the test patients' phrases divide among imports, which is how a draw divides too."""
    side = select(_IMPORT, func.count()).select_from(Phrase).outerjoin(Phrase.note)
    side = side.where(Phrase.study_id == study.id, Phrase.split == "test").group_by(_IMPORT)
    counts = dict(session.execute(side).all())
    files = select(Import.id, Import.file_name).filter_by(study_id=study.id)
    name_of, total = dict(session.execute(files).all()), sum(counts.values())
    return [Share(_import_name(n), name_of.get(n, ""), counts[n] / total) for n in sorted(counts)]


def download_breakdown(database: Database, lead: Member, by: str, snapshot: str | None) -> bytes:
    """Give the figures as CSV, and record the copy. Only approved values of a column are named."""
    with outgoing(database, lead.study_id, lead.name) as out:
        approved = {c.name: set(c.approved) for c in extra_columns(out.session, out.study)}
        if not (groups := break_down(out.session, out.study, by, snapshot, approved)):
            raise WardrankError("ranker.none_yet", "There is no trained ranker yet.")
        column = by.removeprefix(BY_COLUMN)
        is_column = by not in (BY_IMPORT, BY_TEST_ONLY)
        data = _table(groups, out.study, out.writing(column) if is_column else by, snapshot).csv()
        # It may hold a column's values, so a later removal must tell of it.
        out.record(Action.DOWNLOADED, verbatim("breakdown.csv"))
    return data


def _table(groups: list[Group], study: Study, by: str, snapshot: str | None) -> Result:
    figures = [f"{measure}{end}" for measure in MEASURES for end in ("", "_low", "_high")]
    return Result(
        ["snapshot", "by", "group", "topic", "n", "positives", *figures, "resampled", "remark"],
        [
            [
                *(snapshot, by, group.name, topic, q.n, q.positives),
                *(number for estimate in estimates(q) for number in estimate[:3]),
                q.resampled,
                remark(*(estimate.reason for estimate in estimates(q)), q.caution),
            ]
            for group in groups
            for topic, q in group.quality.items()
            if topic in study.topic_keys
        ],
    )
