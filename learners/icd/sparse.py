"""Sparse matrices that stay on a device."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor


@dataclass(frozen=True)
class Rows:
    """A CSR matrix's arrays. `bounds` is on the host too, so that slicing never waits for a GPU."""

    bounds: NDArray[np.int64]
    starts: Tensor
    columns: Tensor
    values: Tensor
    width: int

    @classmethod
    def of(cls, matrix: csr_array, device: str) -> "Rows":
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return cls(
            bounds=matrix.indptr.astype(np.int64),
            starts=torch.tensor(matrix.indptr, device=device).long(),
            columns=torch.tensor(matrix.indices, device=device).int(),
            values=torch.tensor(matrix.data, device=device).float(),
            width=matrix.shape[1],
        )

    def row_of_each_value(self) -> Tensor:
        return torch.repeat_interleave(self.starts.diff(), output_size=len(self.values))

    def dense(self, rows: NDArray[np.int64], on_device: Tensor) -> Tensor:
        """A batch of rows, whose numbers are given both on the host and on the device."""
        size = int((self.bounds[rows + 1] - self.bounds[rows]).sum())
        starts = self.starts[on_device]
        lengths = self.starts[on_device + 1] - starts
        row = torch.repeat_interleave(lengths, output_size=size)
        shifts = starts - (lengths.cumsum(0) - lengths)
        places = torch.arange(size, device=row.device) + shifts[row]
        batch = self.values.new_zeros(len(rows), self.width)
        batch[row, self.columns[places].long()] = self.values[places]
        return batch


@dataclass(frozen=True)
class Sparse:
    """A matrix beside its transpose: on either device, only CSR times dense is fast."""

    matrix: Tensor
    transposed: Tensor

    @classmethod
    def of(cls, rows: Rows) -> "Sparse":
        height = len(rows.bounds) - 1
        columns, order = torch.sort(rows.columns, stable=True)
        edges = torch.arange(rows.width + 1, dtype=columns.dtype, device=columns.device)
        return cls(
            _csr(rows.starts, rows.columns, rows.values, (height, rows.width)),
            _csr(
                torch.searchsorted(columns, edges),
                rows.row_of_each_value()[order],
                rows.values[order],
                (rows.width, height),
            ),
        )

    def map(self, change: Callable[[Tensor], Tensor]) -> "Sparse":
        """With every stored value changed. The indices are shared."""
        return Sparse(
            *(
                _csr(m.crow_indices(), m.col_indices(), change(m.values()), tuple(m.shape))
                for m in (self.matrix, self.transposed)
            )
        )


def _csr(starts: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, ...]) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        return torch.sparse_csr_tensor(
            starts.int(), columns.int(), values, shape, device=values.device, check_invariants=False
        )
