"""The files that pages show pass `check`."""

from textwrap import indent

import pytest

from tests.docs.files import FILES
from tests.docs.pages import block_with
from tests.docs.steps import put


@pytest.mark.parametrize("shown", FILES, ids=lambda shown: f"{shown.page}-{shown.phrase}")
def test_it_passes_the_check(project, monkeypatch, shown):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("CHAT_WEBHOOK", "https://chat.invalid/")
    for files in shown.beside:
        put(files, project)
    start, _, margin = shown.under.rpartition("\n")
    project.write(shown.path, f"{start}\n{indent(block_with(shown.page, shown.phrase).text, margin)}")
    assert project.load().check().problems == ()
