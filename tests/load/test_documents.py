import pytest

from envclone.load.documents import read_document
from envclone.load.items import read_items
from envclone.model.errors import InputError

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
DEEP_ALIASES = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 500))
READ = {
    "YAML 1.2 words are text": ("a.yaml", b"[no, on, 22:22, 2024-01-01]", ["no", "on", "22:22", "2024-01-01"]),
    "typed scalars": ("a.yaml", b"[1.10, True, ~, 0x10, '1', !!str 2]", [1.1, True, None, 16, "1", "2"]),
    "own keys win over merged": ("a.yaml", b"[&d {a: 1, b: 1}, {b: 2, <<: *d}]", [{"a": 1, "b": 1}, {"a": 1, "b": 2}]),
    "BOM and CRLF": ("a.yaml", b"\xef\xbb\xbfa: 1\r\n", {"a": 1}),
    "UTF-16": ("a.yaml", "a: é".encode("utf-16"), {"a": "é"}),
    "a closing marker": ("a.yaml", b"---\na: 1\n---\n", {"a": 1}),
    "JSON with tabs and escapes": ("a.json", b'{\n\t"a": "\\ud83d\\ude00"}', {"a": "\U0001f600"}),
}
REFUSED = {
    "a repeated key": ("a.yaml", b"a: 1\nb: 2\na: 3", "a.yaml:3: 'a' is repeated; it is first on line 1"),
    "a repeated JSON key": ("a.json", b'{"a": 1,\n"a": 2}', "a.json:2: 'a' is repeated"),
    "tabs": ("a.yaml", b"a:\n\tb: 1", "a.yaml:2: .*indent with spaces"),
    "a bare reference in a list": ("a.yaml", b"a: [x, ${b.c}]", "a.yaml:1: .*needs quotes"),
    "a no-break space": ("a.yaml", "a:\xa01\nb: 2".encode(), "no-break space"),
    "a Markdown fence": ("a.yaml", b"```yaml\na: 1\n```", "a.yaml:1: .*Markdown fence"),
    "two documents": ("a.yaml", b"a: 1\n---\nb: 2", "a.yaml:2: a second YAML document"),
    "another encoding": ("a.yaml", "a: 1\nb: é".encode("latin-1"), "a.yaml:2: is not UTF-8"),
    "UTF-16 with no mark": ("a.yaml", "a: 1".encode("utf-16-le"), "a.yaml:1: is not UTF-8"),
    "a control character": ("a.yaml", b"a: \x01", "is not YAML"),
    "an alias bomb": ("a.yaml", BOMB.encode(), "more than 1,000,000 values"),
    "deep nesting": ("a.yaml", b"[" * 200 + b"]" * 200, "more than 100 levels"),
    "deep nesting through aliases": ("a.yaml", DEEP_ALIASES.encode(), "more than 100 levels"),
    "an alias of itself": ("a.yaml", b"&a [*a]", "names no earlier anchor"),
}
ITEMS = {
    "commas": ("a.csv", 'sku,name\nA1,"x, y"\n'),
    "Excel": ("a.csv", "\ufeffsep=;\r\nsku;name;\r\n;;\r\nA1;x, y;\r\n"),
    "tabs": ("a.tsv", "sku\tname\nA1\tx, y"),
    "a title and a gap": ("a.csv", "Stock, March;\n;\nsku;name\nA1;x, y\n"),
    "comments": ("a.csv", '# Exported: today\n# By: me\nsku,name\nA1,"x, y"\n'),
    "padding": ("a.csv", 'sku , name\n A1  , "x, y"\n'),
    "row numbers of pandas": ("a.csv", ',sku,name\n0,A1,"x, y"\n'),
    "CR alone": ("a.csv", 'sku,name\rA1,"x, y"\r'),
    "JSON Lines": ("a.jsonl", '\n{"sku": "A1", "name": "x, y"}\r\n\r\n'),
}
BAD_ITEMS = {
    "a short row": ("a.csv", "a,b\n1,2\n3\n", "a.csv:3: this row has 1 cells"),
    "a repeated column": ("a.csv", "a,a\n1,2\n", "a.csv:1: the column 'a'"),
    "a title with no gap": ("a.csv", "Stock,\nsku,name\nA1,x\n", "a.csv:2: column 2 .*line 1 is read as the header"),
    "a header of two rows": ("a.csv", "Key,,Value\na,b,c\n1,2,3\n", "a.csv:2: column 2 has a value here, and no name"),
    "one column, short of quotes": ("a.csv", "name\nSmith, Jo\nLee, Al\n", "a.csv:2: this row has 2 cells"),
    "not a number": ("a.jsonl", '{"a": NaN}', "a.jsonl:1: NaN is not a finite number"),
    "an endless number": ("a.jsonl", '{"a": 1e999}', "a.jsonl:1: 1e999 is not a finite number"),
    "a repeated key": ("a.jsonl", '{"a": 1, "a": 2}', "a.jsonl:1: the key 'a' is repeated"),
    "half a character": ("a.jsonl", '{"a": "\\ud83d"}', "a.jsonl:1: .*half of a character"),
    "a comma after the object": ("a.jsonl", '{"a": 1},', "a.jsonl:1: .*at column 9"),
    "no rows": ("a.csv", "a,b\n", "holds no items"),
    "not an object": ("a.jsonl", "{}\n[1]\n", "a.jsonl:2: each line"),
    "another kind": ("a.xlsx", "", "one of: .jsonl"),
}


@pytest.mark.parametrize(("name", "content", "data"), READ.values(), ids=READ)
def test_read(project, name, content, data):
    assert read_document(project.write(name, content)).data == data


@pytest.mark.parametrize(("name", "content", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(project, name, content, message):
    with pytest.raises(InputError, match=message):
        read_document(project.write(name, content), name)


@pytest.mark.parametrize(("name", "content"), ITEMS.values(), ids=ITEMS)
def test_items(project, name, content):
    assert [item for _, item in read_items(project.write(name, content.encode()), name)] == [
        {"sku": "A1", "name": "x, y"}
    ]


def test_a_cell_with_semicolons_is_no_header_and_spaces_in_quotes_stay(project):
    path = project.write("a.csv", b'#,text\n1,a;b;c\n2 ,"say ""b"" "\n')
    assert list(read_items(path, "a.csv")) == [(2, {"#": "1", "text": "a;b;c"}), (3, {"#": "2", "text": 'say "b" '})]


@pytest.mark.parametrize(("name", "content", "message"), BAD_ITEMS.values(), ids=BAD_ITEMS)
def test_bad_items(project, name, content, message):
    with pytest.raises(InputError, match=message):
        list(read_items(project.write(name, content.encode()), name))
