"""Errors as an agent is told them. It has no shell, and its terms are not all from envclone.yaml."""

import re
from dataclasses import replace

from envclone.mcp.connection import NameTakenError
from envclone.mcp.terms import Terms
from envclone.mcp.tool import beyond, briefly, first_problems
from envclone.model.errors import EnvcloneError, PolicyError, Problem

OVER_QUOTA = re.compile(r"policy\.limits\.clones is (?P<most>\d+)(, and .* in this project \((?P<names>.*)\);)?")
NOT_THE_POLICYS = {"not-owner", "busy", "runs-command", "over-quota", "not-approved"}
"""Refusals whose message says what to do."""
FIXED_POLICY = (
    "This server keeps the policy that it started with, so editing envclone.yaml does not lift a refusal. "
    "Do without, or ask the person you work for."
)


def explain(error: EnvcloneError, terms: Terms) -> dict[str, object]:
    problems = [_reworded(problem, terms) for problem in error.problems]
    about: dict[str, object] = {"code": error.code, "message": "\n".join(briefly(problems))}
    if isinstance(error, PolicyError) and not NOT_THE_POLICYS.issuperset(each.code for each in problems):
        about["note"] = FIXED_POLICY
    if isinstance(error, NameTakenError):
        about["free_name"] = error.free_name
    shown = [each.model_dump(exclude_defaults=True) for each in first_problems(problems)]
    left_out = beyond(problems=problems)
    return {"error": about, "problems": shown, **({"left_out": left_out} if left_out else {})}


def _reworded(problem: Problem, terms: Terms) -> Problem:
    if problem.code == "not-approved":
        return replace(problem, message=problem.message.replace("policy.approve wants a code", "you need a code"))
    if problem.code == "over-limit" and (over := OVER_QUOTA.match(problem.message)):
        source = terms.quota_source if int(over["most"]) == terms.policy.limits.clones else "policy.limits.clones"
        room = f", and you have {over['names']}; make room with `down`" if over["names"] else ""
        message = f"your quota of clones, those of trials included, is {over['most']} ({source}){room}"
        return Problem("over-quota", f"{message}. Only the person you work for can raise it")
    return problem
