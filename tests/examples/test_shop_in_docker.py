import pytest

CASES = {
    "slow-stock.yaml": (0, "held", {"lost": 0, "missing_receipts": 0}),
    "known-bugs/double-charge.yaml": (1, "refuted", {"errors": 0, "unpaid": 0}),
}


@pytest.mark.parametrize(
    "experiment", [pytest.param("slow-stock.yaml", marks=pytest.mark.soak), "known-bugs/double-charge.yaml"]
)
def test_the_verdict_is_that_of_processes(project, images, monkeypatch, experiment):
    code, verdict, measures = CASES[experiment]
    monkeypatch.setenv("SHOP_BASE_IMAGE", images.python)
    project.run("init", "--example")
    [trial] = project.json("trial", "--runtime", "docker", f"experiments/{experiment}", code=code)["trials"]
    assert (trial["verdict"], trial["sealed"]) == (verdict, True)
    assert [fault["fired"] > 0 for fault in trial["faults"]] == [True]
    assert {name: trial["measures"][name] for name in measures} == measures
