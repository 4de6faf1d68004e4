"""Many small problems solved side by side, so that a GPU has them all at once."""

from collections.abc import Callable

import torch
from torch import Tensor

_TOLERANCE = 1e-2
_MOST_STEPS = 100
_NEWTON_STEPS = 50


def solve_ridge(
    kernel: Callable[[Tensor], Tensor], targets: Tensor, trains: Tensor, penalty: float
) -> Tensor:
    """The dual weights of one ridge regression with an intercept per column.

    `trains` is 1 for the rows that train a column, and `kernel` multiplies each column by its own
    K. With P zeroing the other rows and centring these, conjugate gradients solve
    (PKP + λI)α = Py. K itself, patients by patients, is never formed.
    """
    sizes = trains.sum(0)

    def centred(columns: Tensor) -> Tensor:
        return trains * (columns - (trains * columns).sum(0) / sizes)

    residual = centred(targets)
    direction, alpha = residual, torch.zeros_like(residual)
    error = residual.square().sum(0)
    enough = error * _TOLERANCE**2
    for _ in range(_MOST_STEPS):
        unsolved = error > enough
        if not unsolved.any():
            break
        image = centred(kernel(direction)) + penalty * direction
        step = torch.where(unsolved, error / (direction * image).sum(0), 0.0)
        alpha = alpha + step * direction
        residual = residual - step * image
        before, error = error, residual.square().sum(0)
        direction = residual + torch.where(unsolved, error / before, 0.0) * direction
    return centred(alpha)


def solve_logistic(
    features: Tensor, labels: Tensor, offsets: Tensor, shared: float, own: float
) -> Tensor:
    """Logistic regressions, one per group, that borrow from each other. Returns groups × features.

    `features` is patients × groups × features. A group's weights are a part that all groups share
    plus one of its own, with normal priors of the standard deviations `shared` and `own`. So a
    rare group gets the common weights, and a frequent one can depart from them.
    """
    x, y = features.double(), labels.double()
    groups, width = x.shape[1:]
    identity = torch.eye(groups, dtype=x.dtype, device=x.device)
    # The inverse of own² I + shared² 11ᵀ, by Sherman and Morrison.
    between = (identity - shared**2 / (own**2 + groups * shared**2)) / own**2
    precision = torch.kron(between, torch.eye(width, dtype=x.dtype, device=x.device))

    def logits(weights: Tensor) -> Tensor:
        return offsets + (x * weights.view(groups, width)).sum(2)

    def loss(weights: Tensor) -> Tensor:
        z = logits(weights)
        return (torch.nn.functional.softplus(z) - y * z).sum() + weights @ precision @ weights / 2

    weights = x.new_zeros(groups * width)
    for _ in range(_NEWTON_STEPS):
        p = logits(weights).sigmoid()
        gradient = (x * (p - y)[..., None]).sum(0).flatten() + precision @ weights
        blocks = torch.einsum("ngi,ngj->gij", x * (p * (1 - p))[..., None], x)
        curvature = torch.einsum("gh,gij->gihj", identity, blocks).reshape(precision.shape)
        step = torch.linalg.solve(curvature + precision, gradient)
        # A full step overshoots where a rare group starts far from its answer.
        before = loss(weights)
        while step.abs().max() > 1e-6 and loss(weights - step) > before:
            step = step / 2
        weights = weights - step
        if step.abs().max() <= 1e-6:
            break
    return weights.view(groups, width)
