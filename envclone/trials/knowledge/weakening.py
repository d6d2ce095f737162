"""Whether one version of an experiment asks less than another. A change that cannot be ordered counts as weaker."""

import math
from collections.abc import Collection, Iterator

from envclone.model.expectation import COMPARISONS, MEASURES
from envclone.model.observe_measures import AI_MEASURES
from envclone.trials.knowledge.terms import TIMED, Part, Terms
from envclone.trials.measures import PERCENTILES, show_value

REMARKS = ("hypothesis", "owner", "severity")
"""Keys that have no bearing on a verdict."""
HARSHER_WHEN_MORE = {"probability": 1.0, "first": math.inf, "duration": math.inf}
"""Settings of any fault, each with its value when it is left out."""
HARSHER_DIRECTION = {
    ("latency", "delay"): 1,
    ("slow-stream", "delay"): 1,
    ("bandwidth", "rate"): -1,
    ("throttle", "rate"): -1,
}
MASKING_KINDS = ("respond", "mutate", "command")
"""These can stand in for a broken service, or mend what a probe looks at."""
SIGNED = ("downstream_decision_impact", "trust_calibration_drift")
"""The measures that can be negative."""
UPPER, LOWER = ("<", "<="), (">", ">=")


def weakenings(old: Terms, new: Terms) -> list[str]:
    """Each way in which `new` may hold where `old` would not."""
    rules = {
        "expect": _expectations,
        "abort_when": _aborts,
        "faults": _faults,
        "workload": _workload,
        "ok": _checks,
        "probes": _probes,
        "files": _files,
        "observe": _observe,
        "experiment": _other_keys,
    }
    if any(_name(each) in AI_MEASURES for each in (*old.get("expect", ()), *old.get("abort_when", ()))):
        # Harsher is not harder for these: a gross fault is noticed sooner, and a timeout invents no answer.
        del rules["faults"], rules["workload"]
    found = [reason for rule in rules.values() for reason in rule(old, new)]
    others = sorted((old.keys() | new.keys()) - rules.keys())
    return list(dict.fromkeys([*found, *(f"the {name} changed" for name in others if old.get(name) != new.get(name))]))


def _expectations(old: Terms, new: Terms) -> Iterator[str]:
    for condition in old.get("expect", ()):
        heirs = [each for each in new.get("expect", ()) if each.get("measure") == condition.get("measure")]
        if not any(_implies(heir, condition) for heir in heirs):
            yield f"`{_shown(condition)}` " + (f"became `{_shown(heirs[0])}`" if heirs else "was dropped")


def _aborts(old: Terms, new: Terms) -> Iterator[str]:
    for condition in old.get("abort_when", ()):
        heirs = [each for each in new.get("abort_when", ()) if each.get("measure") == condition.get("measure")]
        if not any(_implies(condition, heir) for heir in heirs):
            yield f"it no longer aborts when `{_shown(condition)}`"


def _implies(first: Part, second: Part) -> bool:
    """Whether every value that meets the first meets the second."""
    if first == second:
        return True
    given, limit = str(first.get("comparison")), first.get("limit")
    wanted, bound = str(second.get("comparison")), second.get("limit")
    if not (isinstance(limit, int | float) and isinstance(bound, int | float)):
        return (given, wanted) == ("==", "!=") and limit != bound and type(limit) is type(bound)
    if given not in COMPARISONS or wanted not in COMPARISONS:
        return False
    if given == "==" or ((given, limit) == ("<=", 0) and _name(first) in MEASURES.keys() - SIGNED):
        return COMPARISONS[wanted](limit, bound)
    if wanted == "!=":
        return not COMPARISONS[given](bound, limit)
    if {given, wanted} <= {*UPPER} or {given, wanted} <= {*LOWER}:
        return COMPARISONS[wanted](limit, bound) or (limit == bound and "=" not in given)
    return False


def _faults(old: Terms, new: Terms) -> Iterator[str]:
    unused = list(new.get("faults", ()))
    for fault in old.get("faults", ()):
        named = f"{fault.get('kind')} on {fault.get('target')}"
        alike = [each for each in unused if not _changed(fault, each).intersection(("kind", "target"))]
        if not alike:
            yield f"the fault {named} was dropped"
            continue
        unused.remove(heir := min(alike, key=lambda each: (len(_milder(fault, each)), each != fault)))
        yield from (f"`{key}` of {named} {how}" for key, how in _milder(fault, heir))
    for fault in unused:
        if fault.get("kind") in MASKING_KINDS:
            yield f"the new fault {fault['kind']} on {fault.get('target')} may hide the failure"


def _milder(old: Part, new: Part) -> list[tuple[str, str]]:
    found = []
    for key in sorted(_changed(old, new, but=(TIMED,))):
        direction = 1 if key in HARSHER_WHEN_MORE else HARSHER_DIRECTION.get((str(old.get("kind")), key), 0)
        growth = _growth(old, new, key, HARSHER_WHEN_MORE.get(key, math.nan)) * direction
        # With `first`, a wider match would spend the fault on other requests.
        is_wider = key == "match" and key not in new and "first" not in new
        if not (growth > 0 or is_wider):
            found.append((key, "is milder" if growth < 0 else "changed"))
    return found


def _workload(old: Terms, new: Terms) -> Iterator[str]:
    before, after = _only(old, "workload"), _only(new, "workload")
    for key in sorted(_changed(before, after)):
        growth = _growth(before, after, key, 0.0)
        if key in ("rate", "count") and growth < 0:
            yield f"the workload's `{key}` is lower"
        elif key in ("rate", "count") and growth > 0:
            if _is_eased_by_load(old, new):
                yield f"the workload's `{key}` is higher, which makes an expectation easier to meet"
        elif key in ("timeout", "warmup") and growth > 0:
            yield f"the workload's `{key}` is longer"
        elif not (key in ("timeout", "warmup") and growth < 0):
            yield f"the workload's `{key}` changed"
    if _growth(before, after, "rate", 0.0) > 0 and any(TIMED in fault for fault in old.get("faults", ())):
        yield "the workload's `rate` is higher, which shortens or shifts its faults' schedules"
    is_timed = any("after" in fault or "duration" in fault for fault in old.get("faults", ()))
    if is_timed and _growth(before, after, "rate", 0.0) > 0 and _seconds(after) < _seconds(before):
        yield "the workload ends sooner, and its faults with it"


def _is_eased_by_load(old: Terms, new: Terms) -> bool:
    """More requests reach a lower limit sooner, and dilute the share of a fault that hits only some of them."""
    conditions = old.get("expect", ())
    has_share = any(_name(each) in ("errors", "amplification", *PERCENTILES) for each in conditions)
    is_partial = "window" in _only(new, "experiment") or any("first" in fault for fault in new.get("faults", ()))
    return any(each.get("comparison") in LOWER for each in conditions) or (has_share and is_partial)


def _checks(old: Terms, new: Terms) -> Iterator[str]:
    before, after = old.get("ok", []), new.get("ok", [])
    steps = [check.get("step") for check in before if "status" not in check and check not in after]
    for step in {check.get("step") for check in (*before, *after)}:
        if not _statuses(after, step) <= _statuses(before, step):
            steps.append(step)
    yield from sorted(f"`ok` of step {str(step).removesuffix('.0')} accepts other replies" for step in steps)


def _statuses(checks: list[Part], step: object) -> set[str]:
    listed = [str(check["status"]) for check in checks if check.get("step") == step and "status" in check]
    return set(listed[0].split()) if listed else set(map(str, range(100, 400)))


def _probes(old: Terms, new: Terms) -> Iterator[str]:
    heirs = {probe.get("name"): probe for probe in new.get("probes", ())}
    for probe in old.get("probes", ()):
        if (heir := heirs.get(name := probe.get("name"))) is None:
            yield f"the probe {name} was dropped"
        elif _changed(probe, heir, but=("within", "timeout")):
            yield f"the probe {name} changed"
        elif _growth(probe, heir, "within", 0.0) > 0:
            yield f"the probe {name} waits longer"


def _files(old: Terms, new: Terms) -> Iterator[str]:
    contents = {file.get("name"): file.get("content") for file in new.get("files", ())}
    for file in old.get("files", ()):
        if contents.get(name := file.get("name")) != file.get("content"):
            yield f"{name} changed" if name in contents else f"{name} is no longer used"


def _observe(old: Terms, new: Terms) -> Iterator[str]:
    """Even a new key can ease a measure, as an `alarm` excuses an answer."""
    if "observe" in old:
        yield from (
            f"`observe.{key}` changed" for key in sorted(_changed(_only(old, "observe"), _only(new, "observe")))
        )


def _other_keys(old: Terms, new: Terms) -> Iterator[str]:
    changed = _changed(_only(old, "experiment"), _only(new, "experiment"), but=REMARKS)
    return (f"`{key}` changed" for key in sorted(changed))


def _only(terms: Terms, section: str) -> Part:
    return next(iter(terms.get(section, ())), {})


def _changed(old: Part, new: Part, but: Collection[str] = ()) -> set[str]:
    return {key for key in old.keys() | new.keys() if key not in but and old.get(key) != new.get(key)}


def _growth(old: Part, new: Part, key: str, default: float) -> float:
    """NaN, which is neither above nor below 0, if either is not a number."""
    before, after = old.get(key, default), new.get(key, default)
    return math.nan if isinstance(before, str) or isinstance(after, str) else after - before


def _seconds(workload: Part) -> float:
    count, rate = workload.get("count", 0.0), workload.get("rate", 0.0)
    return 0.0 if isinstance(count, str) or isinstance(rate, str) or not rate else round(count / rate, 6)


def _name(condition: Part) -> str:
    return str(condition.get("measure")).partition("(")[0]


def _shown(condition: Part) -> str:
    measure, limit = str(condition.get("measure")), condition.get("limit")
    value = show_value(measure, limit) if isinstance(limit, int | float) else "..."
    return f"{measure} {condition.get('comparison')} {value}"
