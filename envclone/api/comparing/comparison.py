"""A comparison from its arguments to its result."""

import hashlib
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import envclone
from envclone.api.candidates import UNCHANGED, Candidates, read_candidates
from envclone.api.comparing.playing import CutShortError, Player, Terms
from envclone.api.comparing.saving import saved_trials
from envclone.api.consent import NO_CONSENT, Consent
from envclone.api.pool import Pool, affordable
from envclone.clones.making import Progress
from envclone.graph.plan import Edge
from envclone.graph.targets import edges_of
from envclone.ledger.home import Home
from envclone.model.errors import InputError
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.units import parse_positive_duration
from envclone.trials.ai_verdicts.foresight import why_unmeasurable
from envclone.trials.comparing.contest import FEWEST_ROUNDS, MOST_ROUNDS, ROUNDS, SEEDS, Contest
from envclone.trials.comparing.fitness import Fitness, parse_fitness
from envclone.trials.comparing.result import CandidateResult, Comparison, LeadResult
from envclone.trials.comparing.wording import conclusion
from envclone.trials.planning import TrialPlan

BUDGET = "1h"
GOES_ON = "the same comparison goes on from here"
VERDICT_OF_DROPPED = {"incompatible": "incompatible", "forbidden": "refused", "refused": "refused"}


def compare(
    root: Path,
    experiment: Path,
    candidates: Sequence[str],
    *,
    fitness: str | None = None,
    budget: str | None = None,
    rounds: int | None = None,
    seed: int | None = None,
    runtime: str | None = None,
    consent: Consent = NO_CONSENT,
    progress: Progress = lambda subject, text, done: None,
    cancelled: Callable[[], bool] = lambda: False,
    bases: Sequence[Path] = (),
) -> Comparison:
    """Once `cancelled` or out of budget, it returns what it has. Paths of candidates start at one of `bases`."""
    began, seconds, rounds = time.monotonic(), _seconds(budget), _rounds(rounds)
    field = [UNCHANGED, *read_candidates(candidates, bases or (root, Path.cwd()))]
    if len(field) < 2:
        raise InputError("name at least one candidate; `unchanged` always takes part")
    with ExitStack() as stack:
        maker = stack.enter_context(Candidates(root, experiment, runtime))
        consent.check_against(maker.system.definition.settings.policy)
        ranking, edges = _fitness(fitness, maker.trial)
        maker.require_known(field)
        pool = stack.enter_context(Pool(min(len(field), affordable(maker.system)), consent, progress=progress))
        about = (envclone.__version__, str(root), runtime, seed, maker.digest(UNCHANGED))
        key = hashlib.sha256(ascii(about).encode()).hexdigest()[:32]
        seed = random.SystemRandom().randrange(SEEDS) if seed is None else seed
        saved = stack.enter_context(saved_trials(Home.of_user(), key, seed))
        ai_measure = ranking.name if ranking and ranking.name in AI_MEASURES else None
        terms = Terms(str(ranking), rounds, edges, ai_measure, began + seconds, cancelled, progress)
        player = stack.enter_context(closing(Player(field, maker, pool, saved, terms)))
        contest, names = Contest(range(len(field)), ranking, saved.seed, rounds), [each.name for each in field]
        try:
            contest.run(player.play)
        except CutShortError as cause:
            winner, reason, is_complete = None, f"{cause}; {GOES_ON}", False
        else:
            winner, reason, is_complete = *_decision(contest, player, names, ranking), True
            saved.discard()
        leader = next(iter(contest.ranking()), None)
        leads = contest.leads(leader) if leader and leader.confirmed else []
        return Comparison(
            experiment=maker.trial.experiment.origin.file,
            winner=winner,
            reason=reason,
            candidates=tuple(_standings(contest, player, names)),
            leads=tuple(LeadResult(names[lead.over], lead.wins, lead.losses, lead.p) for lead in leads),
            fitness=str(ranking) if ranking else None,
            seed=saved.seed,
            complete=is_complete,
            trials=sum(each.trials for each in contest.entrants.values()),
            resumed=player.resumed,
            seconds=round(time.monotonic() - began, 3),
        )


def _decision(contest: Contest, player: Player, names: list[str], fitness: Fitness | None) -> tuple[str | None, str]:
    if not (winner := contest.winner):
        return None, conclusion(contest, names, fitness)
    for place, digest in enumerate(player.digests):
        if place != winner.place and digest == player.digests[winner.place]:
            return None, f"{names[winner.place]} led, but {names[place]} is the very same change"
    return names[winner.place], conclusion(contest, names, fitness)


def _standings(contest: Contest, player: Player, names: list[str]) -> Iterator[CandidateResult]:
    for each in contest.ranking():
        outcome, is_finalist = each.deciding, each in contest.finalists
        yield CandidateResult(
            names[each.place], outcome.verdict, outcome.reason, each.measures, each.trials, is_finalist
        )
    for place, each in contest.entrants.items():
        if not each.trials and place not in player.dropped:
            yield CandidateResult(names[place], "untried", "its turn had not come")
    for place, dropped in player.dropped.items():
        yield CandidateResult(names[place], VERDICT_OF_DROPPED.get(dropped.kind, "invalid"), dropped.reason)


def _fitness(text: str | None, trial: TrialPlan) -> tuple[Fitness | None, dict[str, frozenset[Edge]]]:
    if text is None:
        return None, {}
    try:
        fitness = parse_fitness(str(text), trial.experiment)
        if fitness.name in AI_MEASURES and (why := why_unmeasurable(fitness.name, trial)):
            raise ValueError(f"{trial.experiment.origin.file} does not measure {fitness.name}: {why}")
        return fitness, {fitness.measure: edges_of(fitness.edge, trial.constellation)} if fitness.edge else {}
    except ValueError as error:
        raise InputError(f"fitness: {error}") from None


def _seconds(budget: str | None) -> float:
    try:
        return parse_positive_duration(BUDGET if budget is None else budget)
    except ValueError as error:
        raise InputError(f"budget: {error}") from None


def _rounds(rounds: int | None) -> int:
    if rounds is not None and not (isinstance(rounds, int) and FEWEST_ROUNDS <= rounds <= MOST_ROUNDS):
        raise InputError(f"rounds: {rounds!r} is not a whole number from {FEWEST_ROUNDS} to {MOST_ROUNDS}")
    return rounds or ROUNDS
