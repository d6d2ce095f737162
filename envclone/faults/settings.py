"""Types for a fault's settings. The label tells the loader how users write the value."""

from typing import Annotated, Literal

from envclone.faults.places import Place

Seconds = Annotated[float, "duration"]
Gap = Annotated[float, "gap"]
CallsPerSecond = Annotated[float | None, "rate"]
BytesPerSecond = Annotated[float, "speed"]
ByteCount = Annotated[int, "bytes"]
PieceSize = Annotated[int | None, "piece size"]
Count = Annotated[int, "count"]
AnyStatus = Annotated[int | str, "any status"]
DenialStatus = Annotated[int, "401 or 403"]
JsonText = Annotated[str | None, "json"]
StreamEnding = Annotated[Literal["abort", "silent", "error"], "ending"]
ErrorCause = Annotated[str | None, "cause"]
JsonPlace = Annotated[Place, "json path"]
OptionalPlace = Annotated[Place | None, "json path"]
Mutation = Annotated[str, "op"]
MessageSide = Annotated[str, "side"]
Operand = Annotated[float | str | None, "operand"]
"""A number, a `Place`, or any other value as JSON text."""
Units = Annotated[str | None, "numbers"]
HttpStatus = Annotated[int | str, "status"]
SignalName = Annotated[str, "signal"]
CoreShare = Annotated[float, "core share"]
MemorySize = Annotated[int | None, "memory size"]
FilePath = Annotated[str | None, "path"]
SecretName = Annotated[str | None, "secret"]
CommandLine = Annotated[str | tuple[str, ...], "command"]
OptionalCommand = Annotated[str | tuple[str, ...] | None, "command"]
TimeLimit = Annotated[float, "time limit"]
