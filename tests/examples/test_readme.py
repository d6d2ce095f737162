"""The README's first screen shows what a new user will see."""

import re

from tests.support.projects import REPOSITORY


def labels(output):
    return [line.split()[0] for line in output.splitlines() if line.strip()]


def test_the_sample_verdict_has_the_lines_of_a_real_one(project, tmp_path):
    sample = re.search(r"```text\n(REFUTED .*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)[1]
    shop = tmp_path / "try"
    shop.mkdir()
    project.run("-C", str(shop), "init", "--example")
    shown = project.run("-C", str(shop), "trial", str(shop / sample.split()[1]), code=1).stdout
    # A busy machine may add a warning.
    assert [label for label in labels(shown) if label != "warning"] == labels(sample)
