"""What an OpenAPI document says, in one form for all its versions. Each `node` is where a thing was written."""

from dataclasses import dataclass, field

from envclone.compat.references import Node


@dataclass(frozen=True, eq=False)
class Parameter:
    """Also a header of a reply, and a field of a form."""

    node: Node
    location: str
    """`path`, `query`, `header`, `cookie` or `form`."""
    name: str
    """In lower case for a header."""
    required: bool
    schema: Node
    style: str
    """As in OpenAPI 3, or `tabDelimited`. For a value given by `content`, this is its media type."""
    explode: bool
    allows_empty: bool = False


@dataclass(frozen=True, eq=False)
class Media:
    node: Node
    schema: Node
    """Its value is `{}` when none was written."""
    styles: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """The style and explode of the form fields that state them."""
    part_types: dict[str, str] = field(default_factory=dict)
    """The `contentType` of the form fields that state one."""


Content = dict[str, Media]
"""By media type or range, as `media_types.normal` writes it."""


@dataclass(frozen=True, eq=False)
class Body:
    node: Node
    required: bool
    content: Content


@dataclass(frozen=True, eq=False)
class Response:
    node: Node
    headers: dict[str, Parameter]
    content: Content


@dataclass(frozen=True, eq=False)
class Credential:
    node: Node
    name: str
    kind: str
    """What travels: `bearer`, `basic` or another HTTP scheme, `apiKey` or `mutualTLS`."""
    carrier: tuple[str, str]
    """The location and name of the parameter that it travels in."""
    scopes: frozenset[str]
    issuers: frozenset[str]


@dataclass(frozen=True, eq=False)
class Security:
    node: Node
    alternatives: tuple[tuple[Credential, ...], ...]
    """A call meets all the credentials of one. There is at least one, which may be empty."""
    scheme_names: frozenset[str]
    """All that the document defines."""


@dataclass(frozen=True, eq=False)
class Operation:
    node: Node
    method: str
    """In upper case."""
    path: str
    """The template without a base path. Of a webhook, its name; of a callback, its expression."""
    bases: tuple[str, ...]
    """The paths of its servers, without a final slash. Empty if the document states no server."""
    other_bases: tuple[str, ...]
    """Those that other values of a server's variables give."""
    parameters: dict[tuple[str, str], Parameter]
    """By location and name, with those of the path item."""
    body: Body | None
    responses: dict[str, Response]
    """By `200`, `2XX` or `default`."""
    security: Security
    callbacks: tuple["Operation", ...]

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def templates(self) -> tuple[str, ...]:
        """Every whole path that it is served at."""
        return tuple(base + self.path for base in (*self.bases, *self.other_bases) or ("",))

    def response_for(self, status: int) -> Response | None:
        keys = (str(status), f"{status // 100}XX", "default")
        return next((self.responses[key] for key in keys if key in self.responses), None)


@dataclass(frozen=True, eq=False)
class Api:
    root: Node
    version: str
    """`2.0`, `3.0` or `3.1`."""
    operations: tuple[Operation, ...]
    webhooks: tuple[Operation, ...]
    doubts: tuple[str, ...]
    """Why some paths or operations are missing here, such as a reference that is not fetched."""
