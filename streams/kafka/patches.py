"""What aiokafka has no setting for. Importing this changes it for the whole process."""

import struct
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

from aiokafka import client, conn
from aiokafka.consumer import fetcher
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.group import JoinGroupRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_BATCH_START = struct.Struct(">qiib")
"""A record batch's base offset, the length of all that follows, its leader epoch and version."""
_BEFORE_LENGTH_ENDS = 12
_AVOIDED_SECONDS = 6
"""Long enough, after two timeouts, for Kafka to have replaced a frozen broker."""
_avoided_until: dict[tuple[str, int], float] = {}


class _Connection(conn.AIOKafkaConnection):  # type: ignore[misc]
    """Waits out a rebalance when it joins, so that all other requests can time out quickly."""

    _request_timeout: float

    def send(self, request: Any, expect_response: bool = True) -> Any:
        usual = self._request_timeout
        if isinstance(request, JoinGroupRequest):
            self._request_timeout += request._rebalance_timeout / 1000
        try:
            return super().send(request, expect_response)
        finally:
            self._request_timeout = usual


async def _connect(host: str, port: int, **options: Any) -> Any:
    """Fails at once for a broker that has just timed out, as connections are made one at a time."""
    if time.monotonic() < _avoided_until.get((host, port), 0):
        raise KafkaConnectionError(f"{host}:{port} has just timed out")
    try:
        return await conn.create_conn(host, port, **options)
    except TimeoutError:
        _avoided_until[host, port] = time.monotonic() + _AVOIDED_SECONDS
        raise


class _AnyText(bytearray):
    """Bytes whose slices always decode."""

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _AnyText(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def __iter__(self) -> Self:
        super().__iter__()
        self._buffer = _AnyText(self._buffer)
        return self


class _Batches:
    """A fetch's record batches. aiokafka's reader refuses a header name that is not UTF-8."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        compiled = MemoryRecords(data)
        self.has_next, self.next_batch = compiled.has_next, compiled.next_batch
        self.size_in_bytes = compiled.size_in_bytes

    def read_leniently(self, offset: int) -> None:
        """Go on from the batch that holds this offset, with a slower reader that takes any name."""
        left = [batch for batch in self._whole_batches() if batch.next_offset > offset][::-1]
        self.has_next, self.next_batch = left.__len__, left.pop

    def _whole_batches(self) -> Iterator[_LenientBatch]:
        data, start = self._data, 0
        while start + _BATCH_START.size <= len(data):
            _, length, _, version = _BATCH_START.unpack_from(data, start)
            end = start + _BEFORE_LENGTH_ENDS + length
            if end <= len(data) and version >= 2:  # Older versions have no headers.
                yield _LenientBatch(data[start:end])
            start = end


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self) -> Iterator[Any]:
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            self._records.read_leniently(self.next_fetch_offset)
            yield from super()._unpack_records()

    def _consumer_record(self, _partition: object, record: Any) -> Any:
        """The record as it was read, since wrapping each one costs more than reading it."""
        return record


conn.AIOKafkaConnection = _Connection
client.create_conn = _connect
fetcher.MemoryRecords = _Batches
fetcher.PartitionRecords = _PartitionRecords
# Or a stock broker would bring a deleted topic back, with its own default settings.
client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)
