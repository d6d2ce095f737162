"""Types for a fault's settings. The label tells the loader how users write the value."""

from typing import Annotated

Seconds = Annotated[float, "duration"]
HttpStatus = Annotated[int, "status"]
SignalName = Annotated[str, "signal"]
