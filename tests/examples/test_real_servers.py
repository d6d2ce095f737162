import pytest

from tests.examples.command_line import REPOSITORY, files_in, only_trial
from tests.support.tools import require_tool

PROJECT = REPOSITORY / "examples/real-servers"
WEB = ("nginx", "gunicorn")
REDIS = ("redis-server", "redis-cli", "redis-benchmark")

CASES = {
    "retried-get.yaml": (WEB, "held", {"failed": 0}),
    "known-limits/retried-post.yaml": (WEB, "refuted", {"failed": 2}),
    "slow-redis.yaml": (REDIS, "held", {"exit": 0, "hits": 500}),
    "known-limits/reset-redis.yaml": (REDIS, "refuted", {"exit": 1}),
}


@pytest.mark.parametrize("experiment", CASES)
def test_verdict(experiment):
    tools, verdict, expected = CASES[experiment]
    for tool in tools:
        require_tool(tool)
    before = files_in(PROJECT)
    measures = only_trial(PROJECT, f"experiments/{experiment}", verdict)["measures"]
    assert {name: measures[name] for name in expected} == expected
    assert files_in(PROJECT) == before
