"""Products of a fixed sparse matrix and a vector, which take most of a fire's time."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mesa_layered.kernels import Records, kernel, record

Singles: TypeAlias = NDArray[np.float32]

_LANES = 4
_BUNDLE = record(rows=("u4", _LANES), first="u4", last="u4")
_ENTRY = record(columns=("u4", _LANES), weights=("f4", _LANES))
# Rows are sorted among so many at a time, so that a large city's stay near their neighbours'.
_WINDOW = 4096


class Matrix(NamedTuple):
    """Rows of about one length, bundled in fours.

    Rows are short, so one at a time the processor would wait on each sum and misjudge each end.
    """

    bundles: Records
    entries: Records


def bundle(matrix: sparse.csr_array) -> Matrix:
    """Prepare a matrix for `multiply`."""
    by_row = sparse.csr_array(matrix)
    lengths = np.diff(by_row.indptr)
    rows: NDArray[np.integer] = np.flatnonzero(lengths)
    rows = rows[np.lexsort((-lengths[rows], np.arange(len(rows)) // _WINDOW))]
    rows = np.append(rows, rows[-1:].repeat(-len(rows) % _LANES)).reshape(-1, _LANES)

    bundles = np.empty(len(rows), _BUNDLE)
    longest = lengths[rows[:, 0]]
    bundles["rows"], bundles["last"] = rows, np.cumsum(longest)
    bundles["first"] = bundles["last"] - longest
    entries = np.zeros(longest.sum(), _ENTRY)
    for lane in range(_LANES):
        part = by_row[rows[:, lane]]
        shifts = np.repeat(bundles["first"] - part.indptr[:-1], np.diff(part.indptr))
        slots = np.arange(part.nnz) + shifts
        entries["columns"][slots, lane], entries["weights"][slots, lane] = part.indices, part.data
    return Matrix(bundles, entries)


@kernel
def multiply(matrix: Matrix, vector: Singles, out: Singles) -> None:
    """Write ``matrix @ vector`` to ``out``, which is left as it is for the empty rows."""
    for rows in matrix.bundles:
        a = b = c = d = np.float32(0)
        for index in range(rows.first, rows.last):
            weights, columns = matrix.entries[index].weights, matrix.entries[index].columns
            a += weights[0] * vector[columns[0]]
            b += weights[1] * vector[columns[1]]
            c += weights[2] * vector[columns[2]]
            d += weights[3] * vector[columns[3]]
        out[rows.rows[0]], out[rows.rows[1]], out[rows.rows[2]], out[rows.rows[3]] = a, b, c, d
