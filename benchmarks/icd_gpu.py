"""Training on the GPU against the CPU, on generated counts of the paper's size.

Usage: python -m benchmarks.icd_gpu [--patients N] [--words N]

It needs only torch, NumPy and SciPy. A time covers copying the data to the device, training, and
copying the weights back. With no GPU, it times the CPU alone.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, vstack
from scipy.special import expit

from learners.devices import choose_device
from learners.icd.default.fit import fit_weights
from learners.icd.default.scoring import Design, score_patients
from learners.icd.groups import GROUPS
from learners.icd.recipes import DEFAULT, RECIPES
from learners.icd.tags.networks import apply_network, fit_network

TESTED = 100


def generate(patients: int, words: int, seed: int = 0) -> tuple[Design, NDArray[np.bool_]]:
    """Zipf's counts, with about a tenth of the cells filled. Each group doubles some words."""
    random = np.random.default_rng(seed)
    labels = random.random((patients, len(GROUPS))) < np.linspace(0.1, 0.7, len(GROUPS))
    cues = (random.random((len(GROUPS), words)) < 0.03).astype(float)
    rates = 0.03 * words / (np.arange(words) + 10)
    counts = vstack(
        [
            csr_array(random.poisson(rates * 2 ** (part @ cues)).astype(np.int32))
            for part in np.array_split(labels, 1 + patients // 500)
        ],
        format="csr",
    )

    def pieces(each: int, kinds: int) -> csr_array:
        columns = (kinds * random.random(words * each) ** 2).astype(np.int32)
        rows = np.repeat(np.arange(words, dtype=np.int32), each)
        ones = np.ones(len(rows), dtype=np.float32)
        return csr_array((ones, (rows, columns)), shape=(words, kinds)).sign()

    ngrams = pieces(20, 5 * words)
    users = np.bincount(counts.indices, minlength=words)
    design = Design(
        counts=counts,
        known=eye_array(words, dtype=np.float32, format="csr"),
        ngrams=ngrams,
        stems=pieces(1, words),
        sizes=ngrams.sum(axis=1).astype(np.float32),
        idf=(1 + np.log((1 + patients) / (1 + users))).astype(np.float32),
        affinity=(0.5 * cues.T + random.random(cues.T.shape) ** 8).astype(np.float32),
    )
    return design, labels


def features_for(kind: str, design: Design) -> csr_array:
    """Term weights, or a stand-in of the right width for Doc2Vec or LDA, which train on the CPU."""
    weights = design.counts.astype(np.float32)
    weights.data = (1 + np.log2(weights.data)) * design.idf[weights.indices]
    if kind == "tags":
        return weights
    shape = (weights.shape[1], 500 if kind == "doc2vec" else 100)
    projected = weights @ np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    return csr_array((projected - projected.mean(axis=0)) / projected.std())


def train_and_predict(
    recipe: str, design: Design, labels: NDArray[np.bool_], device: str
) -> tuple[NDArray[np.float64], float, float]:
    """The last TESTED patients' probabilities, and the wall and CPU time to train on the others."""
    kind, _, network = recipe.partition("-")
    features = design.counts if recipe == DEFAULT else features_for(kind, design)
    train, test = features[:-TESTED], features[-TESTED:]
    wall, cpu = time.perf_counter(), time.process_time()
    # Both end by copying to the host, which waits for the GPU.
    if recipe == DEFAULT:
        weights, _ = fit_weights(replace(design, counts=train), labels[:-TESTED], 0, device)
    else:
        parameters = fit_network(network, train, labels[:-TESTED], 0, device)
    times = time.perf_counter() - wall, time.process_time() - cpu
    if recipe == DEFAULT:
        scored = score_patients(replace(design, counts=test), weights)
        return expit([patient.logits for patient in scored]), *times
    return apply_network(network, parameters, test, len(GROUPS)), *times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=6_532)
    parser.add_argument("--words", type=int, default=14_650)
    options = parser.parse_args()
    device = choose_device("auto")
    design, labels = generate(options.patients + TESTED, options.words)
    small = generate(2 * TESTED, 200)
    print(device.note or torch.cuda.get_device_name(), f"CPU threads: {torch.get_num_threads()}.")
    print(f"{options.patients:,} × {options.words:,}, {design.counts[:-TESTED].nnz:,} values")
    for recipe in RECIPES:
        for name in {"cpu", device.name}:
            # The first use of a device loads its libraries, once per process.
            train_and_predict(recipe, *small, name)
        expected, slow, cpu = train_and_predict(recipe, design, labels, "cpu")
        line = f"{recipe:13} CPU {slow:6.2f} s ({cpu:.2f} s CPU time)"
        if device.name == "cuda":
            found, fast, _ = train_and_predict(recipe, design, labels, "cuda")
            line += (
                f"  GPU {fast:6.2f} s  {slow / fast:5.1f} times as fast"
                f"  largest gap in a probability {np.abs(found - expected).max():.4f}"
            )
        print(line, flush=True)


if __name__ == "__main__":
    main()
