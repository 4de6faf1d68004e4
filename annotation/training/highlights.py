"""Text with each phrase's score and rank for a topic, as the ranker predicts them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from annotation.db.tables import Study
from annotation.files.formats.source import storable
from annotation.files.markup import plain_text
from annotation.files.offsets import normalise
from annotation.limits import PASTED_CHARACTERS
from annotation.privacy.doubts import Doubting
from annotation.privacy.hiding import Hiding
from annotation.study.vocabulary import ranker_words
from annotation.training.note_sample import training_sample
from annotation.training.runs import latest_model
from learners.errors import WardrankError
from learners.ranking import Passage, Ranker, load_ranker
from learners.ranking.context import note_passages
from learners.splitting import Span, split_each


@dataclass(frozen=True)
class Scored:
    start: int
    end: int
    text: str
    scores: dict[str, float | None]
    """None, like its rank, for a topic that the ranker has nothing to go by for."""
    ranks: dict[str, int | None]


@dataclass(frozen=True)
class ScoredText:
    text: str
    phrases: list[Scored]

    def pieces(self) -> list[tuple[str, Scored | None]]:
        """The whole text in order, as phrases and what lies between them."""
        pieces: list[tuple[str, Scored | None]] = []
        position = 0
        for phrase in self.phrases:
            pieces += [(self.text[position : phrase.start], None), (phrase.text, phrase)]
            position = phrase.end
        return [*pieces, (self.text[position:], None)]


def current_ranker(session: Session, study: Study) -> Ranker | None:
    model = latest_model(session, study.id, "ranker")
    return load_ranker(model) if model else None


def highlighter(session: Session, study: Study) -> Ranker | None:
    """The trained ranker or, until there is one, a ranker from the topics' words alone.

    That one is no training's model, so no download or snapshot can take it for a trained one.
    """
    trained = current_ranker(session, study)
    if trained and trained.topics == study.topic_keys:
        return trained
    words = ranker_words(session, study)
    return training_sample(session, study).ranker(words) if any(words.values()) else None


def passages_for(
    ranker: Ranker, texts: Sequence[str], doubting: Doubting
) -> list[list[tuple[Span, Passage]]]:
    """Cut stored texts into phrases, and give each as the ranker reads it: as it would leave."""
    language, widely, denials = ranker.language, any(ranker.context), bool(ranker.present)
    return [
        note_passages(doubting.hide(text), language, cut=cut, widely=widely, denials=denials)
        for text, cut in zip(texts, split_each(texts, language), strict=True)
    ]


def score_texts(
    ranker: Ranker | None, texts: Sequence[str], doubting: Doubting
) -> list[ScoredText]:
    """Score each text as it would leave, and keep it as it is. With no ranker, it is unmarked."""
    if ranker is None:
        return [ScoredText(text, []) for text in texts]
    cut = passages_for(ranker, texts, doubting)
    scores = ranker.score([passage for passages in cut for _, passage in passages])
    rows = zip(*(part.tolist() for part in ranker.predictions(scores)), strict=True)
    return [
        ScoredText(
            text,
            [
                Scored(
                    span.start,
                    span.end,
                    text[span.start : span.end],
                    *(dict(zip(ranker.topics, values, strict=True)) for values in next(rows)),
                )
                for span, _ in passages
            ],
        )
        for text, passages in zip(texts, cut, strict=True)
    ]


def score_pasted(
    ranker: Ranker | None, pasted: str, hiding: Hiding, doubting: Doubting, *, leaves: bool = False
) -> ScoredText:
    """Prepare a text as a note would be, and score it. Nothing is stored."""
    if ranker is None:
        raise WardrankError("ranker.none_yet", "There is no trained ranker yet.")
    if len(pasted) > PASTED_CHARACTERS:
        raise WardrankError(
            "paste.too_long",
            "The text is too long: the limit is {limit:,} characters.",
            limit=PASTED_CHARACTERS,
        )
    text = hiding.hide(normalise(plain_text(storable(pasted))))
    return score_texts(ranker, [doubting.hide(text) if leaves else text], doubting)[0]
