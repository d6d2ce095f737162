"""What is known of the standard string formats, beyond a test of one string."""

from typing import NamedTuple


class StringFormat(NamedTuple):
    """`outline` is a pattern that every string of the format matches. Other strings may match it too."""

    example: str
    outline: str = ""


DATE = r"\d{4}-\d\d-\d\d"
TIME = r"\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)"
UUID = "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"

STRING_FORMATS = {
    "date": StringFormat("2024-01-31", f"^{DATE}$"),
    "date-time": StringFormat("2024-01-31T12:00:00Z", f"^{DATE}[Tt ]{TIME}$"),
    "time": StringFormat("12:00:00Z", f"^{TIME}$"),
    "duration": StringFormat("P1D", "^P"),
    "email": StringFormat("a@example.com", "@"),
    "idn-email": StringFormat("a@example.com", "@"),
    "hostname": StringFormat("example.com", "[a-zA-Z0-9]"),
    "idn-hostname": StringFormat("example.com"),
    "ipv4": StringFormat("192.0.2.1", r"^\d{1,3}(\.\d{1,3}){3}$"),
    "ipv6": StringFormat("2001:db8::1", ":"),
    "uri": StringFormat("https://example.com/", ":"),
    "iri": StringFormat("https://example.com/", ":"),
    "uuid": StringFormat("123e4567-e89b-42d3-a456-426614174000", UUID),
    "json-pointer": StringFormat("/a"),
    "relative-json-pointer": StringFormat("0/a", r"^\d"),
}
