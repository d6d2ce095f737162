"""How one fault goes on: the settings that follow schedules, and the items of the workload that it is for."""

from dataclasses import dataclass
from typing import Any

from envclone.faults.schedule import Schedule, Stage

PROBABILITY = "probability"


@dataclass(frozen=True)
class Course:
    schedules: tuple[tuple[str, Schedule], ...] = ()
    """By the setting's name. All have one clock."""
    first_item: int = 0
    """Where the item clock of its schedules starts."""
    items: range | None = None
    """If given, it hits the exchanges of just these items, however early or late they come."""

    @property
    def by_items(self) -> bool:
        return any(schedule.by_items for _, schedule in self.schedules)

    @property
    def leading(self) -> Schedule | None:
        """The schedule that gives the fault its steps: the first that has any, or else the first."""
        schedules = [schedule for _, schedule in self.schedules]
        return next((each for each in schedules if each.step_count), schedules[0] if schedules else None)

    @property
    def varies_probability(self) -> bool:
        return any(name == PROBABILITY for name, _ in self.schedules)

    def stage(self, item: int, seconds: float) -> Stage:
        """Of the leading schedule, for an item of the workload or so long after the fault began, as its clock is."""
        leading = self.leading
        return leading.at(self._position(item, seconds)) if leading else Stage(None, None)

    def values(self, item: int, seconds: float) -> dict[str, Any]:
        position = self._position(item, seconds)
        return {name: schedule.at(position).value for name, schedule in self.schedules}

    def _position(self, item: int, seconds: float) -> float:
        return max(0, item - self.first_item if self.by_items else seconds)
