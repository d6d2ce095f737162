"""The measures that an expectation can name."""

from collections.abc import Iterator

from envclone.model.expectation import COMPARISONS, EDGE_MEASURES, MEASURES
from envclone.model.observe_measures import AI_MEASURES
from scripts.reference.writing import Fact, code, table


def page() -> Iterator[str]:
    yield from ("# Measures", "", f"An expectation is a measure or a probe, one of {code(*COMPARISONS)}, and a limit.")
    yield from ("In JSON, shares are fractions and times are seconds.", "")
    yield from ("## Of any system", "", "[Experiments](../experiments.md#measures) defines them.", "")
    rows = [(code(_written(name)), unit) for name, unit in MEASURES.items() if name not in AI_MEASURES]
    yield from table(("measure", "unit"), rows)
    yield from ("## Of AI systems", "", "[Observing an AI system](../observe.md#the-measures) defines them.", "")
    yield from table(
        ("measure", "unit", "better", "reads from `observe`", "runs a control"),
        (
            (code(name), m.unit, "higher" if m.higher_is_better else "lower", code(*m.reads), "yes" * m.uses_control)
            for name, m in AI_MEASURES.items()
        ),
    )


def facts() -> Iterator[Fact]:
    yield from ((_written(name), unit) for name, unit in MEASURES.items())
    yield from (("comparisons", comparison) for comparison in COMPARISONS)


def _written(name: str) -> str:
    return f"{name}(a -> b)" if name in EDGE_MEASURES else name
