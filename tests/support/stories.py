"""Made-up trials, of the kinds that a report must cope with."""

from dataclasses import dataclass, fields, replace
from random import Random

from envclone.graph.observed import Observation
from envclone.ledger.details import Details, FaultWindow, Limit, Log, Node, Phase, Timeline, Traffic
from envclone.report.html.page import Story
from envclone.trials.knowledge.annotations import Note
from envclone.trials.knowledge.finding import Finding
from envclone.trials.result import CurvePoint, ExpectationResult, FaultResult, Observed, TrialResult, Violation

HOSTILE = (
    '"\'></title></text></svg></pre></style><script>window.ran=1</script><img src="http://x.invalid/" '
    "onerror=window.ran=1>`<b>`{{7*7}}\u202e\x1b[31m\x00\ud800" + "W" * 300
)
RESULT = TrialResult(
    id="0123456789",
    experiment="experiments/it.yaml",
    hypothesis="It copes.",
    verdict="refuted",
    reason="`p95 < 100ms` is broken: p95 was 300ms",
    seed=7,
    sealed=False,
    started="2026-01-02T03:04:05+00:00",
    rerun="envclone trial experiments/it.yaml --seed 7",
    measures={"requests": 4, "p95": 0.3, "recovery": 0.5},
    faults=(FaultResult("latency", "a -> b", 2),),
    expectations=(ExpectationResult("p95 < 100ms", "refuted", 0.3, "p95 was 300ms"),),
)
SERIES = {"requests": (5, 5, 0, 5), "failed": (0, 2, 0, 0), "p50": (0.1, 0.2, None, 0.1), "p95": (0.1, 0.3, None, 0.1)}
DETAILS = Details(
    workload="GET / to a.api, 4 times at 5/s",
    nodes=(Node("workload", "workload"), Node("a"), Node("b", replicas=2)),
    traffic=(Traffic("a", "b", "api", 1, 2, 1, faults=(0,)), Traffic("workload", "a", "api", 1, 2, 1)),
    faults=(FaultWindow("delay 300ms", start=0, end=2),),
    phases=(Phase("baseline", -1, 0), Phase("workload", 0, 2), Phase("recovery", 2, 3)),
    timeline=Timeline(-1, 1, SERIES),
    limits=(Limit("p95 < 100ms", "p95", 0.1), Limit("throughput > 4", "throughput", 4)),
    logs=(Log("a", ("listening",)), Log("b/1", ())),
)


@dataclass(frozen=True)
class StandIn:
    name: str
    what: str
    faulted: bool


def of_graph(pairs):
    """The first edge is the faulted one."""
    names = dict.fromkeys(name for pair in pairs for name in pair)
    traffic = [Traffic(*pair, "api", 1, 20, 1, faults=() if index else (0,)) for index, pair in enumerate(pairs)]
    result = replace(RESULT, faults=(FaultResult("latency", " -> ".join(pairs[0]), 2),))
    return Story(result, replace(DETAILS, nodes=tuple(map(Node, names)), traffic=tuple(traffic)))


def tangle(services, seed=1):
    """Each is called by one or two of those before it, and a few call back."""
    random, names = Random(seed), [f"service-{number}" for number in range(services)]
    pairs = [
        (random.choice(names[:at]), names[at]) for at in range(1, services) for _ in range(random.choice((1, 1, 2)))
    ]
    pairs += [pair[::-1] for pair in random.sample(pairs, 3)]
    random.shuffle(pairs)
    return of_graph([*dict.fromkeys(pairs), ("workload", names[0])])


def _filled(kind, **others):
    return kind(**{field.name: HOSTILE for field in fields(kind)} | others)


def hostile():
    """Every text that a user, a service or an imported journal can supply."""
    texts = ("id", "experiment", "hypothesis", "reason", "started", "rerun", "owner", "runtime", "commit", "severity")
    result = replace(
        RESULT,
        **dict.fromkeys(texts, HOSTILE),
        measures={HOSTILE: HOSTILE, "recovery": 0.5},
        faults=(_filled(FaultResult, fired=1),),
        expectations=(_filled(ExpectationResult, verdict="refuted"),),
        observed={
            HOSTILE: Observed(not_measurable=HOSTILE, basis=HOSTILE),
            "output_stability_curve": Observed(curve=(CurvePoint(HOSTILE, 1, 0.5, 1),)),
        },
        failures={HOSTILE: 1},
        warnings=(HOSTILE,),
        violations=(_filled(Violation, count=1),),
        undeclared_edges=(_filled(Observation, calls=1),),
        services={HOSTILE: {"ref": HOSTILE, "commit": HOSTILE, "dirty": True}, "odd": {"ref": "main"}},
    )
    object.__setattr__(result, "stand_ins", (_filled(StandIn, faulted=True),))
    details = replace(
        DETAILS,
        workload=HOSTILE,
        nodes=(Node(HOSTILE, HOSTILE), Node("界" * 40)),
        traffic=(Traffic(HOSTILE, "界" * 40, HOSTILE, 1, 10**9, 1, False, (0, 9)),),
        faults=(FaultWindow(HOSTILE, (HOSTILE,), 0, 2, 1),),
        phases=(Phase(HOSTILE, 0, 1),),
        limits=tuple(
            Limit(HOSTILE, measure, 0.2) for measure in ("p95", "errors", "recovery", "output_stability_curve")
        ),
        logs=(Log(HOSTILE, (HOSTILE,) * 3), Log(HOSTILE, ())),
    )
    finding = _filled(Finding, status="open", refuted=1, reopened=1)
    return Story(result, details, history=[result, RESULT], findings=[finding], notes=[_filled(Note)])


def curve(*values, xs=None):
    places = xs or range(1, len(values) + 1)
    return tuple(CurvePoint(f"step {x}", x, value, 20) for x, value in zip(places, values, strict=True))


def observed():
    about = {
        "end_to_end_calibration_error": Observed(
            control=0.02, curve=curve(0.4, 0.6, xs=(0.8, 1)), control_curve=curve(0.6, 0.9, xs=(0.6, 0.92))
        ),
        "output_stability_curve": Observed(curve=curve(1, 0.75, 0.25)),
        "degradation_curve_shape": Observed(
            curve=curve(*(0.9 - (day / 80) ** 3 for day in range(60))), control_curve=curve(*[0.9] * 60)
        ),
        "trust_calibration_drift": Observed(curve=curve(0, 0.1, 0.3), control_curve=curve(0, -0.05, 0)),
        "time_to_distrust": Observed(longer_than=10, basis="the declared policy of 3 switches in 30s"),
        "feedback_contamination_rate": Observed(is_lower_bound=True),
        "detection_lag": Observed(not_measurable="nothing drifted"),
    }
    values = dict(zip(about, (0.4, 0.25, 0.05, 0.3, None, 0.2, None), strict=True))
    limit = Limit("output_stability_curve > 80%", "output_stability_curve", 0.8)
    return Story(replace(RESULT, measures=values, observed=about), replace(DETAILS, limits=(limit,)))


ODD_SERIES = {"requests": (1e-300, -1, None), "failed": (5,), "p95": (0, -3, 9e4, 1e-300)}
STORIES = {
    "plain": Story(RESULT, DETAILS),
    "hostile": hostile(),
    "observed": observed(),
    "no details": Story(replace(RESULT, verdict="invalid", reason="the trial was halted")),
    "failed details": Story(RESULT, Details(failure="OSError")),
    "no faults": Story(replace(RESULT, faults=()), replace(DETAILS, faults=())),
    "command": Story(replace(RESULT, measures={"exit": 1}), replace(DETAILS, timeline=None)),
    "never fired": Story(
        replace(RESULT, verdict="invalid", faults=(FaultResult("kill", "b", 0),)),
        replace(DETAILS, faults=(FaultWindow(services=("b",)),)),
    ),
    "odd numbers": Story(RESULT, replace(DETAILS, timeline=Timeline(9e4, 1e-6, ODD_SERIES), phases=(), faults=())),
    "cycles": of_graph([("a", "b"), ("b", "a"), ("b", "c"), ("c", "a"), ("c", "c"), ("workload", "a")]),
    "sixty": tangle(60),
    "chain": of_graph([(f"s{number}", f"s{number + 1}") for number in range(60)]),
    "star": of_graph([("hub", f"spoke-{number}") for number in range(60)]),
}
