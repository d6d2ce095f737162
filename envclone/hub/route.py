from dataclasses import dataclass

PROTOCOLS = ("tcp", "grpc", "http", "aws")


@dataclass(frozen=True)
class Route:
    """One caller's way to one callee: a product such as `stock.api`, or `aws` for the emulator."""

    caller: str
    callee: str
    protocol: str

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise ValueError(f"the hub cannot relay {self.protocol!r}; choose from: {', '.join(PROTOCOLS)}")

    @property
    def speaks_http(self) -> bool:
        return self.protocol in ("http", "aws")

    @property
    def edge(self) -> tuple[str, str]:
        return (self.caller, self.callee)
