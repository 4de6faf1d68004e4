"""Importing labels."""

import pickle
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile

from annotation.db.tables import Study
from annotation.files.formats.mistakes import Mistake, Mistakes
from annotation.files.formats.remarks import listing
from annotation.files.formats.source import Source
from annotation.files.labels import LabelledPhrase
from annotation.imports.labels.answers import AnswerWriter, check_takes_answers
from annotation.imports.labels.batches import LabelBatches
from annotation.imports.labels.phrases import Placed, match_phrases, nearby, overlapped, place
from annotation.imports.moved_patients import BY_LOT, who_moves
from annotation.imports.notes.guessing import guessing_remarks
from annotation.imports.notes.repeats import has_repeats
from annotation.imports.staging import Staging
from annotation.labelling.ranks import is_fair_test
from annotation.labelling.sides import Claim, Moves, draw_sides, take_census
from annotation.privacy.hiding import reveal
from annotation.privacy.masking import masking_remarks, wholly_masked
from learners.messages import Message

_NAMED = 20


@dataclass
class LabelsImported:
    phrases: int = 0
    """Phrases that gained answers."""
    answers: int = 0
    known_answers: int = 0
    """Answers that the study had already."""
    displaced: int = 0
    """Unanswered phrases that gave way to imported ones."""
    unreadable: int = 0
    """Incomplete phrases that are wholly masked, so that no nurse could complete them."""
    sides: Counter[str] = field(default_factory=Counter)
    """The file's phrases, by what they do in the study."""
    strangers: int = 0
    """Patients whom the file brought into a study that had others."""
    drawn: bool = False
    """Whether the file brought patients, whose sides are drawn. No preview tells of a draw."""
    moved: list[Message] = field(default_factory=list)
    """Who changes sides, of the patients that the study had."""
    moved_in_preview: list[Message] = field(default_factory=list)
    """The same without naming those who were drawn, so that nobody can choose among draws."""
    on_file: list[Message] = field(default_factory=list)

    def remarks(self) -> list[Message]:
        counts = listing(
            (Message("imported.training_phrases", "Phrases that train"), self.sides["train"]),
            (Message("imported.test_phrases", "Phrases of the test"), self.sides["test"]),
            (
                Message(
                    "imported.untested_phrases",
                    "Held out, but not chosen at random and so not tested on",
                ),
                self.sides["neither"],
            ),
            (Message("imported.strangers", "Patients who were not in the study"), self.strangers),
            (
                Message("imported.known_answers", "Answers that the study had already"),
                self.known_answers,
            ),
            (
                Message("imported.displaced", "Unanswered phrases that they overlap, now removed"),
                self.displaced,
            ),
            (
                Message(
                    "imported.unreadable",
                    "Incomplete phrases left out because they are wholly masked",
                ),
                self.unreadable,
            ),
        )
        return [
            Message(
                "imported.answers",
                "Added answers: {answers:,}, on phrases: {phrases:,}.",
                answers=self.answers,
                phrases=self.phrases,
            ),
            *counts,
            *self.moved,
            *self.on_file,
        ]


def stage_labels(staging: Staging, file: Path | Source) -> LabelsImported:
    """In two passes, since a patient's side is known only at the end of the file."""
    study = staging.study
    check_takes_answers(study)
    read, done = LabelBatches(staging, study, file), LabelsImported()
    writer = AnswerWriter(staging, of_project=Source.of(file).project is not None)
    with staging.read() as session:
        before = take_census(session, study)
    claims: dict[object, Claim] = {}
    arrivals: set[int] = set()
    texts: dict[int, str] = defaultdict(str)
    with TemporaryFile() as spool:
        for batch in read:
            pairs = [(given, kept) for given, kept in batch if _can_be_completed(study, kept)]
            done.unreadable += len(batch) - len(pairs)
            placed = place(staging, pairs, Source.of(file).reading.ids_differ)
            for p in placed:
                if p.patient:
                    arrivals.add(p.patient)
                # Only a lone patient's notes are drawn one by one.
                if p.note and len(arrivals) == 1:
                    texts[p.note] += f" {p.given.text}"
                if p.patient and (split := p.given.split):
                    claim = Claim(p.given.row, p.patient, p.note, split)
                    claims.setdefault((p.patient, p.note, split), claim)
            pickle.dump(placed, spool)
        with staging.read() as session:
            done.drawn = bool(strangers := arrivals - before.patients)
            done.strangers = len(strangers) if before.patients else 0
            moves = draw_sides(session, study, before, arrivals, list(claims.values()), texts)
            done.moved = who_moves(session, moves.older)
            claimed = who_moves(session, (move for move in moves.older if not move.by_lot))
            done.moved_in_preview = [*claimed, BY_LOT] if done.moved else []
        staging.move(moves)
        end = spool.tell()
        spool.seek(0)
        while spool.tell() < end:
            _store(staging, writer, pickle.load(spool), moves, done)
    staging.last_turn.steps.append(writer.last_step)
    staging.last_turn.must_settle |= done.answers > 0 and has_repeats(staging, study)
    done.displaced = len(writer.last_step.displaced)
    done.known_answers = writer.known
    done.on_file = [
        *_on_clashes(writer.clashes),
        *masking_remarks(read.masked),
        *guessing_remarks(writer.guessed),
        *moves.copies.remarks(),
        *read.remarks(),
    ]
    return done


def _on_clashes(clashes: Mistakes) -> list[Message]:
    tasks: dict[Message, list[str]] = defaultdict(list)
    for clash in clashes.noted():
        if isinstance(clash, Mistake):
            tasks[clash.cause].append(str(clash.place.number))
    return [
        Message(
            "imported.clashing_tasks",
            "Tasks with answers left out: {count:,} ({tasks}). In each, {cause}",
            count=len(named),
            tasks=[*named[:_NAMED], "…"] if len(named) > _NAMED else named,
            cause=cause,
        )
        for cause, named in tasks.items()
    ]


def _can_be_completed(study: Study, phrase: LabelledPhrase) -> bool:
    readable = not wholly_masked(reveal(phrase.text, phrase.guesses))
    return readable or len(phrase.labels) >= study.panel


def _store(
    staging: Staging, writer: AnswerWriter, placed: list[Placed], moves: Moves, done: LabelsImported
) -> None:
    with staging.read() as session:
        stored = nearby(session, staging.study, placed)
        displaced = writer.last_step.displaced
        yielding = {phrase.key for phrase in overlapped(placed, stored)}
        staying = {k: p for k, p in stored.items() if k not in displaced and k not in yielding}
        phrases = match_phrases(session, placed, staying, moves, staging.mistakes, writer.clashes)
        # No phrase gives way to a task that is left out.
        taken = overlapped([phrase.origin for phrase in phrases], stored)
        displaced.update({phrase.key: phrase.id for phrase in taken})
    done.sides.update(
        p.split if p.split == "train" or is_fair_test(p.split, p.chosen) else "neither"
        for p in phrases
    )
    gained, answers = writer.add(phrases)
    done.phrases += gained
    done.answers += answers
