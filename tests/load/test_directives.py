import pytest

from envclone.clones.making import CLONE_NAME
from envclone.load.branches import clone_name
from envclone.load.directives import Create, Delete, Trial, read_directives
from envclone.model.errors import InputError, Location

SUBJECT, BODY = Location("commit message", 1), Location("commit message", 3)
READ = {
    "a subject alone": ("envclone: create\n", [Create(SUBJECT)]),
    "every setting": (
        "Fix\n\nenvclone: create a b name=n ttl=1h with=c@v1 with=d@x@{1}",
        [Create(BODY, ("a", "b"), "n", "1h", {"c": "v1", "d": "x@{1}"})],
    ),
    "CRLF, and a trailer's capital": ("Fix\r\n\r\nEnvclone: delete \r\n", [Delete(BODY)]),
    "a BOM": ("\ufeffenvclone: delete name=n", [Delete(SUBJECT, "n")]),
    "a file with spaces": ("envclone: trial ./é/a b.yaml", [Trial(SUBJECT, "é/a b.yaml")]),
    "a quoted file": ('envclone: trial "a b.yaml"', [Trial(SUBJECT, "a b.yaml")]),
    "ONDEMANDENV's": ("odmd: delete\n\nodmd: create@release/1", [Delete(SUBJECT), Create(BODY, base="release/1")]),
    "shell is only words": ("envclone: create $(id) `id`", [Create(SUBJECT, ("$(id)", "`id`"))]),
    "a subject with a scope": ("envclone: fix the docs", []),
    "a mention": ('Revert "envclone: create"\n\nSay envclone: create\n* envclone: delete', []),
    "a quotation": ("Squashed\n\n    envclone: create\n> envclone: create\n\tenvclone: create", []),
    "a code block": ("Docs\n\n```sh\nenvclone: create\n```\nodmd: delete", [Delete(Location("commit message", 6))]),
}
REFUSED = {
    "envclone: craete": "did you mean 'create'",
    "envclone: trail it.yaml": "did you mean 'trial'",
    "envclone: destroy": "create, delete, trial",
    "envclone:": "create, delete, trial",
    "Fix\n\nenvclone: tear down": "commit message:3: 'tear' is not a directive",
    "envclone: create tll=1h": "did you mean 'ttl'",
    "envclone: create ttl=soon": "'soon' is not a duration",
    "envclone: create name=": "needs a value",
    "envclone: create name=a name=b": "twice",
    "envclone: create with=a": "SERVICE@REF",
    "envclone: create with=a@1 with=a@2": "twice",
    "envclone: delete mine": "only name=N",
    "envclone: trial": "needs a file",
    "envclone: trial ../it.yaml": "from the project's root",
    "envclone: trial /it.yaml": "from the project's root",
    "odmd: create": "create@main",
}


@pytest.mark.parametrize(("message", "expected"), READ.values(), ids=READ.keys())
def test_what_a_message_asks_for(message, expected):
    assert read_directives(message) == expected


@pytest.mark.parametrize(("message", "expected"), REFUSED.items())
def test_a_mistyped_directive_is_explained(message, expected):
    with pytest.raises(InputError) as caught:
        read_directives(message)
    assert expected in str(caught.value)


def test_every_branch_has_a_clone_name_of_its_own():
    branches = ["main", "feature/a", "feature-a", "fix#1", "fix!1", "fix-1", "#", "🙂", "é", "+a", "x" * 101, "x" * 102]
    names = list(map(clone_name, branches))
    assert names[:3] == branches[:3]
    assert len(set(names)) == len(branches)
    assert all(map(CLONE_NAME.fullmatch, names))


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_end_and_curly_quotes(end):
    (trial,) = read_directives(end.join(["Subject", "", "envclone: trial \u201cslow stock.yaml\u201d", ""]))
    assert (trial.file, trial.location.line) == ("slow stock.yaml", 3)
