import pytest

from envclone.trials.answers import MOST_LINES, Answer, agree, disagreements

LONG = "\n".join(map(str, range(MOST_LINES + 1)))
CASES = {
    "the same text": (["yes", "yes"], {}),
    "space at the ends of lines": (["a \r\nb", "\na\nb\n"], {}),
    "JSON in another order and layout": (['{"a": 1, "b": [2]}', '{"b":[2],\n"a":1}'], {}),
    "one word": (["yes", "no", "yes"], {"answer": ["yes", "no", "yes"]}),
    "silence": (["", "no"], {"answer": [None, "no"]}),
    "a nested key": (['{"a": {"n": 1, "m": 0}}', '{"a": {"n": 2, "m": 0}}'], {"$.a.n": ["1", "2"]}),
    "null is not absence": (['{"a b": null}', "{}"], {'$["a b"]': ["null", None]}),
    "2.0 is 2": (['{"n": [2.0, 1e2]}', '{"n": [2, 100]}'], {}),
    "true is not 1": (["true", "1"], {"answer": ["true", "1"]}),
    "JSON beside text": (['{"a": 1}', "one"], {"answer": ['{"a": 1}', "one"]}),
    "a changed line": (["a\nb\nc", "a\nx\nc"], {"line 2": ["b", "x"]}),
    "an added line shifts nothing": (["a\nb\nc", "a\nx\nb\nc"], {"after line 1": [None, "x"]}),
    "both ends": (["a\nb\nc", "x\na"], {"before line 1": [None, "x"], "lines 2 to 3": ["b\nc", None]}),
    "long answers go whole": ([LONG, f"{LONG}0"], {"answer": [LONG, f"{LONG}0"]}),
    "nesting without end": (["[" * 100_000] * 2, {}),
}


def answer(text, code=0, *, truncated=False):
    return Answer("ask", code, text, "", 0.0, truncated)


@pytest.mark.parametrize(("texts", "expected"), CASES.values(), ids=CASES.keys())
def test_where_answers_disagree(texts, expected):
    answers = list(map(answer, texts))
    found = disagreements(answers)
    assert {each.at: list(each.said.values()) for each in found} == expected
    assert agree(answers, found) == (not expected)


@pytest.mark.parametrize("answers", [[answer("", 127)] * 2, [answer("a"), answer("a", truncated=True)]])
def test_what_is_no_whole_answer_is_no_agreement(answers):
    assert disagreements(answers) == []
    assert not agree(answers, [])
