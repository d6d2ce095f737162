import pytest

from envclone.hub.network.outside import may_reach

CASES = {
    "nothing by default": ("a.com", 443, [], [], False),
    "a name has all ports": ("a.com", 8443, ["a.com"], [], True),
    "case and the last dot do not matter": ("A.com.", None, ["a.COM."], [], True),
    "a wildcard crosses dots": ("x.y.a.com", 443, ["*.a.com"], [], True),
    "a wildcard is not the bare name": ("a.com", 443, ["*.a.com"], [], False),
    "a name is not a prefix": ("a.com.b.net", 443, ["a.com"], [], False),
    "a port allows the lookup": ("a.com", None, ["a.com:443"], [], True),
    "a port allows no other": ("a.com", 80, ["a.com:443"], [], False),
    "never wins": ("a.com", 443, ["a.com:443"], ["*.com"], False),
    "never stops the lookup": ("a.com", None, ["a.com:443"], ["a.com"], False),
    "never for a port leaves the lookup": ("a.com", None, ["a.com"], ["a.com:22"], True),
    "never for a port stops that port": ("a.com", 22, ["a.com"], ["*:22"], False),
    "a wildcard hides no NUL": ("b.net\0.a.com", 443, ["*.a.com"], [], False),
    "nor a line's end": ("a.com\n", 443, ["*"], ["a.com"], False),
    "nor a second last dot": ("a.com..", 443, ["*"], ["a.com"], False),
    "a port does not wrap around": ("a.com", 65536 + 22, ["a.com"], ["a.com:22"], False),
}


@pytest.mark.parametrize(("name", "port", "allow", "never", "expected"), CASES.values(), ids=CASES.keys())
def test_may_reach(name, port, allow, never, expected):
    assert may_reach(name, port, allow, never) is expected
