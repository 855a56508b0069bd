"""The wire format: packets, and the msgpack data in them. docs/protocol.md specifies it."""

import struct
from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgpack

DEFAULT_HUB = "tcp://127.0.0.1:7400"
PROTOCOL_VERSION = 1

MAX_CHUNK_BYTES = 256 * 2**10
MAX_BYTES_TO_HUB = 256 * 2**20
MAX_BYTES_FROM_HUB = 2**30
MAX_NESTING = 32

MORE, RESEND, CONTROL, REFUSED, POKE, ECHO = 1, 2, 4, 8, 16, 32
HEADER = struct.Struct("<BB8sQQ")
NO_SESSION = bytes(8)

Fields = Mapping[str, Any]  # model/messages declares those of each kind
Message = tuple[str, Fields]
SCALAR_TYPES = frozenset({str, int, float, bool, bytes, type(None)})
_SHORT_LENGTH = 256
_UNDECODABLE = (ValueError, TypeError, msgpack.UnpackException)


class WireError(Exception):
    """The other end broke the protocol or a limit. The message says how."""


class Packet(NamedTuple):
    version: int
    flags: int
    session: bytes
    sequence: int
    acknowledged: int
    payload: memoryview


def make_packet(
    flags: int, session: bytes, sequence: int = 0, acknowledged: int = 0, payload: bytes | memoryview = b""
) -> bytes:
    return HEADER.pack(PROTOCOL_VERSION, flags, session, sequence, acknowledged) + payload


def echo_route(session: bytes) -> bytes:
    return b"echo" + session


def read_packet(data: bytes) -> Packet:
    if len(data) < HEADER.size:
        raise WireError(f"a packet of {len(data)} bytes is shorter than its header")
    return Packet._make((*HEADER.unpack_from(data), memoryview(data)[HEADER.size :]))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy numbers and arrays
        return value.tolist()
    raise TypeError(
        f"{value!r:.80} cannot be sent. Use None, bool, 64-bit int, float, str, bytes, and tuples or dicts of them."
    )


def make_packer() -> msgpack.Packer:
    """Return a packer, for one thread's use. Its small first buffer grows as needed."""
    return msgpack.Packer(default=_plain, buf_size=1024)


def pack(value: Any) -> bytes:
    return make_packer().pack(value)


class Shared(dict[str, Any]):
    """Fields that go into several messages, and are packed once for all. They must not change."""

    @cached_property
    def packed_pairs(self) -> memoryview:
        return _pairs(make_packer(), self)


class Extended(dict[str, Any]):
    """One message's fields: some that it shares with others, and its own."""

    def __init__(self, shared: Shared, own: Fields) -> None:
        super().__init__(shared, **own)
        self.shared, self.own = shared, own


def _pairs(packer: msgpack.Packer, fields: Fields) -> memoryview:
    return memoryview(packer.pack(fields))[len(packer.pack_map_header(len(fields))) :]


def pack_message(packer: msgpack.Packer, message: Message) -> bytes:
    kind, fields = message
    if type(fields) is not Extended:
        return packer.pack(message)
    head = packer.pack_array_header(2), packer.pack(kind), packer.pack_map_header(len(fields))
    return b"".join((*head, fields.shared.packed_pairs, _pairs(packer, fields.own)))


def pack_array(packed_items: Collection[bytes | memoryview], prefix: bytes = b"") -> bytes:
    return b"".join((prefix, b"\xdd", len(packed_items).to_bytes(4, "big"), *packed_items))


def _refuse_extension(code: int, _: bytes) -> None:
    raise ValueError(f"extension type {code} is not allowed")


_decode = partial(msgpack.unpackb, use_list=False, strict_map_key=False, ext_hook=_refuse_extension)


def unpack(data: bytes | memoryview) -> Any:
    """Decode one value, with arrays as tuples. A lying length is found before memory is reserved for it."""
    try:
        return _decode(data, max_array_len=_SHORT_LENGTH, max_map_len=_SHORT_LENGTH)
    except _UNDECODABLE:
        pass
    try:
        dry_run = msgpack.Unpacker(max_buffer_size=len(data), read_size=len(data))
        dry_run.feed(data)
        dry_run.skip()
        return _decode(data)
    except _UNDECODABLE as error:
        raise WireError(f"the data is not valid msgpack ({str(error) or type(error).__name__})") from None


def check_plain(value: Any, levels_left: int = MAX_NESTING) -> Any:
    """Return a decoded value, once it is known to be plain data that is not nested too deeply."""
    if type(value) in SCALAR_TYPES:
        return value
    if not isinstance(value, tuple | list | dict):
        raise ValueError(f"{type(value).__name__} is not plain data")
    if levels_left == 0:
        raise ValueError(f"data may be nested {MAX_NESTING} levels deep at most")
    for inner in (*value, *value.values()) if isinstance(value, dict) else value:
        if type(inner) not in SCALAR_TYPES:
            check_plain(inner, levels_left - 1)
    return value


def plain_copy(value: Any) -> Any:
    """Return a value as its receivers will see it, or raise now if it cannot be sent."""
    return check_plain(msgpack.unpackb(pack(value), use_list=False, strict_map_key=False))
