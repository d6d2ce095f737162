"""The order in which an attempt meets the policy's gates, each of which refuses if it cannot do its check."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.api.consent import Consent
from envclone.api.safeguards.images import killed_with_volumes
from envclone.api.safeguards.subjects import Subject
from envclone.clones.live import LiveClone
from envclone.clones.making import Progress, current_user
from envclone.graph.colours import joint_colour
from envclone.ledger.home import Home
from envclone.model.colours import RED
from envclone.model.errors import CloneError, PolicyError, Problem
from envclone.model.settings import Settings
from envclone.policy.approval import approval_among, needs_code
from envclone.policy.blackout import in_blackout
from envclone.policy.limits import over_limits

if TYPE_CHECKING:
    from envclone.ledger.approvals import Approval, Approvals
    from envclone.trials.result import TrialResult


@dataclass
class Passage:
    """One attempt's way through the gates."""

    subject: Subject
    settings: Settings
    project: Path
    _spent: "Approval | None" = None
    _has_clone: bool = False

    @property
    def approver(self) -> str | None:
        return self._spent.approver if self._spent else None

    def clear(self, consent: Consent, progress: Progress) -> None:
        """What costs nothing comes first, and the owners are told last, so that they hear only of what will happen."""
        policy = self.settings.policy
        consent.check_against(policy)
        approval = self._decide(consent)
        if policy.preflight:
            self._preflight(consent, progress)
            self._refuse_blackout()
        if approval:
            self._spend(approval)
        if policy.notify:
            with self.refunding():
                self._notify(progress)

    def guard(self, make_clone: Callable[[], LiveClone]) -> LiveClone:
        """A trial's first clone may take long to build, or fail. A later one only runs a command's baseline."""
        if self._has_clone:
            return make_clone()
        with self.refunding():
            clone = make_clone()
            try:
                self._refuse_blackout()
                self._refuse_unseen_red(clone)
            except BaseException:
                clone.remove()
                raise
        self._has_clone = True
        return clone

    def guard_control(self, make_clone: Callable[[], LiveClone]) -> LiveClone:
        """It comes first and breaks nothing, so the last gates wait for the clone that gets the faults."""
        with self.refunding():
            return make_clone()

    @contextmanager
    def refunding(self, errors: tuple[type[BaseException], ...] = (BaseException,)) -> Iterator[None]:
        """The code stays valid if this fails, since nothing has been broken."""
        try:
            yield
        except errors:
            self.refund()
            raise

    def refund(self) -> None:
        if self._spent:
            with suppress(CloneError):
                self._approvals().keep(self._spent)

    def clear_again(self) -> None:
        """The gates that ask nobody, for one more attempt of a series that has passed the others."""
        attempt, policy = self.subject.attempt, self.settings.policy
        with failing_closed("limits"):
            _refuse(over_limits(attempt, policy.limits))
        self._refuse_blackout()

    def _decide(self, consent: Consent) -> "Approval | None":
        attempt, policy, approval = self.subject.attempt, self.settings.policy, None
        with failing_closed("limits"):
            problems = list(over_limits(attempt, policy.limits))
        with failing_closed("blackout"):
            problems += in_blackout(attempt, policy.blackout, time.time())
        if policy.ladder:
            from envclone.policy.ladder import missing_rung

            with failing_closed("ladder"):
                problems += missing_rung(attempt, self._latest_of)
        if policy.preflight:
            from envclone.api.safeguards.preflight import unanswerable

            problems += unanswerable(self.settings, consent)
        if needs_code(attempt, policy.approve):
            with failing_closed("approve"):
                given = [self._approvals().find(code) for code in consent.codes]
                remedy = consent.how_to_approve(self.subject.approve_command)
                found = approval_among(given, attempt, self.subject.digest, remedy, time.time())
            if isinstance(found, Problem):
                problems.append(found)
            else:
                approval = found
        _refuse(problems)
        return approval

    def _refuse_blackout(self) -> None:
        with failing_closed("blackout"):
            _refuse(in_blackout(self.subject.attempt, self.settings.policy.blackout, time.time()))

    def _refuse_unseen_red(self, clone: LiveClone) -> None:
        attempt = self.subject.attempt
        if attempt.severity == RED or not self.settings.policy.goes_by_colour:
            return
        with failing_closed("ladder" if self.settings.policy.ladder else "approve"):
            storing = killed_with_volumes(clone.record, attempt.faults)
        if storing and joint_colour(attempt.faults, attempt.constellation, storing) == RED:
            message = (
                f"{attempt.name} passed the policy as {attempt.severity}, but it kills {', '.join(storing)}, "
                "whose image stores data in a VOLUME; give the experiment `severity: red`"
            )
            raise PolicyError(Problem("is-red", message, attempt.location))

    def _preflight(self, consent: Consent, progress: Progress) -> None:
        from envclone.api.safeguards.preflight import failed_steps

        with failing_closed("preflight"):
            if problem := next(failed_steps(self.settings, self.project, consent, progress), None):
                raise PolicyError(problem)

    def _spend(self, approval: "Approval") -> None:
        with failing_closed("approve"):
            if not self._approvals().spend(approval, time.time()):
                message = (
                    f"the code has just been used, or has expired; get another with `{self.subject.approve_command}`"
                )
                raise PolicyError(Problem("not-approved", message))
        self._spent = approval

    def _notify(self, progress: Progress) -> None:
        from envclone.api.safeguards.notifying import delivery_failure
        from envclone.policy.notices import notice_of

        assert self.settings.policy.notify
        progress("notify", "running", False)
        with failing_closed("notify"):
            notice = notice_of(self.subject.attempt, current_user(), self.approver)
            failure = delivery_failure(self.settings.policy.notify, notice, self.project)
        if failure:
            message = f"policy.notify must reach the owners first, and {failure}"
            raise PolicyError(Problem("not-notified", message, self.settings.origin.at("policy", "notify")))
        progress("notify", "sent", True)

    def _latest_of(self, colour: str) -> "Iterable[TrialResult]":
        from envclone.api.safeguards.past import latest_trials

        return latest_trials(self.project, lambda record: record.get("fault_colour") == colour).values()

    def _approvals(self) -> "Approvals":
        from envclone.ledger.approvals import Approvals

        return Approvals(Home.of_user(), str(self.project))


@contextmanager
def failing_closed(key: str) -> Iterator[None]:
    try:
        yield
    except PolicyError:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, CloneError | OSError) else repr(error)
        message = f"policy.{key} could not be checked, so nothing may start until that is mended: {cause}"
        raise PolicyError(Problem("check-failed", message)) from None


def _refuse(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise PolicyError(*found)
