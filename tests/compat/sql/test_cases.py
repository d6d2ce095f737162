import pytest

from envclone.compat.check import check_compat
from tests.compat.sql.cases import CASES, ddl_of

ALL = {f"{dialect}: {name}": (dialect, case) for dialect, cases in CASES.items() for name, case in cases.items()}


@pytest.mark.parametrize(("dialect", "case"), ALL.values(), ids=ALL.keys())
def test_verdict(dialect, case):
    result = check_compat({"q.sql": case.query}, {"ddl.sql": ddl_of(dialect, case)})
    assert result.verdict == ("incompatible" if case.reason else "compatible"), result.reasons
    if case.reason:
        assert result.witness == {"query": case.query}
        assert any(reason.startswith("q.sql:1: ") and case.reason in reason for reason in result.reasons)
