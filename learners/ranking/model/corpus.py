"""Passages cut into words once, so that no later model has to read them again."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, islice, repeat
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from learners.errors import CommandError
from learners.languages import LANGUAGES, Language
from learners.ranking.inputs import AROUND, Flags, Floats, Integers, Passage
from learners.ranking.model.denials import Divided, divide, terms_of, words_of
from learners.ranking.model.known_words import KnownWords
from learners.ranking.model.recipes import Recipe
from learners.ranking.model.vocabulary import Matcher
from learners.text.negation import without_denied
from learners.text.ngrams import numbered

SAMPLE = 4000
PLACES = 100
_NEAR, _WIDE = 4, 1 + 2 * AROUND
_BY_ROW = ("texts", "divided", "wide", "places", "notes", "vectors")
_BLANKS = ("",) * _WIDE
_PASSAGES_AT_ONCE = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """A row per passage. Equal texts are kept once, and a neighbour is most often another row's.

    Attributes:
        texts: Rows × 4: the row of P for the phrase, its heading, and its two neighbours.
        divided: For each row, the row of P for its phrase with the denied words apart. That is
            how the topics that are `present` read it. With no such topic, it is the phrase's own.
        wide: Like `texts`, for its line, and then for the phrases around it.
        places: Where in its note it starts, in steps of 1 / `PLACES`. `PLACES` where unknown.
        notes: A number for each row's note. A row with no note has one of its own.
        note_of: Those numbers, by the note's key, or else by the row.
        P: Texts × words.
        T: Words × terms.
        terms: Each column's term.
        is_stem: For each term, whether it is a word's stem.
        examples: For each topic, its example words, and `example_texts` their rows of P.
        divided_examples: Those rows as `divided` has them.
        matches: Texts × topics: how well each matches them.
        vectors: Rows × the encoder's width, which is 0 where the recipe has no encoder.
    """

    recipe: Recipe
    language: Language
    texts: Integers
    divided: Integers
    wide: Integers
    places: Integers
    notes: Integers
    note_of: dict[str | int, int]
    P: csr_array
    T: csr_array
    words: list[str]
    terms: list[str]
    is_stem: Flags
    examples: tuple[tuple[str, ...], ...]
    example_texts: tuple[list[int], ...]
    divided_examples: tuple[list[int], ...]
    present: Flags
    matches: Floats
    vectors: Floats

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def has_examples(self) -> Flags:
        """For each topic, whether it has words to start from."""
        return np.array([bool(words) for words in self.examples], dtype=bool)

    @property
    def readings(self) -> list[bool]:
        """The values of `present` that its topics have. Each has a kernel of its own."""
        return sorted(set(self.present.tolist()))

    def read_as(self, present: bool) -> "Corpus":
        """Give the corpus whose `texts` and `example_texts` are what such a topic reads."""
        if not present:
            return self
        texts = np.column_stack([self.divided, self.texts[:, 1:]])
        return replace(self, texts=texts, example_texts=self.divided_examples)

    def of_phrases(self, by_text: Floats) -> Floats:
        """Take rows × topics from texts × topics, with each phrase as its topic reads it."""
        whole = by_text.take(self.texts[:, 0], axis=0)
        if not self.present.any():
            return whole
        return np.where(self.present, by_text.take(self.divided, axis=0), whole)

    @cached_property
    def column_of(self) -> dict[str, int]:
        """Each term's column."""
        return dict(zip(self.terms, count()))

    @cached_property
    def sample(self) -> Integers:
        """Up to `SAMPLE` rows, drawn evenly."""
        return np.sort(np.random.default_rng(1).permutation(len(self))[:SAMPLE])

    def of(self, rows: Integers) -> "Corpus":
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def with_texts(self, texts: Integers) -> "Corpus":
        """Add a row for each of these rows of P, as a phrase with no context."""
        return replace(
            self,
            texts=np.vstack([self.texts, np.pad(texts[:, None], ((0, 0), (0, _NEAR - 1)))]),
            divided=np.append(self.divided, texts),
            wide=np.pad(self.wide, ((0, len(texts)), (0, 0))),
            places=np.pad(self.places, (0, len(texts)), constant_values=PLACES),
            notes=np.append(self.notes, self.notes.max(initial=0) + 1 + np.arange(len(texts))),
            vectors=np.pad(self.vectors, ((0, len(texts)), (0, 0))),
        )

    def wording(self, row: int) -> str:
        """Give a phrase's words in their order, without case, numbers or punctuation."""
        text = self.texts[row, 0]
        columns = self.P.indices[self.P.indptr[text] : self.P.indptr[text + 1]]
        return " ".join(filter(str.isalpha, (self.words[column] for column in columns)))

    @cached_property
    def by_wording(self) -> tuple[Integers, Integers]:
        """The rows with equal words side by side, and where each run of them starts and ends."""
        # Sums of random 64-bit numbers tell sets of words apart, in one product.
        marks = np.random.default_rng(0).integers(2**63, size=len(self.words), dtype=np.uint64)
        marks[[not word.isalpha() for word in self.words]] = 0
        ones = np.ones(self.P.nnz, dtype=np.uint64)
        sums = csr_array((ones, self.P.indices, self.P.indptr), self.P.shape) @ marks
        keys = sums[self.texts[:, 0]]
        order = keys.argsort(kind="stable")
        return order, np.append(np.unique(keys[order], return_index=True)[1], len(keys))


def read_corpus(
    passages: Iterable[Passage],
    language: Language,
    recipe: Recipe,
    examples: Sequence[Sequence[str]] = (),
    *,
    present: Sequence[bool] = (),
    widely: bool = True,
    around: bool = True,
    known: KnownWords | None = None,
) -> Corpus:
    """Read passages into a corpus that has no vectors yet.

    `present` says for each topic whether it counts only what is present. By default none does.

    Reading is quicker where no model needs it done `widely`, or needs the phrases `around`, and
    where its words are `known` from earlier reading in the same language, with the same recipe and
    examples.
    """
    if language not in LANGUAGES:
        raise CommandError(
            f"There is no language '{language}'. Choose from: {', '.join(LANGUAGES)}."
        )
    text_of: dict[str | Divided, int] = defaultdict(count(1).__next__, {"": 0})
    note_of: dict[str | int, int] = defaultdict(count().__next__)
    listed = tuple([text_of[word] for word in words] for words in examples)
    texts, places, notes = array("i"), array("i"), array("i")
    divided: list[str | Divided] = []
    widely &= recipe.reads_context
    parts = _NEAR + _WIDE if widely else _NEAR if recipe.reads_context else 1
    parts_of: Callable[[Passage], tuple[Any, ...]]
    parts_of = _all_parts if widely else itemgetter(slice(parts))
    if widely and not around:
        parts, parts_of = _NEAR + 1, attrgetter("text", "heading", "before", "after", "line")
    passages = iter(passages)
    while some := list(islice(passages, _PASSAGES_AT_ONCE)):
        texts.extend(map(text_of.__getitem__, chain.from_iterable(map(parts_of, some))))
        places.extend(map(_place, some) if widely else repeat(PLACES, len(some)))
        keys = [p.note or row for row, p in enumerate(some, len(notes))]
        notes.extend(map(note_of.__getitem__, keys))
        if any(present):
            divided += [divide(passage, language) for passage in some]

    by_row = np.pad(np.array(texts).reshape(-1, parts), ((0, 0), (0, _NEAR + _WIDE - parts)))
    divided_rows, divided_examples = by_row[:, 0].copy(), listed
    if any(present):
        # Last, so that the other topics' texts, words and terms keep their numbers.
        divided_rows[:] = [text_of[text] for text in divided]
        divided_examples = tuple(
            [text_of[divide(Passage(word), language)] for word in words] for words in examples
        )
    P, words = text_words(text_of, recipe)
    T, terms, is_stem, likeness = (known or KnownWords(language, recipe, examples)).describe(words)
    matches: Floats = np.zeros((len(text_of), len(examples)))
    if any(examples):
        standing = [text if isinstance(text, str) else text.standing for text in text_of]
        matcher = Matcher(standing, P, likeness, recipe, language)
        matches = np.column_stack([matcher.match(listed) for listed in examples])
        for t in np.flatnonzero(present):
            # A topic may be a lack, such as "no urine". Those words count although they deny.
            lacks = [w for w in examples[t] if " " in w and without_denied(w, language) != w]
            if lacks:
                wholes = [
                    text_of[text if isinstance(text, str) else text.whole] for text in text_of
                ]
                matches[:, t] = np.maximum(matches[:, t], matcher.match(lacks)[wholes])
    return Corpus(
        recipe=recipe,
        language=language,
        texts=by_row[:, :_NEAR].copy(),
        divided=divided_rows,
        wide=by_row[:, _NEAR:].copy(),
        places=np.array(places),
        notes=np.array(notes),
        note_of=dict(note_of),
        P=P,
        T=T,
        words=words,
        terms=terms,
        is_stem=is_stem,
        examples=tuple(map(tuple, examples)),
        example_texts=listed,
        divided_examples=divided_examples,
        present=np.array(present or [False] * len(examples), dtype=bool),
        matches=matches,
        vectors=np.zeros((len(notes), 0)),
    )


def _all_parts(p: Passage) -> tuple[str, ...]:
    return (p.text, p.heading, p.before, p.after, p.line, *p.around, *_BLANKS)[: _NEAR + _WIDE]


def _place(p: Passage) -> int:
    return PLACES if p.place is None else min(int(p.place * PLACES), PLACES - 1)


def text_words(texts: Iterable[str | Divided], recipe: Recipe) -> tuple[csr_array, list[str]]:
    """Build P, and give each column's word."""
    ends = array("i", [0])

    def counted(text: str | Divided) -> list[str]:
        in_text = words_of(text, recipe)
        ends.append(ends[-1] + len(in_text))
        return in_text

    columns, words = numbered(chain.from_iterable(map(counted, texts)))
    return csr_array((np.ones(len(columns)), columns, ends), (len(ends) - 1, len(words))), words


def word_terms(
    words: Iterable[str], language: Language, recipe: Recipe
) -> tuple[csr_array, dict[str, int]]:
    """Build T, and give each term's column."""
    T, terms = terms_of(list(words), language, recipe)
    return T, dict(zip(terms, range(len(terms)), strict=True))
