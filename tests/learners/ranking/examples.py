"""Invented phrases, and a kernel and τ_b that share no algebra with the ranker's."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.stats import kendalltau
from sklearn.feature_extraction import DictVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import cosine_similarity

from learners.ranking import Labelled, Passage
from learners.ranking.model.training import new_learner
from learners.text.stems import stems

TOPICS = ("breathing", "circulation", "pain")
CUES = ("cough", "pulse", "ache")
WORDS = (*CUES, "slept", "ate", "night", "mild", "no", "family", "wound", "calm", ",")


def phrases(n, seed, words=WORDS):
    rng = np.random.default_rng(seed)
    return [Passage(" ".join(rng.choice(words, rng.integers(1, 7)))) for _ in range(n)]


def study(n, seed=0):
    """One to three nurses per phrase, who mostly tick a topic when its cue word is there."""
    rng = np.random.default_rng([seed, 1])
    passages = phrases(n, seed)
    answers = rng.choice([1, 2, 3, 3], n)
    cued = np.array([[cue in p.text.split() for cue in CUES] for p in passages])
    ticks = rng.binomial(answers[:, None], np.where(cued, 0.8, 0.05))
    return Labelled(passages, TOPICS, ticks, answers)


def in_notes(labelled, size=4):
    """The same phrases, so many to a note, with headings and neighbours."""
    texts = [p.text for p in labelled.passages]
    passages = [
        Passage(text, ("", "Night", "Cough")[i % 3], texts[i - 1], f"calm {i}", f"n{i // size}")
        for i, text in enumerate(texts)
    ]
    return replace(labelled, passages=passages)


def taught(labelled, n=None, recipe="default", **options):
    """A learner that has read every phrase, and learned from the first n."""
    learner = new_learner(labelled, "en", recipe, **options)
    learner.learn(labelled.answered(None if n is None else np.arange(n)))
    return learner


def dense_kernel(learner):
    """Between all rows of the learner's corpus."""
    X = learner.features(np.arange(len(learner.corpus)))[False].toarray()
    return X @ X.T


def complete(texts, ticks, topics=TOPICS):
    return Labelled([Passage(t) for t in texts], topics, np.array(ticks), np.full(len(texts), 3))


def kernel(left, right):
    counts = [Counter(stems(p.text, "en")) for p in [*left, *right]]
    rows = DictVectorizer(sparse=False).fit_transform(counts)
    return cosine_similarity(rows[: len(left)], rows[len(left) :])


def kernel_ridge(K, y, w, lam):
    return KernelRidge(alpha=lam, kernel="precomputed").fit(K, y, sample_weight=w)


def refit_without_each(K, y, w, lam):
    scores = []
    for i in range(len(y)):
        rest = np.delete(np.arange(len(y)), i)
        alpha = np.linalg.solve(K[np.ix_(rest, rest)] + np.diag(lam / w[rest]), y[rest])
        scores.append(K[i, rest] @ alpha)
    return np.array(scores)


def tau_per_answer(targets, ranks, answers):
    return kendalltau(np.repeat(targets, answers), np.repeat(ranks, answers)).statistic
