"""Weighted regularised least squares, and the Gaussian process that has it as its mean.

X holds a row per labelled phrase, K = XXᵀ is their kernel, Y holds a column of targets per topic,
and the diagonal W holds the weights w. For a given λ:

    G = (K + λW⁻¹)⁻¹        A = GY        a new row x scores x · XᵀA

    the score of phrase i when it is left out of training is  Yᵢ − Aᵢ / Gᵢᵢ

With the eigendecomposition W^½ K W^½ = Q diag(e) Qᵀ and U = W^½ Q,

    G = U diag(1 / (e + λ)) Uᵀ

so one decomposition serves every λ and topic, each at the cost of a matrix-vector product.

Read as a Gaussian process with noise λ/w, the scores of new rows Z have the covariance

    C = ZZᵀ − ZXᵀ G XZᵀ = ZZᵀ − VᵀV,    where LLᵀ = K + λW⁻¹ and V = L⁻¹XZᵀ

and σ² is its diagonal. Labelling row j of Z at weight 1 turns C into C − CⱼCⱼᵀ / (Cⱼⱼ + λ),
whatever the label turns out to be.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import lsqr

from learners.ranking.passages import Floats, Integers

# Decomposing K takes time in n³ and memory in n². Past this many phrases, a sample stands in.
DENSE_LIMIT = 4000


def dense_sample(n: int) -> Integers:
    """The rows that dense algebra works on: all n, or the same uniform sample on every call."""
    return np.sort(np.random.default_rng(0).permutation(n)[:DENSE_LIMIT])


@dataclass(frozen=True, eq=False)
class Spectrum:
    e: Floats
    U: Floats


def decompose(X: csr_array, w: Floats) -> Spectrum:
    root = diags_array(np.sqrt(w))
    weighted = root @ X
    e, Q = eigh((weighted @ weighted.T).toarray(order="F"), overwrite_a=True, driver="evd")
    return Spectrum(e, root @ Q)


def dual_weights(spectrum: Spectrum, Y: Floats, lambdas: Floats) -> Floats:
    """A, with column t of Y solved at `lambdas[t]`."""
    e, U = spectrum.e, spectrum.U
    A: Floats = U @ (U.T @ Y / (e[:, None] + lambdas))
    return A


def leave_one_out(spectrum: Spectrum, y: Floats, lambdas: Floats) -> Floats:
    """Each phrase's score from a model trained on the others: phrases × λ."""
    e, U = spectrum.e, spectrum.U
    A = dual_weights(spectrum, y[:, None], lambdas)
    G_ii = np.square(U) @ (1 / (e[:, None] + lambdas))
    held_out: Floats = y[:, None] - A / G_ii
    return held_out


def solve_iteratively(X: csr_array, w: Floats, Y: Floats, lambdas: Floats) -> Floats:
    """XᵀA without forming K, with column t of Y solved at `lambdas[t]`."""
    root = diags_array(np.sqrt(w))
    weighted = root @ X
    return np.column_stack(
        [
            lsqr(weighted, root @ y, damp=np.sqrt(lam), atol=1e-12, btol=1e-12, iter_lim=10_000)[0]
            for y, lam in zip(Y.T, lambdas, strict=True)
        ]
    )


def covariance(X: csr_array, w: Floats, Z: csr_array, lam: float) -> Floats:
    """C, given the labelled rows X."""
    noisy = (X @ X.T).toarray(order="F")
    noisy[np.diag_indices_from(noisy)] += lam / w
    L = cholesky(noisy, lower=True, overwrite_a=True)
    V = solve_triangular(L, (X @ Z.T).toarray(order="F"), lower=True, overwrite_b=True)
    C: Floats = (Z @ Z.T).toarray() - V.T @ V
    return C


def after_labelling(C: Floats, j: int, lam: float) -> Floats:
    """C, once row j is labelled too."""
    return C - np.outer(C[j], C[j] / (C[j, j] + lam))


def rough_variance(X: csr_array, w: Floats, Z: csr_array, lambdas: Floats) -> Floats:
    """σ² as if no two terms ever shared a phrase, in one sparse product: rows of Z × λ.

    The exact σ² of a row z is also λ z(XᵀWX + λI)⁻¹zᵀ. This keeps only the diagonal of XᵀWX.
    """
    evidence = X.power(2).T @ w
    variance: Floats = Z.power(2) @ (lambdas / (evidence[:, None] + lambdas))
    return variance
