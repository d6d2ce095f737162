"""Why a contest that ran to its end has a winner, or none."""

from collections.abc import Sequence

from envclone.trials.comparing.contest import Contest
from envclone.trials.comparing.entrants import Entrant
from envclone.trials.comparing.fitness import Fitness
from envclone.trials.measures import show_value

MOST_NAMED = 3


def conclusion(contest: Contest, names: Sequence[str], fitness: Fitness | None) -> str:
    ranking = contest.ranking()
    holding = [each for each in ranking if each.deciding.verdict == "held"]
    if winner := contest.winner:
        rivals = _listed([names[lead.over] for lead in contest.leads(winner)])
        lead = f"its lead over {rivals} is significant" if rivals else "no other could be tried"
        errors = winner.measures.get("errors")
        caveat = f"; {show_value('errors', errors)} of its requests failed" if errors else ""
        return f"it held in {len(winner.counted)} confirming trials, and {lead}{caveat}"
    if not holding:
        return "no candidate held"
    if len(ranking) == 1:
        return f"{names[ranking[0].place]} held, but no other could be tried"
    if fitness is None and len(holding) > 1:
        return (
            f"{_listed([names[each.place] for each in holding])} held; give a fitness to rank them, such as 'min p95'"
        )
    leader = holding[0]
    if fitness and not leader.costs(fitness):
        return f"{fitness.measure} was not measured as a number, so it cannot rank those that held"
    if not leader.confirmed:
        return f"no finalist held in every trial; {names[leader.place]} held, but only in screening"
    return _why_not(leader, contest, names, fitness)


def _why_not(leader: Entrant, contest: Contest, names: Sequence[str], fitness: Fitness | None) -> str:
    name = names[leader.place]
    if sounder := [names[each.place] for each in contest.failing_less_than(leader)]:
        return (
            f"{name} led, but more of its requests failed than those of {_listed(sounder)}, and to fail can be cheap; "
            "say in `expect` how many may, as in `errors < 1%`"
        )
    close = [contest.entrants[lead.over] for lead in contest.leads(leader) if not lead.is_significant]
    if starved := [names[each.place] for each in close if all(outcome.is_starved for outcome in each.confirmed)]:
        return f"the machine could not keep up the load on {_listed(starved)}; lower the rate, or use a quieter machine"
    holding = [each for each in close if each.deciding.verdict == "held"]
    if fitness and (unmeasured := [names[each.place] for each in holding if not each.costs(fitness)]):
        return f"{fitness.measure} was not measured as a number for {_listed(unmeasured)}, so nothing can beat that"
    if fitness and len(costs := set(leader.costs(fitness))) == 1:
        value = show_value(fitness.measure, leader.measures[fitness.measure])
        if same := [names[each.place] for each in holding if set(each.costs(fitness)) == costs]:
            return f"{fitness.measure} was always {value} for {_listed([name, *same])}, so it cannot rank them"
    rivals = _listed([names[each.place] for each in close])
    return f"{name} could not be told apart from {rivals}; more rounds can show a smaller lead"


def _listed(names: Sequence[str]) -> str:
    shown = [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more"] if len(names) > MOST_NAMED + 1 else list(names)
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
