import os

import pytest

from envclone.api.candidates import read_candidates
from envclone.model.errors import InputError

DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
FORMS = {
    "stock@feature/x": ("stock", "feature/x", None),
    "stock@HEAD~2": ("stock", "HEAD~2", None),
    "orders:URL=http://u:p@db.test/?a=b": ("orders", None, ("URL", "http://u:p@db.test/?a=b")),
    "orders:EMPTY=": ("orders", None, ("EMPTY", "")),
    "stock@v2:MODE=fast": ("stock@v2", None, ("MODE", "fast")),
}
MISTAKES = {
    "": "there is no file or folder",
    "stock@": "SERVICE@REF",
    "fix@2.patch": "there is no file or folder",
    "orders:=1": "does not set a variable",
    "x" * 5000: "there is no file or folder",
    "notes.txt": "notes.txt: it is not a patch",
    "empty": "has no \\*.patch",
    "pipe": "must be a plain file",
}


@pytest.mark.parametrize(("text", "meant"), FORMS.items())
def test_forms(text, meant):
    (candidate,) = read_candidates([text])
    assert (candidate.name, candidate.service, candidate.ref, candidate.setting) == (text, *meant)


@pytest.mark.parametrize(("text", "message"), MISTAKES.items(), ids=[text[:12] for text in MISTAKES])
def test_mistakes(project, text, message):
    project.write("notes.txt", "hello")
    (project.root / "empty").mkdir()
    os.mkfifo(project.root / "pipe")
    with pytest.raises(InputError, match=message):
        read_candidates([text], [project.root])


def test_each_patch_of_a_folder_is_a_candidate(project):
    for name in ("b.diff", "a.patch", "README.md", "._a.patch"):
        project.write(f"my fixes/{name}", DIFF)
    assert [each.name for each in read_candidates(["my fixes/"], [project.root])] == [
        "my fixes/a.patch",
        "my fixes/b.diff",
    ]


def test_a_numbered_series_is_one_candidate(project):
    project.write("series/0000-cover-letter.patch", "Subject: [PATCH 0/2] All\n")
    for number in (1, 2):
        project.write(f"series/000{number}-step.patch", f"Subject: [PATCH {number}/2] Step\n\n{DIFF}")
    (candidate,) = read_candidates(["series"], [project.root])
    assert (candidate.name, len(candidate.patches)) == ("series", 2)
