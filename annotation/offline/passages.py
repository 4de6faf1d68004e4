"""A file's phrases in the context that their notes give them."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from annotation.files.doubting import LetGo, guess_all
from annotation.files.formats.mistakes import Mistakes
from annotation.files.formats.rows import Row
from annotation.files.formats.source import File, Source, at_a_glance
from annotation.files.labels import LabelledPhrase, in_stored_offsets
from annotation.files.notes import SuppliedNote, distinct, open_notes
from annotation.files.phrases import CONTEXT_COLUMNS
from annotation.privacy.doubts import Doubting
from annotation.privacy.guessed.patient_ids import OwnIds
from annotation.privacy.guesses import find_hidden, without_guesses
from annotation.privacy.masking import hide
from learners.languages import Language
from learners.messages import verbatim
from learners.ranking import Passage
from learners.ranking.context import note_passages
from learners.splitting import Span, split_each


@dataclass(frozen=True, repr=False)
class Notes:
    """Those that some phrases name, as they leave, which is how a model must see them."""

    doubting: Doubting
    by_key: dict[str, SuppliedNote]
    own_ids: OwnIds
    """Of all the patients of the phrases and the file."""
    complete: bool
    """Whether a phrase is refused if its note is missing."""

    @property
    def language(self) -> Language:
        return self.doubting.language

    def without_guesses(self, text: str) -> str:
        return without_guesses(text, self.language, self.own_ids)

    def checked(self, phrases: list[LabelledPhrase]) -> list[LabelledPhrase]:
        """With their notes' patients, and offsets into the notes as they are held here."""
        with (mistakes := Mistakes()).listed():
            known = list(mistakes.map(self._hers, phrases))
            return in_stored_offsets(known, self.by_key, mistakes)

    def _hers(self, phrase: LabelledPhrase) -> LabelledPhrase:
        note, column = self.by_key.get(phrase.note), phrase.row.heading("note_id")
        if phrase.note and not note and self.complete:
            raise phrase.row.error(verbatim(f"the notes file has no note with this {column}."))
        if note and phrase.patient not in ("", note.patient):
            raise phrase.row.error(
                verbatim(f"in the notes file, this {column} belongs to another patient.")
            )
        return replace(phrase, patient=note.patient) if note else phrase

    def holds(self, phrase: LabelledPhrase) -> bool:
        return bool(phrase.span) and phrase.note in self.by_key

    def passages(self, phrases: list[LabelledPhrase]) -> list[Passage]:
        """For phrases that have been `checked`. One with no note is hidden by itself."""

        def hidden(text: str) -> str:
            return self.doubting.hide(self.without_guesses(text))

        def alone(phrase: LabelledPhrase) -> Passage:
            text = phrase.text if phrase.note in self.by_key else hidden(phrase.text)
            context = [] if self.holds(phrase) else given_context(phrase)
            heading, before, after = map(hidden, context) if context else ("", "", "")
            return Passage(text, heading, before, after, phrase.note)

        passages = list(map(alone, phrases))
        for key, text, cut, placed in self._cut(phrases):
            found = note_passages(text, self.language, list(placed.values()), key, cut=cut)
            for index, (_, passage) in zip(placed, found, strict=True):
                passages[index] = passage
        return passages

    def unlabelled(self, phrases: list[LabelledPhrase]) -> list[Passage]:
        """The rest of these phrases' notes. Any other note may be a test patient's."""
        passages = []
        for key, text, cut, placed in self._cut(phrases):
            labelled = np.zeros(len(text), dtype=bool)
            for start, end in placed.values():
                labelled[start:end] = True
            found = note_passages(text, self.language, note=key, cut=cut)
            passages += [p for span, p in found if not labelled[span.start : span.end].any()]
        return passages

    def _cut(
        self, phrases: list[LabelledPhrase]
    ) -> Iterator[tuple[str, str, list[Span], dict[int, tuple[int, int]]]]:
        """Each of their notes: its key, its text, its cut, and their spans by their indexes."""
        spans: dict[str, dict[int, tuple[int, int]]] = defaultdict(dict)
        for index, phrase in enumerate(phrases):
            if phrase.span and self.holds(phrase):
                spans[phrase.note][index] = phrase.span
        texts = [self.by_key[key].text for key in spans]
        return zip(spans, texts, split_each(texts, self.language), spans.values(), strict=True)


def given_context(phrase: LabelledPhrase) -> list[str]:
    """The heading and neighbours of a phrase from `read_phrases`, if its table has them."""
    cells = phrase.row.cells
    return [cells[column] for column in CONTEXT_COLUMNS if column in cells]


def notes_of(
    phrases: Sequence[LabelledPhrase],
    file: File | None,
    language: Language,
    let_go: LetGo,
    *,
    complete: bool = True,
) -> Notes:
    """Read these phrases' notes. Of the others only the names are kept, so any size will do."""
    wanted, patients = {p.note for p in phrases}, {p.patient for p in phrases}

    def if_wanted(row: Row) -> Row | None:
        patients.add(row.key("patient_id", required=True))
        if "note_id" not in row.cells:
            return row
        return _untimed(row) if row.key("note_id", required=True) in wanted else None

    def other_texts() -> Iterator[str]:
        for phrase in phrases:
            yield from [] if phrase.note in kept else [phrase.text]
            yield from given_context(phrase)
        if file is not None:
            with open_notes(replace(at_a_glance(file), rewrite=_untimed, streamed=True)) as every:
                yield from (note.text for note in every.notes if note.key not in kept)

    kept: dict[str, SuppliedNote] = {}
    if file is not None:
        with open_notes(replace(Source.of(file), rewrite=if_wanted, streamed=True)) as opened:
            kept = {note.key: note for note in distinct(opened.notes) if note.key in wanted}
    own_ids, names = OwnIds(patients), set[str]()
    texts = chain((note.text for note in kept.values()), other_texts())
    guessed = guess_all(texts, partial(find_hidden, language=language, own_ids=own_ids), names)
    places = list(islice(guessed, len(kept)))
    deque(guessed, maxlen=0)
    doubting = Doubting(language, names, let_go)
    hidden = {
        note.key: replace(note, text=doubting.hide(hide(note.text, spans)))
        for note, spans in zip(kept.values(), places, strict=True)
    }
    return Notes(doubting, hidden, own_ids, complete and file is not None)


def _untimed(row: Row) -> Row:
    # No model reads it, and a few notes may not show whether days come first.
    return (
        replace(row, cells={**row.cells, "written_at": "", "clock_time": ""})
        if "note_id" in row.cells
        else row
    )
