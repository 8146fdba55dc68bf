"""A worker process for heavy learning, which would otherwise hold the window's GIL.

The process is spawned, never forked, and keeps one object of state from request to request. The thread
that makes a request waits for it, and meanwhile passes on its progress and answers its calls.
"""

from __future__ import annotations

import multiprocessing
import os
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from multiprocessing.process import BaseProcess
from typing import Any, Generic, TypeVar

from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.progress import Progress, interruptible
from workbench.jobs.pipe import Codec, Pickled, Pipe, receive, send

State = TypeVar("State")
Result = TypeVar("Result")

CANCEL_SECONDS = 5.0  # a worker that takes longer to give up is killed, and its state is lost
_POLL_SECONDS = 0.02
_REPORT_SECONDS = 0.05


def exit_with_parent() -> None:
    """Ends this `multiprocessing` child as soon as its parent ends, however that happens.

    It waits on a pipe that the system closes with the parent, or on Windows on the parent's handle.
    """
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def watch() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()


class _Message(Enum):
    # To the worker.
    START = auto()
    TASK = auto()
    ANSWER = auto()
    CANCEL = auto()
    STOP = auto()
    # From the worker. Each of the last two ends a request.
    REPORT = auto()
    CALL = auto()
    RESULT = auto()
    ERROR = auto()


@dataclass(frozen=True)
class _Child:
    """A worker process and the parent's end of its pipe."""

    process: BaseProcess
    pipe: Pipe
    sender: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "pipe writer"))

    def send(self, kind: _Message, payload: object = None) -> None:
        """Does not wait: a process that is still starting reads nothing. Reading tells if it has died."""
        self.sender.submit(send, self.pipe, (kind, payload))


class Worker(Generic[State]):
    """The parent's handle on a worker process, which starts at the first request and again after a crash."""

    def __init__(self, build: Callable[[Parent], State], shared: Sequence[object] = ()) -> None:
        """`build` makes the state, in the worker. The `shared` objects cross once and keep their identity."""
        self._build, self._codec = build, Codec(shared)
        self._running: _Child | None = None
        self._abandoning: threading.Thread | None = None  # alive until a cancelled task has given up
        self._closed = False
        self._requesting, self._starting = threading.Lock(), threading.Lock()

    @property
    def pid(self) -> int | None:
        """The process's id, if it has been started."""
        running = self._running
        return running.process.pid if running else None

    def run(
        self,
        task: Callable[[State, Progress], Result],
        progress: Progress,
        answer: Callable[[Any], object] = lambda _: None,
    ) -> Result:
        """Runs `task` in the worker and waits for it. `answer` serves its `Parent.call`, on this thread.

        Cancel and Stop reach the task through its own `Progress`. Cancel does not wait for the task to give
        up; the next request does. A crash raises `WorkbenchError`.
        """
        with self._requesting:
            while self._abandoning and self._abandoning.is_alive():
                progress.check()
                self._abandoning.join(_POLL_SECONDS)
            progress.check()
            pickled = self._codec.dumps(task)
            try:
                child = self._connect()
                child.send(_Message.TASK, pickled)
                kind, payload = self._serve(child, progress, answer)
            except (EOFError, OSError) as error:
                code = self._discard()
                if self._closed:
                    raise Cancelled from None
                raise WorkbenchError(
                    f"the learning process ended unexpectedly (exit code {code}), perhaps for lack of "
                    "memory; your labels are safe"
                ) from error
            except BaseException:
                self._discard()  # it is in the middle of a request that nobody will finish
                raise
            if kind is _Message.ERROR:
                raise payload
            progress.check()
            return self._codec.loads(payload)

    def close(self) -> threading.Thread:
        """Ends the process now, from any thread. A request under way, or a later one, raises `Cancelled`.

        It does not wait, but gives a thread that ends once nothing of the worker is left.
        """

        def clear_up() -> None:
            with self._requesting:
                if self._abandoning:
                    self._abandoning.join()
                self._discard()

        with self._starting:
            self._closed = True
            if running := self._running:
                running.process.kill()
        (clearing := threading.Thread(target=clear_up, name="worker closing", daemon=True)).start()
        return clearing

    def _connect(self) -> _Child:
        if self._running and not self._running.process.is_alive():
            self._discard()
        if self._running:
            return self._running
        context = multiprocessing.get_context("spawn")
        pipe, theirs = context.Pipe()
        process = context.Process(target=_main, args=(theirs,), name="workbench worker", daemon=True)
        with self._starting, theirs:
            if self._closed:
                raise Cancelled
            process.start()
            child = self._running = _Child(process, pipe)
        child.send(_Message.START, (Codec().dumps(self._codec.shared), self._codec.dumps(self._build)))
        return child

    def _discard(self) -> int | None:
        """Ends the process, and gives its exit code."""
        if not self._running:
            return None
        child, self._running = self._running, None
        child.process.join(0.1)  # one that is crashing has an exit code of its own to give
        child.process.kill()
        child.process.join()
        child.sender.shutdown(cancel_futures=True)
        child.pipe.close()
        return child.process.exitcode

    def _serve(
        self, child: _Child, progress: Progress, answer: Callable[[Any], object]
    ) -> tuple[_Message, Any]:
        """Until the task's result or error. Cancel, or a failure on this side, abandons the task."""
        stop_sent = False
        while not progress.cancelled.is_set():
            if progress.stopped and not stop_sent:
                child.send(_Message.STOP)
                stop_sent = True
            if not child.pipe.poll(_POLL_SECONDS):
                continue
            kind, payload = receive(child.pipe)
            if kind in (_Message.RESULT, _Message.ERROR):
                return kind, payload
            try:
                if kind is _Message.REPORT:
                    share, text = payload
                    progress.part(0.0, 1.0, text).report(share)
                else:
                    child.send(_Message.ANSWER, self._codec.dumps(answer(self._codec.loads(payload))))
            except Exception as error:
                if kind is _Message.CALL:
                    child.send(_Message.ANSWER)
                self._abandon(child)
                return _Message.ERROR, error
        self._abandon(child)
        return _Message.ERROR, Cancelled()

    def _abandon(self, child: _Child) -> None:
        """Cancels the task, and leaves the wait for its end to another thread."""

        def wait() -> None:
            if not _gives_up(child):
                self._discard()

        child.send(_Message.CANCEL)
        self._abandoning = threading.Thread(target=wait, name="abandoned task", daemon=True)
        self._abandoning.start()


def _gives_up(child: _Child) -> bool:
    """Whether a cancelled task ends in time. Until then its reports are dropped and its calls refused."""
    deadline = time.monotonic() + CANCEL_SECONDS
    with suppress(Exception):  # it has died, or the parent is ending
        while child.pipe.poll(max(deadline - time.monotonic(), 0)) and time.monotonic() < deadline:
            kind, _ = receive(child.pipe)
            if kind in (_Message.RESULT, _Message.ERROR):
                return True
            if kind is _Message.CALL:
                child.send(_Message.ANSWER)
    return False


class Parent:
    """The worker's side of the pipe."""

    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._codec = pipe, Codec()
        self._tasks: queue.SimpleQueue[tuple[Any, Progress]] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Pickled | None] = queue.SimpleQueue()
        self._sending, self._calling = threading.Lock(), threading.Lock()
        self._reported = 0.0, ""

    def call(self, question: object) -> Any:
        """What the `answer` of the request under way makes of it. Raises `Cancelled` if that fails."""
        with self._calling:
            self._send(_Message.CALL, self._codec.dumps(question))
            reply = self._answers.get()
        if reply is None:
            raise Cancelled
        return self._codec.loads(reply)

    def _work(self) -> None:
        threading.Thread(target=self._listen, name="pipe reader", daemon=True).start()
        (shared, build), _ = self._tasks.get()
        state: list[object] = []
        while True:
            task, progress = self._tasks.get()
            try:
                with interruptible(progress):
                    if not state:
                        self._codec = Codec(Codec().loads(shared))
                        state.append(self._codec.loads(build)(self))
                    self._send(
                        _Message.RESULT, self._codec.dumps(self._codec.loads(task)(state[0], progress))
                    )
            except (Cancelled, WorkbenchError, MemoryError) as error:
                self._send(_Message.ERROR, MemoryError() if isinstance(error, MemoryError) else error)
            except Exception as error:
                state.clear()  # a fault may have left it half changed
                fault = RuntimeError(f"{type(error).__name__}: {error}")  # not every error can be pickled
                fault.add_note(traceback.format_exc())
                self._send(_Message.ERROR, fault)

    def _listen(self) -> None:
        """On a thread of its own, so that Cancel and Stop arrive while a task runs."""
        progress = Progress()
        with suppress(EOFError, OSError):
            while True:
                kind, payload = receive(self._pipe)
                if kind is _Message.CANCEL:
                    progress.cancel()
                elif kind is _Message.STOP:
                    progress.stop()
                elif kind is _Message.ANSWER:
                    self._answers.put(payload)
                else:
                    progress = Progress(self._report)
                    self._tasks.put((payload, progress))
        os._exit(0)  # the parent has let go of the pipe

    def _report(self, share: float, text: str) -> None:
        now, (then, last_text) = time.monotonic(), self._reported
        if now - then > _REPORT_SECONDS or text != last_text or share >= 1:
            self._reported = now, text
            self._send(_Message.REPORT, (share, text))

    def _send(self, kind: _Message, payload: object) -> None:
        with self._sending, suppress(OSError):  # with no parent left, `_listen` is about to exit
            send(self._pipe, (kind, payload))


def _main(pipe: Pipe) -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to act on
    Parent(pipe)._work()
