"""A trained ranker."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from learners.errors import WardrankError
from learners.languages import Language
from learners.messages import Message
from learners.ranking.inputs import Floats, Integers, Passage
from learners.ranking.model import features
from learners.ranking.model.corpus import read_corpus, word_terms
from learners.ranking.model.encoder import load_encoder
from learners.ranking.model.features import Context, Weights
from learners.ranking.model.known_words import KnownWords
from learners.ranking.model.recipes import RECIPES, stem_terms
from learners.ranking.model.thresholds import apply_thresholds

Basis = Literal["answers", "words", "nothing"]
"""What a topic's predictions rest on. With nothing, it has none."""
_PHRASES_LOOKED_AT = 2000


def basis_caution(topic: str, basis: Basis) -> Message | None:
    """Say what a reader of a topic's ranks must know, unless they rest on answers."""
    if basis == "words":
        return Message(
            "ranker.words_alone",
            "The ranks for {topic} rest on its words alone, and on no nurse's answers.",
            topic=topic,
        )
    if basis == "nothing":
        return Message(
            "ranker.untrained",
            "The ranker has no words and no answers for {topic}, so it predicts nothing for it.",
            topic=topic,
        )
    return None


def _masked(values: NDArray[Any], scores: Floats) -> NDArray[Any]:
    return np.ma.MaskedArray(values, np.isnan(scores))  # type: ignore[no-untyped-call]


@dataclass(frozen=True, eq=False)
class Ranker:
    """One linear model per topic. The letters are those of `features`.

    Attributes:
        words: Those of the answered passages and of the first model, sorted. They are patient
            text, so `repr` leaves them out.
        phrases: How many had been answered at its last full search.
        counts: How often each word stood in the `counted` phrases from which the IDF was taken.
        examples: Each topic's words to start from, and `matched` the weight of a match with them.
        context: The weights that the answers gave the wider context. `placed` are the bells'.
        coefficients: C.
        encoded: The weights of the encoder's vectors, with a column per topic.
        probe: By which the `encoder` is recognised. Empty, like `encoded`, where there is none.
        thresholds: Topics × 3, ascending. Infinite where no score leads to the ranks beyond.
        vocabulary_alone: The topics that rest on their words, with no answer yet.
        in_context: Whether it learned from headings or neighbours, and so expects them.
        let_go: The doubtful words that were in view when it learned. None if any may have been.
        untrained: The topics with neither words nor answers. Their scores are NaN.
        present: The topics that count only what is present. The others count every mention.
        usual_unknown: The share of words that it does not know in text like its own, if known.
    """

    topics: tuple[str, ...]
    language: Language
    recipe: str
    encoder: str | None
    vocabulary_alone: tuple[str, ...]
    in_context: bool
    phrases: int
    counted: int
    context: Context
    examples: tuple[tuple[str, ...], ...] = field(repr=False)
    words: tuple[str, ...] = field(repr=False)
    counts: Integers = field(repr=False)
    coefficients: Floats = field(repr=False)
    encoded: Floats = field(repr=False)
    placed: Floats = field(repr=False)
    matched: Floats
    probe: Floats = field(repr=False)
    intercepts: Floats
    lambdas: Floats
    thresholds: Floats
    let_go: tuple[str, ...] | None = field(default=None, repr=False)
    untrained: tuple[str, ...] = ()
    usual_unknown: float | None = None
    present: tuple[str, ...] = ()

    @property
    def basis(self) -> dict[str, Basis]:
        """What each topic rests on. Whatever shows or writes its ranks shows this with them."""
        found: dict[str, Basis] = dict.fromkeys(self.topics, "answers")
        found.update(dict.fromkeys(self.vocabulary_alone, "words"))
        found.update(dict.fromkeys(self.untrained, "nothing"))
        return found

    @property
    def cautions(self) -> list[Message]:
        """A sentence for each topic that does not rest on answers."""
        return [caution for pair in self.basis.items() if (caution := basis_caution(*pair))]

    def only(self, topics: Sequence[str]) -> "Ranker":
        """Make the same model for some of its topics, in this order."""
        at = [self.topics.index(topic) for topic in topics]
        by_topic = ("coefficients", "encoded", "placed", "matched", "intercepts", "lambdas")
        return replace(
            self,
            topics=tuple(topics),
            vocabulary_alone=tuple(topic for topic in self.vocabulary_alone if topic in topics),
            untrained=tuple(topic for topic in self.untrained if topic in topics),
            present=tuple(topic for topic in topics if topic in self.present),
            examples=tuple(self.examples[t] for t in at),
            thresholds=self.thresholds[at],
            **{name: getattr(self, name)[..., at] for name in by_topic},
        )

    def count_known(self, phrases: Sequence[str]) -> Counter[bool]:
        """Count the words of an even sample of these phrases, by whether the model knows them."""
        known, some = self._counted_words, phrases[:: 1 + len(phrases) // _PHRASES_LOOKED_AT]
        words = (word for phrase in some for word in RECIPES[self.recipe].words(phrase))
        return Counter(word in known for word in words if word.isalpha())

    def score(self, passages: Sequence[Passage]) -> Floats:
        """Score phrases × topics. The encoder must be on this machine: none is downloaded."""
        return self.scorer()(passages)

    def scorer(self) -> Callable[[Sequence[Passage]], Floats]:
        """Make a `score` for batch after batch in one thread, which is quicker with known words."""
        return partial(self._score, KnownWords(self.language, RECIPES[self.recipe], self.examples))

    def _score(self, known: KnownWords, passages: Sequence[Passage]) -> Floats:
        recipe, widely = RECIPES[self.recipe], any(self.context)
        corpus = read_corpus(
            passages,
            self.language,
            recipe,
            self.examples,
            present=[topic in self.present for topic in self.topics],
            widely=widely,
            around=bool(self.context.around),
            known=known,
        )
        if self.encoder is not None:
            encoder = load_encoder(self.encoder)
            if not encoder.matches(self.probe):
                raise WardrankError(
                    "encoder.another",
                    "'{name}' is not the encoder that the model was trained with.",
                    name=self.encoder,
                )
            corpus = replace(corpus, vectors=encoder.encode([p.text for p in passages]))
        terms, holding, by_term = self._terms
        weights = Weights(
            self.coefficients, self.encoded, self.placed, self.matched, self.intercepts
        )
        scores = features.score_elsewhere(corpus, terms, holding, self.counted, by_term, weights)
        scores[:, np.isin(self.topics, self.untrained)] = np.nan
        return scores

    def rank(self, scores: Floats) -> Integers:
        """Turn scores of phrases × topics into ranks from 0 to 3, masked for a NaN."""
        ranks = apply_thresholds(scores, self.thresholds)
        return _masked(ranks, scores) if self.untrained else ranks

    def predictions(self, scores: Floats) -> tuple[Floats, Integers]:
        """Give the scores and their ranks, whose `tolist` has None for an untrained topic."""
        return _masked(scores, scores), self.rank(scores)

    @cached_property
    def _counted_words(self) -> frozenset[str]:
        return frozenset(compress(self.words, self.counts))

    @cached_property
    def _terms(self) -> tuple[dict[str, int], Floats, Floats]:
        """Each term's column, count and weights."""
        recipe = RECIPES[self.recipe]
        T, column_of = word_terms(self.words, self.language, recipe)
        holding = features.term_counts(T, self.counts)
        D = features.idf(recipe, holding, self.counted)
        return (
            column_of,
            holding,
            features.term_weights(T, D, stem_terms(column_of), self.coefficients),
        )
