"""Training the default recipe: five signals per group, and the regression that weighs them.

With L the patients × words matrix of 1 + ln(count), the signals are

0. ridge regression on L's character n-grams, each scaled by how far it raises the group's rate;
1. ridge regression on L's words times IDF, each scaled by its affinity to the group in the lexicon;
2. the largest log odds ratio among the patient's stems;
3. the largest affinity times IDF among her words;
4. the logarithm of her number of distinct words.

The n-gram features are L·M, with M the words × n-grams matrix. That product is ten times L's size,
so it is applied factor by factor and never formed. The first three signals are learned from the
labels, so the regression sees them from inner folds. Every pair of an inner fold and a group is a
column of the same products, and so is the final model.

This module needs only torch, NumPy and SciPy.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from learners.icd.default.scoring import Design, Weights
from learners.icd.default.solvers import solve_logistic, solve_ridge
from learners.icd.progress import Progress, silent
from learners.icd.sparse import Rows, Sparse

INNER_FOLDS = 5
PENALTY = 1.0
SMOOTHING = 4.0
"""How many patients at the group's overall rate are added to those who have an n-gram or a stem."""
SHARED_DEVIATION = 1.0
OWN_DEVIATION = 0.4


@dataclass(frozen=True)
class _Columns:
    """Patients × (folds · groups). The last fold is the final model, which everyone trains."""

    trains: Tensor
    targets: Tensor
    rates: Tensor


def fit_weights(
    design: Design, labels: NDArray[np.bool_], seed: int, device: str, progress: Progress = silent
) -> tuple[Weights, NDArray[np.float64]]:
    """With each patient's log loss, from the signals of the inner fold that left her out."""
    progress("Training", 0, 4)
    patients, groups = labels.shape
    y = torch.tensor(labels, device=device).float()
    fold = torch.tensor(np.random.default_rng(seed).permutation(patients), device=device)
    fold %= INNER_FOLDS
    columns = _columns(y, fold)
    rows = Rows.of(design.counts, device)
    damped = Sparse.of(rows).map(lambda counts: 1 + counts.log())
    present = damped.map(torch.ones_like)
    distinct, kinds = _distinct_columns(design.ngrams)
    ngrams = Sparse.of(Rows.of(distinct, device))
    kind = torch.tensor(kinds, device=device)
    copies = torch.tensor(np.bincount(kinds), device=device)[:, None].float()
    stems = Sparse.of(Rows.of(design.stems, device))
    idf = torch.tensor(design.idf, device=device)[:, None]
    affinity = torch.tensor(design.affinity, device=device)
    with_group = present.transposed @ (columns.trains * columns.targets)
    with_word = present.transposed @ columns.trains

    def rates_with(pieces: Sparse) -> Tensor:
        found = pieces.transposed @ with_group + SMOOTHING * columns.rates
        return found / (pieces.transposed @ with_word + SMOOTHING)

    progress("Training", 1, 4)
    rise = (rates_with(ngrams) - columns.rates).clamp_(min=0).mul_(copies.sqrt())
    sizes = torch.tensor(design.sizes, device=device)[:, None]
    ngram_weights, by_ngrams, ngram_mean = _ridge(damped, sizes, rise, columns, ngrams)
    ngram_weights = (ngram_weights[:, -groups:] / copies)[kind]
    progress("Training", 2, 4)
    scales = (idf * affinity).repeat(1, INNER_FOLDS + 1)
    word_weights, by_words, word_mean = _ridge(damped, idf.square(), scales, columns)
    progress("Training", 3, 4)
    odds = rates_with(stems).logit(eps=1e-6) - columns.rates.logit(eps=1e-6)
    word_odds = (stems.matrix @ odds).reshape(len(idf), -1, groups)

    everyone = torch.arange(patients, device=device)
    lengths = rows.starts.diff().float().log1p()
    signals = torch.stack(
        [
            by_ngrams.reshape(patients, -1, groups)[everyone, fold],
            by_words.reshape(patients, -1, groups)[everyone, fold],
            _largest(rows, word_odds, fold),
            _largest(rows, (idf * affinity)[:, None], torch.zeros_like(fold)),
            lengths[:, None].expand(patients, groups),
        ],
        dim=2,
    )
    slopes, intercepts = _blend(signals, y, columns.rates[-groups:])
    logits = intercepts + (signals * slopes.T).sum(2)
    losses = (torch.nn.functional.softplus(logits) - y * logits).sum(1)
    intercepts -= slopes[0] * ngram_mean[-groups:] + slopes[1] * word_mean[-groups:]
    found = (
        *(table[:, -groups:] for table in (ngram_weights, word_weights, odds)),
        slopes,
        intercepts,
        torch.stack([lengths.min(), lengths.max()]),
    )
    weights = Weights(*(tensor.contiguous().cpu().numpy() for tensor in found))
    progress("Training", 4, 4)
    return weights, losses.double().cpu().numpy()


def _distinct_columns(matrix: csr_array) -> tuple[csr_array, NDArray[np.intp]]:
    """A 0/1 matrix with one of each kind of column, and every column's kind.

    Most n-grams are in just the same words as another. To ridge regression, m equal columns are
    one that is √m times as long.
    """
    marks = np.random.default_rng(0).integers(2**64, size=matrix.shape[0], dtype=np.uint64)
    digests = matrix.astype(np.uint64).T @ marks
    _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
    # In their old order, a word's n-grams stay near those of its neighbours in memory.
    order = firsts.argsort()
    return matrix[:, firsts[order]], order.argsort()[kinds]


def _columns(labels: Tensor, fold: Tensor) -> _Columns:
    folds = torch.arange(INNER_FOLDS + 1, device=fold.device)
    trains = (fold[:, None] != folds).float().repeat_interleave(labels.shape[1], dim=1)
    targets = labels.repeat(1, len(folds))
    return _Columns(trains, targets, ((trains * targets).sum(0) + 0.5) / (trains.sum(0) + 1))


def _ridge(
    damped: Sparse, sizes: Tensor, scales: Tensor, columns: _Columns, pieces: Sparse | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Regress on D·L·M·S, where M is `pieces` or the identity, and S holds a column's `scales`.

    D divides a patient's row by √(L²·sizes). Returns the weights of D·L·M's columns, every
    patient's score less the training mean, and that mean.
    """

    def to_words(table: Tensor) -> Tensor:
        return table if pieces is None else pieces.matrix @ table

    squares = damped.map(torch.square).matrix
    norms = (squares @ sizes).sqrt()
    shrink = torch.where(norms > 0, 1 / norms, 0.0)
    # The penalty means the same to every group once its rows have about unit length.
    lengths = shrink.square() * (squares @ to_words(scales.square()))
    length = (columns.trains * lengths).sum(0) / columns.trains.sum(0)
    squared = scales.square() / length.clamp(min=1e-12)

    def primal(alpha: Tensor) -> Tensor:
        words = damped.transposed @ (shrink * alpha)
        return (words if pieces is None else pieces.transposed @ words).mul_(squared)

    def score(weights: Tensor) -> Tensor:
        return shrink * (damped.matrix @ to_words(weights))

    alpha = solve_ridge(lambda a: score(primal(a)), columns.targets, columns.trains, PENALTY)
    # In units of the label's deviation, one slope suits rare and frequent groups alike.
    weights = primal(alpha) / (columns.rates * (1 - columns.rates)).sqrt()
    scores = score(weights)
    mean = (columns.trains * scores).sum(0) / columns.trains.sum(0)
    return weights, scores - mean, mean


def _largest(rows: Rows, scores: Tensor, fold: Tensor) -> Tensor:
    """Each patient's best word by her fold's `scores` (words × folds × groups), or else 0."""
    places = rows.columns.long() * scores.shape[1] + fold[rows.row_of_each_value()]
    return torch.nn.functional.embedding_bag(
        places, scores.flatten(0, 1), rows.starts.long(), mode="max", include_last_offset=True
    ).clamp_(min=0)


def _blend(signals: Tensor, labels: Tensor, rates: Tensor) -> tuple[Tensor, Tensor]:
    """The slopes and intercepts that turn held-out signals into calibrated probabilities."""
    means = signals.mean(0)
    deviations = (signals - means).square().mean((0, 1)).sqrt()
    # Standardising a signal that never varies would only blow up its rounding errors.
    scales = torch.where(deviations > 1e-4, 1 / deviations, 0.0)
    prior = rates.logit()
    constants = torch.stack([torch.ones_like(prior), prior], dim=1)
    features = torch.cat([constants.expand(len(labels), -1, -1), (signals - means) * scales], dim=2)
    weights = solve_logistic(features, labels, prior, SHARED_DEVIATION, OWN_DEVIATION).float()
    slopes = weights[:, 2:] * scales
    return slopes.T, prior + (weights[:, :2] * constants).sum(1) - (slopes * means).sum(1)
