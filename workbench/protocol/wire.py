"""Framing: each message is four bytes of length, then MessagePack."""

import functools
import operator
from collections.abc import Sequence
from typing import IO, Any, Generic, TypeVar

from msgspec import msgpack

from workbench.protocol.message_types import EVENTS, REQUESTS
from workbench.protocol.messages import Event, Request

Incoming = TypeVar("Incoming")

GREETING = b"pass-workbench worker\n"
"""Precedes a worker's messages. An interpreter's start-up files may have printed before it."""

_LISTED = frozenset((*REQUESTS, *EVENTS))


class Channel(Generic[Incoming]):
    """One end of a pair of pipes. It receives the `incoming` types."""

    def __init__(
        self, incoming: Sequence[type[Incoming]], reader: IO[bytes], writer: IO[bytes]
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._encoder = msgpack.Encoder()
        self._decoder = msgpack.Decoder(functools.reduce(operator.or_, incoming))

    def send(self, message: Request[Any] | Event, flush: bool = True) -> None:
        if type(message) not in _LISTED:
            raise TypeError(f"{type(message).__name__} is not listed in protocol/message_types.py.")
        data = self._encoder.encode(message)
        self._writer.write(len(data).to_bytes(4) + data)
        if flush:
            self._writer.flush()

    def receive(self) -> Incoming | None:
        """The next message, or None once the other side has gone."""
        header = self._reader.read(4)
        length = int.from_bytes(header)
        data = self._reader.read(length)
        if len(header) < 4 or len(data) < length:
            return None
        message: Incoming = self._decoder.decode(data)
        return message
