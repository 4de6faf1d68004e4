"""The paper's three networks. This module needs only torch, NumPy and SciPy."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor, nn

from learners.icd.default.scoring import Floats
from learners.icd.progress import Progress, silent, tracked
from learners.icd.sparse import Rows

BATCH = 128
EPOCHS = 8

_SIDE = 17


class _LastState(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(_SIDE, hidden, batch_first=True)

    def forward(self, steps: Tensor) -> Tensor:
        states: Tensor = self.lstm(steps)[0]
        return states[:, -1]


def build_network(name: str, width: int, groups: int) -> nn.Sequential:
    """Its outputs are logits."""
    if name == "mlp":
        return nn.Sequential(nn.Linear(width, 75), nn.ReLU(), nn.Linear(75, groups))
    if name == "lstm":
        return nn.Sequential(
            nn.Linear(width, _SIDE**2),
            nn.Unflatten(1, (_SIDE, _SIDE)),
            _LastState(300),
            nn.Linear(300, groups),
        )
    if name == "cnn":
        return nn.Sequential(
            nn.Linear(width, _SIDE**2),
            nn.ReLU(),
            nn.Unflatten(1, (1, _SIDE, _SIDE)),
            nn.Conv2d(1, 19, 3),
            nn.Flatten(),
            nn.Linear(19 * (_SIDE - 2) ** 2, groups),
        )
    raise ValueError(f"No network is called {name}.")


def fit_network(
    name: str,
    features: csr_array,
    labels: NDArray[np.bool_],
    seed: int,
    device: str,
    progress: Progress = silent,
    quiet: bool = False,
) -> dict[str, Floats]:
    """Train, and return the parameters. `quiet` is for term weights: see `_quieten`."""
    network = train_network(name, features, labels, seed, device, progress, quiet)
    return {key: value.cpu().numpy() for key, value in network.state_dict().items()}


def train_network(
    name: str,
    features: csr_array,
    labels: NDArray[np.bool_],
    seed: int,
    device: str,
    progress: Progress = silent,
    quiet: bool = False,
) -> nn.Sequential:
    """It stays on the device. All chance is drawn on the CPU, so that devices agree."""
    generator = torch.Generator().manual_seed(seed)
    network = build_network(name, features.shape[1], labels.shape[1])
    _initialise(network, generator)
    if quiet:
        _quieten(network, labels)
    network.to(device)
    rows, targets = Rows.of(features, device), torch.tensor(labels, device=device).float()
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3, eps=1e-7, fused=True)
    for _ in tracked(range(EPOCHS), "Training", progress):
        order = torch.randperm(len(labels), generator=generator)
        on_device = order.to(device)
        for start in range(0, len(labels), BATCH):
            here, there = order[start : start + BATCH], on_device[start : start + BATCH]
            optimiser.zero_grad()
            logits = network(rows.dense(here.numpy(), there))
            loss = nn.functional.binary_cross_entropy_with_logits(logits, targets[there])
            torch.autograd.backward(loss)
            optimiser.step()
    return network


def apply_network(
    name: str, parameters: dict[str, Floats], features: csr_array, groups: int
) -> NDArray[np.float64]:
    """Probabilities, on the CPU, and in double precision so that none is rounded to 0 or 1."""
    network = build_network(name, features.shape[1], groups).double()
    network.load_state_dict({key: torch.tensor(value) for key, value in parameters.items()})
    probabilities = np.zeros((features.shape[0], groups))
    with torch.no_grad():
        for start in range(0, len(probabilities), BATCH):
            batch = torch.tensor(features[start : start + BATCH].toarray()).double()
            probabilities[start : start + BATCH] = network(batch).sigmoid().numpy()
    return probabilities


@torch.no_grad()
def _initialise(network: nn.Module, generator: torch.Generator) -> None:
    """As Keras does, which the paper used."""
    for name, parameter in network.named_parameters():
        if "weight_hh" in name:
            nn.init.orthogonal_(parameter, generator=generator)
        elif "weight" in name:
            nn.init.xavier_uniform_(parameter, generator=generator)
        else:
            parameter.zero_()
        if "bias_ih" in name:
            forget_gate = parameter.chunk(4)[1]
            forget_gate.fill_(1)
        if "bias_hh" in name:
            # Keras has one bias where torch has two, and two would learn twice as fast.
            parameter.requires_grad_(False)


@torch.no_grad()
def _quieten(network: nn.Module, labels: NDArray[np.bool_]) -> None:
    """Start near each group's frequency, whatever the notes say.

    Term weights are not normalised. Through Keras' first layer they start as noise, which eight
    epochs of a small cohort do not unlearn.
    """
    first, *_, last = network.parameters()
    first.mul_(0.1)
    last.copy_(torch.tensor((labels.sum(axis=0) + 0.5) / (len(labels) + 1)).logit())
