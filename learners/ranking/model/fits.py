"""G for each set of topics that can share one. The letters are those of `rls`."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from learners.ranking.inputs import Answered, Flags, Floats, Integers
from learners.ranking.model import rls


@dataclass(frozen=True, eq=False)
class Fit:
    """A fit for the `topics` that share λ, a kernel and their answers: most often, all of them.

    `present` says which kernel. `places` are the sample's phrases that were asked, in G's order,
    and `w` their weights.
    """

    topics: Integers
    present: bool
    lam: float
    places: Integers
    w: Floats
    G: Floats

    @property
    def cells(self) -> tuple[Integers, ...]:
        """Its part of an array of the sample's phrases × topics."""
        return np.ix_(self.places, self.topics)


def asked_alike(sample: Answered, *traits: Floats | Flags) -> list[tuple[Integers, Integers]]:
    """List each set of topics with the same answers and traits, with the places of its phrases."""
    sets: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for t, (answers, *of_topic) in enumerate(zip(sample.answers.T, *traits, strict=True)):
        sets[answers.tobytes(), *of_topic].append(t)
    return [(np.array(alike), np.flatnonzero(sample.asked[:, alike[0]])) for alike in sets.values()]


def part_of(K: Floats, places: Integers) -> Floats:
    """Take K's rows and columns at these places, which ascend."""
    return K if len(places) == len(K) else K[np.ix_(places, places)]


def fresh_fits(
    K: dict[bool, Floats], sample: Answered, lambdas: Floats, present: Flags
) -> list[Fit]:
    fits = []
    for topics, places in asked_alike(sample, lambdas, present):
        lam, w = float(lambdas[topics[0]]), sample.weights[places, topics[0]]
        reading = bool(present[topics[0]])
        G = rls.invert(part_of(K[reading], places), lam / w)
        fits.append(Fit(topics, reading, lam, places, w, G))
    return fits


def followed_fits(
    fits: list[Fit],
    earlier: Answered,
    sample: Answered,
    X: dict[bool, csr_array],
    lambdas: Floats,
    present: Flags,
) -> list[Fit]:
    """Bring the fits of an earlier sample to one whose rows are X. Overwrites each G."""
    fit_of = {t: fit for fit in fits for t in fit.topics}
    starts: list[Fit] = []
    for topics, _ in asked_alike(sample, lambdas, present):
        fit = fit_of[topics[0]]
        # Topics part ways at the first answer that was asked about only some of them.
        taken = any(start.G is fit.G for start in starts)
        starts.append(replace(fit, topics=topics, G=fit.G.copy() if taken else fit.G))
    return [_followed(fit, earlier.rows[fit.places], sample, X[fit.present]) for fit in starts]


def _followed(fit: Fit, rows: Integers, sample: Answered, X: csr_array) -> Fit:
    asked = np.flatnonzero(sample.asked[:, fit.topics[0]])
    stays = np.isin(rows, sample.rows[asked])
    old, new = sample.places_of(rows[stays]), asked[~np.isin(sample.rows[asked], rows)]
    G, w = fit.G, sample.weights[:, fit.topics[0]]
    if not stays.all():
        G = rls.without_rows(G, np.flatnonzero(~stays))
    noisier = 1 / w[old] - 1 / fit.w[stays]
    if len(reweighed := np.flatnonzero(noisier)):
        G = rls.with_more_noise(G, reweighed, fit.lam * noisier[reweighed])
    if len(new):
        k = rls.gram(X, X[new])
        G = rls.with_rows(G, k[old], k[new] + np.diag(fit.lam / w[new]))
    places = np.concatenate([old, new])
    return replace(fit, places=places, w=w[places], G=G)
