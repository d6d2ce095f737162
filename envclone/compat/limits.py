"""Where a comparison gives up, so that every one ends in time."""

from time import monotonic

MOST_VALUES = 200_000  # JSON values in one schema file
MOST_CHARACTERS = 32_000_000  # of all the strings in one schema
MOST_DIGITS = 4_000  # of one number
MOST_NESTING = 100  # levels of JSON in one schema file
MOST_REFERENCED = 2_000  # distinct subschemas that one side refers to
MOST_APPLIED = 20_000  # subschemas that apply to one value, repeats counted
MOST_WITNESS_DEPTH = 64
MOST_WITNESS_SIZE = 1_000_000  # values and characters in all
MOST_WITNESS_ITEMS = 10_000  # of one array or object
MOST_WITNESS_CHARACTERS = 100_000  # of one string
MOST_VALIDATIONS = 500_000  # subschemas that a validator may apply to one witness
MOST_PATTERN_STATES = 20_000
MOST_REASONS = 10  # that one verdict gives
MOST_STEPS = 2_000_000
MOST_FURTHER_STEPS = 20_000  # in search of more reasons, once there is a witness
MOST_SECONDS = 10


class Undecided(Exception):
    """The verdict is `unknown`, and the message says why."""


class Budget:
    """The work left to one comparison. Steps make the verdict repeatable; the clock is a backstop."""

    def __init__(self, steps: int | None = None) -> None:
        self._steps = self._most_steps = steps or MOST_STEPS
        self._deadline = monotonic() + MOST_SECONDS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Undecided(f"the comparison passed its limit of {self._most_steps:,} steps")
        if monotonic() > self._deadline:
            raise Undecided(f"the comparison passed its limit of {MOST_SECONDS} seconds")
