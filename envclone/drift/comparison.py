"""A project against one export."""

from collections.abc import Mapping

from envclone.drift.conditions import Measured, compare_conditions, measure
from envclone.drift.edges import compare_edges, configured_edges
from envclone.drift.names import Names
from envclone.drift.production import Production
from envclone.drift.services import compare_resources, compare_services
from envclone.drift.tally import ASPECTS, Tally
from envclone.graph.edge_profiles import Ends, Profile, Wiring
from envclone.graph.system import System


def compare(
    system: System, production: Production, profile: Profile | None, given_names: Mapping[str, str]
) -> tuple[Tally, dict[Ends, Measured]]:
    names = Names(system, given_names)
    tally = Tally(production.format, system.definition.settings.drift.ignore, gaps=list(production.gaps))
    present = compare_services(system, production, names, tally)
    products = compare_resources(system, production.resources, names, tally)
    measured: dict[Ends, Measured] = {}
    if production.calls is None:
        edges, lacking = configured_edges(production, names, products), ("latency", "errors")
    else:
        edges, measured = measure(production.calls, names, Wiring(system), tally)
        compare_conditions(measured, profile, tally)
        lacking = ("replicas", "setting")
    for aspect in lacking:
        tally.skip(aspect, "", "this format has none")
    kept = {edge for edge in edges if names.absent.isdisjoint(edge)}
    compare_edges(system, kept, present, tally, is_traced=production.calls is not None)
    for found in (tally.differences, tally.ignored):
        found[:] = sorted(dict.fromkeys(found), key=lambda each: (ASPECTS.index(each.aspect), each.subject))
    tally.gaps = sorted(set(tally.gaps), key=lambda gap: (ASPECTS.index(gap.aspect), gap))
    return tally, measured
