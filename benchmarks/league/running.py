"""Run jobs on workers, and lay out their results."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits


def run_all(job: Callable[..., Any], arguments: Iterable[Sequence[Any]], workers: int) -> list[Any]:
    """Call ``job`` with each set of arguments, on one thread per worker, and keep the order."""
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        return Parallel(workers)(delayed(job)(*each) for each in arguments)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """Return a table whose first row is its header, and whose first column names the rows."""
    first, *others = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
    lines = [[name.ljust(first), *map(str.rjust, cells, others)] for name, *cells in rows]
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
