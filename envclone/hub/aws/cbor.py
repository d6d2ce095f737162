"""JSON values as CBOR (RFC 8949). The hub can use no library for it."""

import struct

UNSIGNED, NEGATIVE, TEXT, ARRAY, MAP = 0, 1, 3, 4, 5
SIMPLE = {False: b"\xf4", True: b"\xf5", None: b"\xf6"}
DOUBLE = b"\xfb"


def encode_cbor(value: object) -> bytes:
    if value is None or isinstance(value, bool):
        return SIMPLE[value]
    if isinstance(value, int) and -(1 << 64) <= value < 1 << 64:
        return _start(UNSIGNED, value) if value >= 0 else _start(NEGATIVE, -1 - value)
    if isinstance(value, float):
        return DOUBLE + struct.pack(">d", value)
    if isinstance(value, list):
        return _start(ARRAY, len(value)) + b"".join(map(encode_cbor, value))
    if isinstance(value, dict):
        return _start(MAP, len(value)) + b"".join(encode_cbor(key) + encode_cbor(item) for key, item in value.items())
    text = str(value).encode(errors="replace")
    return _start(TEXT, len(text)) + text


def _start(major_type: int, argument: int) -> bytes:
    if argument < 24:
        return bytes([major_type << 5 | argument])
    power = next(power for power in range(4) if argument < 1 << (8 << power))
    return bytes([major_type << 5 | 24 + power]) + argument.to_bytes(1 << power, "big")
