"""Words to offer a lead for a topic of her own, from the study's training phrases.

Each phrase gets a chance of being about the topic: from its answers where it has some, or else from
how it and its context match her words. Words and collocations are offered by how strongly they go
with that chance, in Student's t (Manning and Schütze 1999, section 5.3.1).
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from nltk.collocations import BigramCollocationFinder
from nltk.metrics import BigramAssocMeasures
from scipy.sparse import csr_array

from learners.languages import Language
from learners.ranking.inputs import Floats, Passage
from learners.ranking.model.corpus import text_words
from learners.ranking.model.recipes import DEFAULT_RECIPE, RECIPES
from learners.ranking.model.vocabulary import SURE, Likeness, Matcher
from learners.splitting.characters import MASK
from learners.text.placeholders import without_placeholders
from learners.text.stems import stems, stop_words, tokens

# The chance that a full match gives, in the phrase, its heading, each neighbour and its line.
_CHANCES = np.array([0.7, 0.8, 0.35, 0.35, 0.4])
# What remains of it where the phrase holds a word that she left.
_AFTER_LEAVING = 0.5
# An answered phrase counts as this many others.
_ANSWERED = 10
_FEWEST_PHRASES, _FEWEST_PAIRS = 2, 3
# The likelihood ratio of a collocation, at p = 0.001.
_COLLOCATION = 10.83
# Of a candidate's phrases, this share must be ones that her words do not match yet.
_LEAST_NEW = 0.1
# A word is a long shot if its phrases' mean chance is under this share of the best phrase's.
_LONG_SHOT = 0.3
# A topic's name alone may point to nothing better, so long shots come until she has left these.
_TRIES = 3

Stems = tuple[str, ...]


@dataclass(frozen=True)
class WordOffer:
    """`count` of the phrases hold it in some inflection. `phrase`, at `row`, holds it as it is."""

    word: str
    count: int
    phrase: str
    row: int


class WordOffers:
    """Make one for a sample of the training phrases, never test ones. It serves every topic."""

    def __init__(self, passages: Sequence[Passage], language: Language) -> None:
        self._language, self._phrases = language, [passage.text for passage in passages]
        text_of = {"": 0}
        parts = (t for p in passages for t in (p.text, p.heading, p.before, p.after, p.line))
        texts = [text_of.setdefault(text, len(text_of)) for text in parts]
        self._texts = np.array(texts, dtype=int).reshape(-1, len(_CHANCES))
        recipe = RECIPES[DEFAULT_RECIPE]
        P, words = text_words(text_of, recipe)
        self._matcher = Matcher(list(text_of), P, Likeness(words, language), recipe, language)

        found = _candidates(self._phrases, language)
        self._number_of = {key: i for i, key in enumerate(found)}
        self._forms = list(found.values())
        rows = [row for forms in self._forms for row in forms]
        ends = np.cumsum([0, *map(len, self._forms)])
        self._H = csr_array((np.ones(len(rows)), rows, ends), (len(found), len(passages)))

    def offer(
        self,
        words: Collection[str],
        left: Collection[str] = (),
        ticked: Mapping[int, float] | None = None,
        count: int = 10,
    ) -> list[WordOffer]:
        """Offer words, the best first. There are none until her words or a tick point to a phrase.

        `words` are hers so far, and `left` the offers that she did not take. `ticked` holds, by
        row, the share of answers that ticked the topic, for the phrases that were asked about it.
        """
        H, rows = self._H, list(ticked or {})
        matches = np.minimum(self._matcher.match(words) / SURE, 1)[self._texts]
        unmatched = 1 - matches[:, 0]
        chance = 1 - (1 - _CHANCES * matches).prod(axis=1)
        chance *= 1 - (1 - _AFTER_LEAVING) * unmatched * (H[self._numbers(left)].sum(axis=0) > 0)
        w = np.ones(len(chance))
        chance[rows], w[rows] = list((ticked or {}).values()), _ANSWERED
        if not chance.any():
            return []

        t = BigramAssocMeasures.student_t(H @ (w * chance), (H @ w, w @ chance), w.sum())
        new, likely = (H @ each / np.diff(H.indptr) for each in (unmatched, chance))
        tells = (likely >= _LONG_SHOT * chance.max()) | (len(left) < _TRIES)
        worth = np.where(tells & (new >= _LEAST_NEW), t * np.sqrt(new), 0)
        worth[self._numbers([*words, *left])] = 0
        best = np.argsort(-worth, kind="stable")[:count]
        return [self._shown(i, chance) for i in best if worth[i] > 0]

    def _numbers(self, words: Collection[str]) -> list[int]:
        keys = (tuple(stems(word, self._language)) for word in words)
        return [self._number_of[key] for key in keys if key in self._number_of]

    def _shown(self, candidate: int, chance: Floats) -> WordOffer:
        """In its commonest form, and in a typical phrase, which the likeliest one would not be."""
        forms = self._forms[candidate]
        ((word, _),) = Counter(forms.values()).most_common(1)
        rows = sorted((row for row in forms if forms[row] == word), key=chance.__getitem__)
        row = rows[len(rows) // 2]
        return WordOffer(word, len(forms), self._phrases[row], row)


def _candidates(phrases: Sequence[str], language: Language) -> dict[Stems, dict[int, str]]:
    """Words and collocations by their stems, each with its form in the rows that hold it."""
    dropped = stop_words(language)
    found: dict[Stems, dict[int, str]] = defaultdict(dict)
    runs = []
    for row, phrase in enumerate(phrases):
        for run in _runs(phrase, language, dropped):
            runs.append([stem for _, stem in run])
            for word, stem in run:
                found[stem,].setdefault(row, word)
            for (first, one), (second, other) in pairwise(run):
                found[one, other].setdefault(row, f"{first} {second}")
    finder = BigramCollocationFinder.from_documents(runs)
    finder.apply_freq_filter(_FEWEST_PAIRS)
    pairs = set(finder.above_score(BigramAssocMeasures.likelihood_ratio, _COLLOCATION))
    return {
        key: forms
        for key, forms in found.items()
        if len(forms) >= _FEWEST_PHRASES and (len(key) == 1 or key in pairs)
    }


def _runs(
    phrase: str, language: Language, dropped: Collection[str]
) -> Iterator[list[tuple[str, str]]]:
    """Telling words that stand side by side, with their stems."""
    for piece in without_placeholders(phrase, MASK).split(MASK):
        pairs = zip(tokens(piece), stems(piece, language), strict=True)
        for tells, run in groupby(
            pairs,
            lambda pair: len(pair[0]) > 1 and pair[0][0].isalpha() and pair[0] not in dropped,
        ):
            if tells:
                yield list(run)
