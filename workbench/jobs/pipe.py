"""Python values across the pipe between a worker process and its parent.

Large arrays go beside the pickle, from their own memory. Copying a million labels into it would hold the
GIL for longer than the window may stall.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

_LARGE_BYTES = 1 << 16


class Pipe(Protocol):
    """One end of a `multiprocessing.Pipe`, whose class depends on the system."""

    def send(self, message: Any, /) -> None: ...
    def send_bytes(self, data: memoryview, /) -> None: ...
    def recv(self) -> Any: ...
    def recv_bytes(self) -> bytes: ...
    def poll(self, timeout: float, /) -> bool: ...
    def close(self) -> None: ...


def send(pipe: Pipe, message: object) -> None:
    """Writes one message, without copying the buffers of any `Pickled` in it."""
    buffers: list[pickle.PickleBuffer] = []
    pipe.send((pickle.dumps(message, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append), len(buffers)))
    for buffer in buffers:
        pipe.send_bytes(buffer.raw())


def receive(pipe: Pipe) -> Any:
    """Waits for the next message."""
    data, count = pipe.recv()
    return pickle.loads(data, buffers=[bytearray(pipe.recv_bytes()) for _ in range(count)])


class Pickled(NamedTuple):
    """A pickle, and the large arrays that it refers to."""

    data: bytes
    buffers: list[pickle.PickleBuffer]


@dataclass(frozen=True)
class Codec:
    """Pickles, but sends by name the objects that both sides hold, and a detector as its file's parts."""

    shared: Sequence[object] = ()

    def dumps(self, value: object) -> Pickled:
        """The value must not change until it has been sent."""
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

        def in_band(buffer: pickle.PickleBuffer) -> bool:
            if large := buffer.raw().nbytes >= _LARGE_BYTES:
                buffers.append(buffer)
            return not large

        written, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        Pickler(written, pickle.HIGHEST_PROTOCOL, buffer_callback=in_band).dump(value)
        return Pickled(written.getvalue(), buffers)

    def loads(self, pickled: Pickled) -> Any:
        """The value again, with this side's shared objects in it."""
        shared = self.shared

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> object:
                return shared[place]

        return Unpickler(io.BytesIO(pickled.data), buffers=pickled.buffers).load()
