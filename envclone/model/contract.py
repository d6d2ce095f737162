"""`contracts/*.yaml`: one service, what it provides and what it consumes."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from envclone.model.container import Container
from envclone.model.errors import Location
from envclone.model.external import FIRST_PORT, External, misfit
from envclone.model.fields import (
    Text,
    Word,
    described,
    few,
    matching,
)
from envclone.model.product import Product, Use
from envclone.model.run import Run, Stack
from envclone.model.section import FileSection, InvalidKeyError
from envclone.model.source import Source

ServiceName = Annotated[
    str,
    *matching(r"(?=.{1,63}$)\w[\w-]*(\.[\w-]+)*", "a service name: use up to 63 letters, digits, -, _ and ."),
]


def _as_uses(value: object) -> object:
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return {name: {} for name in value}
    return value


class Contract(FileSection):
    service: ServiceName = Field(description="The service's name, unique in the project.")
    owner: Text | None = described("The team or person to tell when it breaks.")
    labels: dict[Word, Text] = described("Labels that faults can target, as in region=eu.", {})
    source: Annotated[Source | None, BeforeValidator(lambda data: data, json_schema_input_type=Source | str | bool)] = (
        described("Its folder, or false for none. Default: the project.")
    )
    run: Run | None = described("How it runs. Without this, it starts nothing.")
    stack: Annotated[Stack | None, BeforeValidator(lambda data: data, json_schema_input_type=Stack | str)] = described(
        "A Pulumi program, in place of run."
    )
    external: External | None = described("A third party's HTTP service, in place of run.")
    provides: Annotated[dict[Word, Product], few()] = described("Its ports, AWS resources and values, by name.", {})
    consumes: Annotated[
        dict[str, Use], BeforeValidator(_as_uses, json_schema_input_type=dict[str, Use | None] | list[str])
    ] = described("The products that it uses, as SERVICE.PRODUCT, and the jobs that it waits for.", {})

    _compose: Container | None = PrivateAttr(default=None)
    _written_products: frozenset[str] | None = PrivateAttr(default=None)
    _is_written: bool = PrivateAttr(default=True)

    @model_validator(mode="after")
    def _runs_its_stack(self) -> Self:
        if self.stack and self.run:
            raise InvalidKeyError("stack", "it stands in place of `run`, so a service cannot have both")
        if not self.stack and (late := next((key for key, product in self.provides.items() if product.output), None)):
            raise InvalidKeyError("provides", f"{late!r} has an `output`, which only a service with a `stack` has")
        return self.model_copy(update={"run": self.stack.as_run()}) if self.stack else self

    @model_validator(mode="after")
    def _serves_its_external(self) -> Self:
        if self.external is None:
            return self
        if error := misfit(self):
            raise error
        ports = [key for key, product in self.provides.items() if product.value is None] or ["api"]
        served = {
            key: self.provides.get(key, Product()).model_copy(update={"protocol": "http", "port": number})
            for number, key in enumerate(ports, FIRST_PORT)
        }
        return self.model_copy(update={"provides": self.provides | served})

    @model_validator(mode="after")
    def _can_serve_stdio(self) -> Self:
        """Each consumer gets a process of its own, which has to be found again for every message."""
        for name in (name for name, product in self.provides.items() if product.is_stdio):
            if self.stack or (self.run and (self.run.job or self.run.replicas > 1)):
                raise InvalidKeyError("provides", f"{name!r} is stdio, which is not for a job, a stack or replicas")
            if other := next((key for key in self.ports if key != name), None):
                message = f"{name!r} is stdio, so the service cannot also have the port {other!r}"
                raise InvalidKeyError("provides", f"{message}; give that a service of its own")
        return self

    @property
    def compose(self) -> Container | None:
        """The Compose service that it adds to."""
        return self._compose

    @property
    def is_written(self) -> bool:
        """False for a Compose service that has no contract file."""
        return self._is_written

    def promises(self, product: str) -> bool:
        """Whether a contract file names the product."""
        return self._written_products is None or product in self._written_products

    def upon(self, compose: Container, run: Run, *, is_written: bool) -> Self:
        joined = self.model_copy(update={"run": run})
        joined._compose, joined._written_products, joined._is_written = compose, frozenset(self.provides), is_written
        return joined

    def with_compose(self, compose: Container) -> Self:
        changed = self.model_copy()
        changed._compose = compose
        return changed

    def with_ports(self, numbers: Iterable[int]) -> Self:
        """A Compose service has every port as a product, by its number, whether or not its file says so."""
        added = {str(n): Product.model_construct(port=n) for n in numbers if str(n) not in self.provides}
        return self.model_copy(update={"provides": self.provides | added}) if added else self

    def main_name(self, product: str) -> str:
        """`api` for `80`, where a contract has given that port of a Compose service a name."""
        port = self.provides[product].port if self._compose and product in self.provides else None
        return next((name for name, other in self.provides.items() if port and other.port == port), product)

    @property
    def is_job(self) -> bool:
        return bool(self.run and self.run.job)

    def protocol_of(self, product_name: str) -> str | None:
        """The protocol of a port; None for a resource, a value, or a job's bare product."""
        product = self.provides[self.main_name(product_name)]
        if product.aws or product.value is not None:
            return None
        if product.is_stdio:
            return "http"  # As which it crosses the hub.
        if product.protocol or product.ready:
            return product.protocol or "http"
        if product.output and not product.port:
            return None
        if self._compose:
            return "auto" if product.port else None
        return "tcp" if product.port or (self.run and not self.run.job) else None

    @property
    def ports(self) -> dict[str, str]:
        """The protocol of each port, once each, in the order written."""
        names = (name for name in self.provides if self.main_name(name) == name)
        return {name: protocol for name in names if (protocol := self.protocol_of(name))}

    def full_name(self, product: str) -> str:
        """`events` or `self.events` as SERVICE.events; another service's product as it is."""
        own = product.removeprefix("self.")
        return f"{self.service}.{own}" if own in self.provides else product

    def texts(self) -> Iterator[tuple[Location, str | tuple[str, ...]]]:
        """The commands and settings that it is started with, each of which may hold references."""
        if self.run is None:
            return
        at, settings = self.origin.at, ("stack", "config") if self.stack else ("run", "env")
        if self.run.command:
            yield at("run", "command"), self.run.command
        yield from ((at(*settings, name), value) for name, value in self.run.env.items())
        yield from ((at("run", "build_args", name), value) for name, value in self.run.build_args.items() if value)
        yield from ((at("run", "setup", index), step.command) for index, step in enumerate(self.run.setup))

    def texts_and_values(self) -> Iterator[tuple[Location, str | tuple[str, ...]]]:
        """Also the values that it provides, whose references each consumer gets filled in."""
        yield from self.texts()
        for name, product in self.provides.items():
            if product.value:
                yield self.origin.at("provides", name, "value"), product.value
