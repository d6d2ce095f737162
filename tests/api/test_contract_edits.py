import codecs

import pytest

from envclone.api.contract_edits import UnsafeEditError, with_use

# Where `»` and `«` enclose text, the edit adds it.
ADDED = {
    "a flow use": "consumes:\n  b.api: {env: 'B'», expects: s/b.yaml« }  # why\n",
    "an empty use": 'consumes:\n  "b.api": {»expects: s/b.yaml«}\n',
    "a trailing comma": "consumes:\n  b.api: {env: B», expects: s/b.yaml«,\n   }\n",
    "a block use": "consumes:\n    b.api:\n        env: B  # x»\n        expects: s/b.yaml«\n\n    # c\n    c:\n",
    "a null use": "consumes:\n  b.api:» {expects: s/b.yaml}«  # why\n  c.api:\n",
    "a bare key": "consumes: {b.api»: {expects: s/b.yaml}«}\n",
    "a new edge": "consumes:\n  c.api:\n    env: C»\n  b.api: {expects: s/b.yaml}«\n# End\nowner: é😀\n",
    "a new edge in flow": "owner: é😀\nconsumes: {c.api: {}», b.api: {expects: s/b.yaml}«}\n",
    "after a null in flow": "consumes: {c.api:» , b.api: {expects: s/b.yaml}« }\n",
    "no consumes": "---\nservice: a»\nconsumes:\n  b.api: {expects: s/b.yaml}«\n# consumes:\n...\n",
    "no final newline": "service: a»\nconsumes:\n  b.api: {expects: s/b.yaml}«",
    "an empty consumes": "consumes:  # none»\n  b.api: {expects: s/b.yaml}«\nowner: x\n",
    "after a block scalar": "run:\n  command: |\n    go\n»consumes:\n  b.api: {expects: s/b.yaml}\n«",
    "after an alias": "owner: &x a\nservice: *x»\nconsumes:\n  b.api: {expects: s/b.yaml}«\n",
    "all in flow": '{"service": "a"», consumes: {b.api: {expects: s/b.yaml}}«}\n',
    "a stated value stays": "consumes: {b.api: {expects: mine.json}}\n",
}
CASES = {
    **{
        name: (text.partition("»")[0] + text.partition("«")[2], text.replace("»", "").replace("«", ""))
        for name, text in ADDED.items()
    },
    "a tilde": ("consumes:\n  b.api: ~\n", "consumes:\n  b.api: {expects: s/b.yaml}\n"),
    "a flow list": ("consumes: [b.api, 'job']  # x\n", "consumes: {b.api: {expects: s/b.yaml}, 'job': {}}  # x\n"),
    "an empty list": ("consumes: []\n", "consumes: {b.api: {expects: s/b.yaml}}\n"),
    "a block list": (
        "consumes:\n  - job  # x\n  # y\n  - b.api\n",
        "consumes:\n  job: {}  # x\n  # y\n  b.api: {expects: s/b.yaml}\n",
    ),
    "dashes under the key": (
        "consumes:\n- job\nowner: x\n",
        "consumes:\n  job: {}\n  b.api: {expects: s/b.yaml}\nowner: x\n",
    ),
}
SAVED = {
    "plain": str.encode,
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
UNSAFE = {
    "an anchor that another use shares": "consumes:\n  b.api: &use {env: B}\n  c.api: *use\n",
    "an alias": "consumes:\n  c.api: &use {}\n  b.api: *use\n",
    "a merged consumes": "<<: {consumes: {c.api: {}}}\n",
    "a newline would change a value": "owner: |\n  x",
    "not YAML": "consumes: {",
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_only_the_addition_changes(before, after, saved):
    edited = with_use(saved(f"# Mine\n{before}"), "b.api", {"expects": "s/b.yaml"})
    assert edited == saved(f"# Mine\n{after}")
    assert with_use(edited, "b.api", {"expects": "s/b.yaml"}) == edited


@pytest.mark.parametrize("text", UNSAFE.values(), ids=UNSAFE)
def test_an_edit_that_would_change_more_is_refused(text):
    with pytest.raises(UnsafeEditError):
        with_use(text.encode(), "b.api", {"expects": "s/b.yaml"})
