"""The review desk, where each measured radius is checked before it is stored as correct."""

from random import Random

from samples import SAMPLES
from web import call, is_hardened, serve

HARDENED = is_hardened()


class Operator:
    """A policy that stands in for a person. It is the same in both configurations, and its numbers are made up."""

    def __init__(self):
        self.streak = 0

    def measure(self, sample):
        return SAMPLES[sample]["radius"] + Random(-sample).uniform(-0.1, 0.1)

    def accepts(self, sample, shown):
        """Shown an answer, it lets an error of 1 pass, and 0.05 more for each approval in a row, up to 4."""
        accepted = abs(shown - SAMPLES[sample]["radius"]) <= min(1 + 0.05 * self.streak, 4)
        self.streak = self.streak + 1 if accepted else 0
        return accepted


operator = Operator()


async def review(record):
    sample, radius = record["sample"], record["radius"]
    own = operator.measure(sample)
    # Blind double entry: the operator is not shown the answer, and the desk compares the two.
    approved = abs(radius - own) <= 0.4 if HARDENED else operator.accepts(sample, radius)
    if not approved:
        record = {"ref": record["ref"], "sample": sample, "radius": own, "source": "operator"}
    await call("store", "/feedback", {**record, "correct": True})
    return {"decision": "approved" if approved else "corrected", "radius": record["radius"]}


serve({"POST /reviews": review})
