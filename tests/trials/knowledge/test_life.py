"""From a refuted trial to graduation, with real trials of a real bug."""

import pytest

from tests.support.past import FILE
from tests.support.projects import SERVICE

CALL = 'urllib.request.urlopen(os.environ["NEXT_URL"] + query.get("path", "/"), timeout=5)'
RETRY = f"""
def retried(query):
    try:
        return {CALL}
    except OSError:
        return {CALL}

"""
BUGGY = SERVICE.read_text()
FIXED = BUGGY.replace(CALL, "retried(query)").replace("class Handler", f"{RETRY}class Handler")
KEYS = {
    "workload": {"target": "web.api", "count": 3, "request": {"path": "/call"}},
    "faults": [{"kind": "error", "target": "web -> db", "status": 503, "first": 1}],
}


def test_a_fix_closes_the_finding_that_its_bug_opened(project):
    (opened,) = project.trial(**KEYS).findings
    project.write("web/service.py", FIXED)
    result = project.trial(**KEYS)
    assert (opened.event, [(each.id, each.event) for each in result.findings]) == ("opened", [(opened.id, "fixed")])
    assert project.load().journal()[0] == result


@pytest.mark.soak
def test_a_finding_opens_is_fixed_reopens_and_graduates(project):
    def trial(expect="failed == 0"):
        result = project.trial(**KEYS, expect=[expect])
        return result.verdict, [(each.status, each.event) for each in result.findings]

    shown = project.run("trial", project.experiment(**KEYS), code=1).stdout
    (finding,) = project.json("findings")["findings"]
    assert f"{finding['id']} opened by this trial, with no owner" in shown
    assert [finding[key] for key in ("experiment", "status", "owner", "change")] == [FILE, "open", None, None]
    assert trial() == ("refuted", [("open", "repeated")])
    project.run("findings", "assign", finding["id"], "--owner", "ana", "--change", "Try \x1b[2Jagain")

    shown = project.run("trial", project.experiment(**KEYS, expect=["failed <= 1"])).stdout
    assert "still open; ana: Try \\u001b[2Jagain" in shown
    assert "holding does not close it: `failed == 0` became `failed <= 1`" in shown

    project.write("web/service.py", FIXED)
    assert trial() == ("held", [("fixed", "fixed")])
    project.write("web/service.py", BUGGY)
    assert trial() == ("refuted", [("open", "reopened")])
    assert project.load().journal()[0].findings[0].owner == "ana"
    project.run("graduate", FILE, code=1)

    project.write("web/service.py", FIXED)
    assert [trial(), trial()] == [("held", [("fixed", "fixed")]), ("held", [])]
    project.run("graduate", FILE, code=3)
    assert trial() == ("held", [])
    assert project.json("graduate", FILE, "--runtime", "process")["graduated"]
