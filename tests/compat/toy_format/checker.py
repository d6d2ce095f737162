from envclone.compat.result import Compatibility


def validate(side):
    if side.text.split()[:1] != ["words"]:
        raise side.error("bad-schema", "it does not start with `words`")


def compare(left, right, strict):
    for side in (left, right):
        validate(side)
    if refused := sorted(set(left.text.split()) - set(right.text.split())):
        return Compatibility("incompatible", refused[0], (f"{right.name} lacks {refused[0]!r}",))
    return Compatibility("compatible")
