"""Seeded damage to a valid document or text."""

import copy
import re

ODD_VALUES = (
    None, True, False, 0, -1, 1.5, 10**30, 1e308, "", " ", "#", "#/", "a/b~c", "{", "\0", "é\ud800", "../gone.json",
    [], [[]], [None], [{}], ["a", "a"], {}, {"": {}}, {"$ref": "#"}, {"$ref": 1}, {"type": []}, {"type": "array"},
)  # fmt: skip
ODD_TEXTS = ("'", '"', "`", "(", ")", "[", "]", "{", "}", ";", ",", ".", "\\", "$$", "/*", "--", "\0", "\r", "é", "²")
PIECE = re.compile(r"\w+|\s+|.", re.DOTALL)


def _slots(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _slots(holder[key])


def mutated_document(document, rng):
    """With one to three parts replaced, removed, wrapped, or put under another's key."""
    root = [copy.deepcopy(document)]
    for _ in range(rng.randint(1, 3)):
        slots = list(_slots(root))
        (holder, key), (other, other_key) = rng.choice(slots), rng.choice(slots)
        if rng.random() < 0.6:  # A part of the same kind is likelier to get past the first checks.
            other, other_key = rng.choice([slot for slot in slots if type(slot[0][slot[1]]) is type(holder[key])])
        match rng.randrange(9):
            case 0 | 6 if holder is not root:
                del holder[key]
            case 1 | 7 | 8:
                holder[key] = copy.deepcopy(other[other_key])
            case 2:
                holder[key] = [holder[key]]
            case 3 if isinstance(holder, dict):
                holder[str(other_key)] = copy.deepcopy(rng.choice((holder[key], other[other_key])))
            case 4 if isinstance(holder[key], str):
                holder[key] = mutated_text(holder[key], rng)
            case _:
                holder[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return root[0]


def mutated_text(text, rng):
    """With one to three runs of words or signs replaced, removed or repeated elsewhere, or with its end cut off."""
    pieces = PIECE.findall(text)
    for _ in range(rng.randint(1, 3)):
        at, source = rng.randint(0, len(pieces)), rng.randint(0, len(pieces))
        borrowed = [" ", *pieces[source : source + rng.randint(1, 6)], " "]
        put = rng.choice(([], [], [rng.choice(ODD_TEXTS)], borrowed, borrowed))
        pieces[at : at + rng.choice((0, 1, 1, 2, 4)) if rng.randrange(30) else None] = put
    return "".join(pieces)
