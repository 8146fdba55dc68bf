"""A worker process for heavy learning, which would otherwise hold the window's GIL.

The process is spawned, never forked, and keeps one object of state from request to request. The thread
that makes a request waits for it, and meanwhile passes on its progress and answers its calls.
"""

from __future__ import annotations

import io
import multiprocessing
import os
import pickle
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.process import BaseProcess
from typing import Any, Generic, Protocol, TypeVar

from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.progress import Progress, interruptible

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


class _Kind(Enum):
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


class _Pipe(Protocol):
    def send(self, message: Any, /) -> None: ...
    def recv(self) -> Any: ...
    def poll(self, timeout: float, /) -> bool: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class _Codec:
    """Pickles, but sends by name the objects that both sides hold, and a detector as its file's parts."""

    shared: Sequence[object] = ()

    def dumps(self, value: object) -> bytes:
        from workbench.detectors.base import Detector
        from workbench.detectors.recorded import RecordedDetector

        places = {id(item): place for place, item in enumerate(self.shared)}

        class Pickler(pickle.Pickler):
            def persistent_id(self, item: object) -> int | None:
                return places.get(id(item))

            def reducer_override(self, item: object) -> Any:
                # An inference session cannot be pickled. Recorded boxes can, and are not among the parts.
                if isinstance(item, Detector) and not isinstance(item, RecordedDetector):
                    return type(item).from_parts, (item.card, item.to_parts())
                return NotImplemented

        Pickler(written := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
        return written.getvalue()

    def loads(self, pickled: bytes) -> Any:
        shared = self.shared

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> object:
                return shared[place]

        return Unpickler(io.BytesIO(pickled)).load()


class Worker(Generic[State]):
    """The parent's handle on a worker process, which starts at the first request and again after a crash."""

    def __init__(self, build: Callable[[Parent], State], shared: Sequence[object] = ()) -> None:
        """`build` makes the state, in the worker. The `shared` objects cross once and keep their identity."""
        self._build, self._codec = build, _Codec(shared)
        self._running: tuple[BaseProcess, _Pipe] | None = None
        self._closed = False
        self._requesting, self._starting = threading.Lock(), threading.Lock()

    @property
    def pid(self) -> int | None:
        """The process's id, if it has been started."""
        running = self._running
        return running[0].pid if running else None

    def run(
        self,
        task: Callable[[State, Progress], Result],
        progress: Progress,
        answer: Callable[[Any], object] = lambda _: None,
    ) -> Result:
        """Runs `task` in the worker and waits for it. `answer` serves its `Parent.call`, on this thread.

        Cancel and Stop reach the task through its own `Progress`. A crash raises `WorkbenchError`.
        """
        with self._requesting:
            progress.check()
            pickled = self._codec.dumps(task)
            try:
                pipe = self._connect()
                pipe.send((_Kind.TASK, pickled))
                kind, payload = self._serve(pipe, progress, answer)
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
            if kind is _Kind.ERROR:
                raise payload
            progress.check()
            return self._codec.loads(payload)

    def close(self) -> None:
        """Ends the process now, from any thread. A request under way, or a later one, raises `Cancelled`."""
        with self._starting:
            self._closed = True
            if running := self._running:
                running[0].kill()

    def _connect(self) -> _Pipe:
        if self._running and not self._running[0].is_alive():
            self._discard()
        if self._running:
            return self._running[1]
        context = multiprocessing.get_context("spawn")
        pipe, theirs = context.Pipe()
        process = context.Process(target=_main, args=(theirs,), name="workbench worker", daemon=True)
        with self._starting, theirs:
            if self._closed:
                raise Cancelled
            process.start()
            self._running = process, pipe
        pipe.send((_Kind.START, (_Codec().dumps(self._codec.shared), self._codec.dumps(self._build))))
        return pipe

    def _discard(self) -> int | None:
        """Ends the process, and gives its exit code."""
        if not self._running:
            return None
        (process, pipe), self._running = self._running, None
        process.join(0.1)  # one that is crashing has an exit code of its own to give
        process.kill()
        process.join()
        pipe.close()
        return process.exitcode

    def _serve(self, pipe: _Pipe, progress: Progress, answer: Callable[[Any], object]) -> tuple[_Kind, Any]:
        """Until the task's result or error. After a failure on this side, until the task has given up."""
        failure: Exception | None = None
        deadline, stop_sent = None, False
        while True:
            if progress.stopped and not stop_sent:
                pipe.send((_Kind.STOP, None))
                stop_sent = True
            if deadline is None and (failure or progress.cancelled.is_set()):
                pipe.send((_Kind.CANCEL, None))
                failure, deadline = failure or Cancelled(), time.monotonic() + CANCEL_SECONDS
            if deadline is not None and time.monotonic() > deadline:
                self._discard()
                return _Kind.ERROR, failure
            if not pipe.poll(_POLL_SECONDS):
                continue
            kind, payload = pipe.recv()
            if kind in (_Kind.RESULT, _Kind.ERROR):
                return (_Kind.ERROR, failure) if failure else (kind, payload)
            reply = None
            try:
                if kind is _Kind.REPORT and not failure:
                    share, text = payload
                    progress.part(0.0, 1.0, text).report(share)
                elif not failure:
                    reply = self._codec.dumps(answer(self._codec.loads(payload)))
            except Exception as error:
                failure = error
            if kind is _Kind.CALL:
                pipe.send((_Kind.ANSWER, reply))


class Parent:
    """The worker's side of the pipe."""

    def __init__(self, pipe: _Pipe) -> None:
        self._pipe, self._codec = pipe, _Codec()
        self._tasks: queue.SimpleQueue[tuple[Any, Progress]] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._sending, self._calling = threading.Lock(), threading.Lock()
        self._reported = 0.0, ""

    def call(self, question: object) -> Any:
        """What the `answer` of the request under way makes of it. Raises `Cancelled` if that fails."""
        with self._calling:
            self._send(_Kind.CALL, self._codec.dumps(question))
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
                        self._codec = _Codec(_Codec().loads(shared))
                        state.append(self._codec.loads(build)(self))
                    self._send(_Kind.RESULT, self._codec.dumps(self._codec.loads(task)(state[0], progress)))
            except (Cancelled, WorkbenchError, MemoryError) as error:
                self._send(_Kind.ERROR, MemoryError() if isinstance(error, MemoryError) else error)
            except Exception as error:
                state.clear()  # a fault may have left it half changed
                fault = RuntimeError(f"{type(error).__name__}: {error}")  # not every error can be pickled
                fault.add_note(traceback.format_exc())
                self._send(_Kind.ERROR, fault)

    def _listen(self) -> None:
        """On a thread of its own, so that Cancel and Stop arrive while a task runs."""
        progress = Progress()
        with suppress(EOFError, OSError):
            while True:
                kind, payload = self._pipe.recv()
                if kind is _Kind.CANCEL:
                    progress.cancel()
                elif kind is _Kind.STOP:
                    progress.stop()
                elif kind is _Kind.ANSWER:
                    self._answers.put(payload)
                else:
                    progress = Progress(self._report)
                    self._tasks.put((payload, progress))
        os._exit(0)  # the parent has let go of the pipe

    def _report(self, share: float, text: str) -> None:
        now, (then, last_text) = time.monotonic(), self._reported
        if now - then > _REPORT_SECONDS or text != last_text or share >= 1:
            self._reported = now, text
            self._send(_Kind.REPORT, (share, text))

    def _send(self, kind: _Kind, payload: object) -> None:
        with self._sending, suppress(OSError):  # with no parent left, `_listen` is about to exit
            self._pipe.send((kind, payload))


def _main(pipe: _Pipe) -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to act on
    Parent(pipe)._work()
