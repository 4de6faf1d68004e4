"""Training on labelled phrases, all at once."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from learners.errors import CommandError, WardrankError
from learners.languages import Language
from learners.messages import Message
from learners.ranking.inputs import Answered, Labelled, Passage
from learners.ranking.model.corpus import Corpus, read_corpus
from learners.ranking.model.encoder import Encoder, named_encoder
from learners.ranking.model.learner import Learner
from learners.ranking.model.ranker import Ranker
from learners.ranking.model.recipes import DEFAULT_RECIPE, find_recipe

Examples = Mapping[str, Sequence[str]]
"""Example words by topic."""


def train_ranker(
    labelled: Labelled,
    language: Language,
    recipe: str = DEFAULT_RECIPE,
    *,
    examples: Examples | None = None,
    encoder: str | None = None,
    present: Collection[str] = (),
) -> Ranker:
    """Train a ranker on answers, example words or both. Raises WardrankError with neither.

    The topics in `present` count only what is present, and the others every mention.
    """
    answered = labelled.answered()
    has_examples = any((examples or {}).get(topic) for topic in labelled.topics)
    if not has_examples and (reason := why_nothing_to_learn(answered)):
        raise WardrankError(reason)
    learner = new_learner(
        labelled, language, recipe, examples=examples, encoder=encoder, present=present
    )
    learner.learn(answered)
    return learner.ranker()


def ranker_from_words(
    examples: Examples,
    language: Language,
    unlabelled: Sequence[Passage] = (),
    present: Collection[str] = (),
) -> Ranker:
    """Train a ranker with no answers. `unlabelled` must hold no phrase of a test patient."""
    none = np.zeros((len(unlabelled), len(examples)), dtype=int)
    labelled = Labelled(unlabelled, tuple(examples), none, none)
    return train_ranker(labelled, language, examples=examples, present=present)


def new_learner(
    labelled: Labelled,
    language: Language,
    recipe: str = DEFAULT_RECIPE,
    *,
    examples: Examples | None = None,
    encoder: str | None = None,
    present: Collection[str] = (),
) -> Learner:
    """Make a learner that has read the passages but no answer. It may download an encoder."""
    found = find_recipe(recipe)
    if encoder and not found.encoding:
        raise CommandError(f"The {recipe} recipe has no encoder. Use the encoder recipe.")
    if unknown := [topic for topic in present if topic not in labelled.topics]:
        raise CommandError(
            f"There is no topic '{unknown[0]}' to count only where it is present. "
            f"The topics are: {', '.join(labelled.topics)}."
        )
    words = [(examples or {}).get(topic, ()) for topic in labelled.topics]
    kinds = [topic in present for topic in labelled.topics]
    corpus = read_corpus(labelled.passages, language, found, words, present=kinds)
    model = named_encoder(encoder) if found.encoding else None
    return Learner(with_vectors(corpus, labelled.passages, model), tuple(labelled.topics), model)


def with_vectors(corpus: Corpus, passages: Sequence[Passage], encoder: Encoder | None) -> Corpus:
    if encoder is None:
        return corpus
    return replace(corpus, vectors=encoder.encode([passage.text for passage in passages]))


def why_nothing_to_learn(answered: Answered) -> Message | None:
    if len(answered) == 0:
        return Message(
            "ranker.no_labels", "There is nothing to learn from: no phrase has been labelled."
        )
    if not answered.varies.any():
        return Message(
            "ranker.one_rank",
            "There is nothing to learn from: in each topic, every phrase has the same rank. "
            "The ranker needs phrases that were ticked and phrases that were not.",
        )
    return None
