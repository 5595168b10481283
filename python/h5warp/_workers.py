"""Leaving cores for the other workers of a Dask cluster."""

import os
import sys


def is_dask_worker() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")  # Which is slow to import, and a worker has.
    return multiprocessing is not None and multiprocessing.current_process().name.startswith("Dask Worker")


def limit_threads() -> None:
    """To what Dask allows its workers' other numerical libraries."""
    if is_dask_worker():
        os.environ.setdefault("H5WARP_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
