"""The `doc2vec` features: distributed-memory paragraph vectors (Le and Mikolov 2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from learners.icd.default.scoring import Floats
from learners.icd.progress import Progress

WIDTH = 500
EPOCHS = 25

# gensim silently ignores whatever follows a text's first 10,000 words.
_LONGEST = 10_000


@dataclass(frozen=True)
class ParagraphVectors:
    """All that inference needs of a trained Doc2Vec, by term."""

    counts: NDArray[np.int64]
    inputs: Floats
    outputs: Floats

    def transform(self, documents: Sequence[list[int]]) -> csr_array:
        """gensim's `infer_vector`, except that every patient starts from the same random state.

        gensim starts from a hash that differs in each process, and samples from a stream that
        depends on who came before.
        """
        from gensim.models.doc2vec_inner import train_document_dm

        model, names = _untrained(self.counts, seed=0)
        places = [model.wv.key_to_index[name] for name in names]
        model.wv.vectors[places], model.syn1neg[places] = self.inputs, self.outputs
        start = (np.random.default_rng(0).random(WIDTH, dtype=np.float32) - 0.5) / WIDTH
        vectors = np.tile(start, (len(documents), 1))
        # Left to make these scratch arrays itself, gensim frees them before it uses them.
        work, hidden = np.zeros((2, WIDTH), dtype=np.float32)
        unlocked = np.ones(1, dtype=np.float32)
        for row, document in enumerate(documents):
            model.random.seed(0)
            pieces = _pieces(document, names)
            for rate in np.linspace(model.alpha, model.min_alpha, EPOCHS):
                for piece in pieces:
                    train_document_dm(
                        model,
                        piece,
                        [0],
                        rate,
                        work,
                        hidden,
                        learn_words=False,
                        learn_hidden=False,
                        doctag_vectors=vectors[row : row + 1],
                        doctags_lockf=unlocked,
                    )
        return csr_array(vectors)


def fit_paragraph_vectors(
    documents: Sequence[list[int]], terms: int, seed: int, progress: Progress
) -> ParagraphVectors:
    from gensim.models.doc2vec import TaggedDocument

    counts = np.zeros(terms, dtype=np.int64)
    for document in documents:
        np.add.at(counts, document, 1)
    model, names = _untrained(counts, seed, len(documents))
    tagged = [
        TaggedDocument(piece, [row])
        for row, document in enumerate(documents)
        for piece in _pieces(document, names)
    ]
    # One epoch at a time, for the progress bar. The rate falls just as it would in one call.
    rates = np.linspace(model.alpha, model.min_alpha, EPOCHS + 1)
    for epoch in range(EPOCHS):
        progress("Doc2Vec", epoch, EPOCHS)
        model.train(
            tagged,
            total_examples=len(tagged),
            epochs=1,
            start_alpha=rates[epoch],
            end_alpha=rates[epoch + 1],
        )
    progress("Doc2Vec", EPOCHS, EPOCHS)
    places = [model.wv.key_to_index[name] for name in names]
    return ParagraphVectors(counts, model.wv.vectors[places], model.syn1neg[places])


def _untrained(counts: NDArray[np.int64], seed: int, documents: int = 1) -> tuple[Any, list[str]]:
    from gensim.models import Doc2Vec

    # With a second worker, the threads' timing would change the result.
    model = Doc2Vec(dm=1, vector_size=WIDTH, min_count=1, workers=1, seed=seed)
    names = [str(term) for term in range(len(counts))]
    model.dv.index_to_key = list(range(documents))
    model.build_vocab_from_freq(dict(zip(names, counts.tolist(), strict=True)))
    return model, names


def _pieces(document: list[int], names: list[str]) -> list[list[str]]:
    words = [names[term] for term in document]
    return [words[start : start + _LONGEST] for start in range(0, len(words), _LONGEST)]
