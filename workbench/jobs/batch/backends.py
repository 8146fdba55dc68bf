"""Where the tasks of a batch run. Both places offer the standard library's `Executor`."""

import logging
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from workbench.core.errors import WorkbenchError
from workbench.core.threads import core_count
from workbench.jobs.worker import exit_with_parent

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class WorkerPool:
    """The workers of a batch."""

    executor: Executor
    cores: int  # that one task may use, if nothing else is running
    check: Callable[[], None] = lambda: None  # raises WorkbenchError once no task can finish any more


@contextmanager
def executor(scheduler: str | None = None, workers: int | None = None) -> Iterator[WorkerPool]:
    """The Dask cluster at that address, or processes on this machine, which end when this one does."""
    if scheduler:
        with _cluster(scheduler) as pool:
            yield pool
        return
    workers = workers or min(core_count(), 61)  # Windows allows no more
    others = set(multiprocessing.active_children())
    local = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), exit_with_parent)
    try:
        yield WorkerPool(local, workers)
    except BaseException:
        for process in (
            set(multiprocessing.active_children()) - others
        ):  # else their tasks would be waited for
            process.terminate()
        raise
    finally:
        local.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[WorkerPool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise WorkbenchError("--scheduler needs Dask: install detector-workbench[cluster]") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{address}: no Dask scheduler answers there") from error

    def check() -> None:
        if client.status != "running":
            raise WorkbenchError(f"{address}: the scheduler has stopped; run the batch again to do the rest")

    # Dask logs a traceback for each thing that the loss of its scheduler breaks.
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError as error:
            raise WorkbenchError(f"{address}: the scheduler has no workers") from error
        yield WorkerPool(client.get_executor(pure=False), 1, check)
