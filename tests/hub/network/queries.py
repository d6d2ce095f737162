import struct

EDNS = b"\0" + struct.pack("!HHIH", 41, 1232, 0, 0)


def query(*labels, kind=1, flags=0x0100, questions=1, extra=b""):
    name = b"".join(bytes([len(label)]) + label for label in labels) + b"\0"
    return struct.pack("!6H", 0xBEEF, flags, questions, 0, 0, bool(extra)) + name + struct.pack("!HH", kind, 1) + extra


def code_and_count(reply):
    return reply[3] & 0x0F, int.from_bytes(reply[6:8], "big")
