"""A fault as it is sent to a keeper, which cannot import a third party's kind."""

from dataclasses import fields, replace
from typing import Any, cast

from envclone.faults.edge import EdgeFault
from envclone.faults.foreign import ForeignEdgeFault, ForeignServiceFault
from envclone.faults.service import ServiceFault
from envclone.graph.plan import FaultPlan


def portable(plan: FaultPlan) -> FaultPlan:
    fault: Any = plan.fault
    if (kind := type(fault)).__module__.startswith("envclone."):
        return plan
    settings = {field.name: getattr(fault, field.name) for field in fields(fault)}
    if isinstance(fault, ServiceFault):
        return replace(plan, fault=ForeignServiceFault(settings, tuple(fault.begin()), tuple(fault.heal())))
    from envclone.model.plugin_sources import sources_of

    sources = sources_of(kind.__module__)
    foreign = ForeignEdgeFault(settings, kind.__module__, kind.__name__, sources, fault.needs_http)
    return replace(plan, fault=cast(EdgeFault, foreign))
