"""Where the tasks of a batch run. Both places offer the standard library's `Executor`."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from workbench.core.errors import WorkbenchError
from workbench.core.threads import core_count

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Pool:
    executor: Executor
    cores: int  # that one task may use, if nothing else is running


@contextmanager
def executor(scheduler: str | None = None, workers: int | None = None) -> Iterator[Pool]:
    if scheduler:
        with _cluster(scheduler) as pool:
            yield pool
        return
    workers = workers or min(core_count(), 61)  # Windows allows no more
    local = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        yield Pool(local, workers)
    finally:
        local.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise WorkbenchError("--scheduler needs Dask: install detector-workbench[cluster]") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{address}: no Dask scheduler answers there") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError as error:
            raise WorkbenchError(f"{address}: the scheduler has no workers") from error
        yield Pool(client.get_executor(pure=False), 1)
