from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Answer, Cause, Exchange, Moment, Rewrite
from envclone.faults.places import Having, Place, Step
from envclone.faults.settings import ErrorCause, HttpStatus

DEFAULT_STATUS = 503
OF_MODELS = {"overload": Cause.OVERLOADED, "context-overflow": Cause.CONTEXT_OVERFLOW}
OF_TOOLS = {"tool-error": Cause.TOOL_ERROR, "rpc-error": Cause.RPC_ERROR, "missing-tool": Cause.MISSING_TOOL}


@dataclass(frozen=True)
class Error:
    """Answer with `status`, or as a model or an MCP server does for `cause`. The callee never sees the request."""

    status: HttpStatus = DEFAULT_STATUS
    cause: ErrorCause = None

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False

    @property
    def reads_calls(self) -> bool:
        return self.cause in OF_TOOLS

    @property
    def hides_tools(self) -> bool:
        return self.cause == "missing-tool"

    @property
    def why_unfired(self) -> str:
        what = "nothing" if self.cause is None else "no MCP tool call" if self.reads_calls else "no request to a model"
        return f"{what} that it matches crossed that edge"

    def decide(self, exchange: Exchange, rng: Random) -> Answer | Rewrite | None:
        if exchange.moment is not Moment.SENDING:
            return None
        if self.cause is None or not exchange.edges:  # With no edges, the hub only asks whether it stops requests.
            return Answer(self.status)
        if self.cause in OF_MODELS:
            is_model = exchange.api in ("openai", "anthropic")
            return Answer(self.status, cause=OF_MODELS[self.cause]) if is_model else None
        if exchange.lists_tools:
            return _unlisting(exchange.tool) if self.hides_tools else None
        return None if exchange.tool is None else Answer(200, cause=OF_TOOLS[self.cause])

    def flaws(self) -> Iterator[tuple[str, str]]:
        if self.cause is not None and self.status != DEFAULT_STATUS:
            yield "status", f"with cause: {self.cause} the status is the API's own; leave one of the two out"


def _unlisting(tool: str | None) -> Rewrite:
    which = None if tool is None else Having(("name",), tool)
    return Rewrite("reply", Place("$.result.tools", (Step(("result",)), Step(("tools",)), Step((which,)))), "delete")
