"""Verdicts on pydantic models, with pydantic itself as the judge of each witness."""

import json
import runpy

import pydantic
import pytest

from envclone.compat.check import check_messages
from envclone.compat.limits import Undecided
from envclone.compat.model_probe import factories
from envclone.compat.python_model import ModelReader, ModelSource, qualified
from envclone.compat.side import Side

PRELUDE = """
import dataclasses, enum, ipaddress, pathlib, re, time, uuid
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Mapping, NamedTuple, Sequence
from uuid import UUID
from pydantic import *
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

class Colour(str, enum.Enum):
    red = "red"
class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
class Pair(NamedTuple):
    left: int
class Tree(BaseModel):
    children: list["Tree"] = []
class Empty(TypedDict):
    other: int
@dataclasses.dataclass
class Point:
    x: int
@dataclasses.dataclass
class Checked:
    x: int
    def __post_init__(self): assert self.x
Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
def same(value): return value
"""
STANDARD = (
    "a: tuple[int, float, bool, bytes, Decimal, datetime, date, UUID, UUID4, AwareDatetime, HttpUrl, SecretStr]; "
    "b: set[int]; c: Sequence[Point]; d: Mapping[int, Colour]; e: dict[Colour, Pair]; f: pathlib.Path; g: Pet; "
    "h: Tree; i: Empty; j: ipaddress.IPv4Address; k: Any = None; l: str | None = None; m: Colour = Colour.red"
)
FORBID, ALLOW = (f"model_config = ConfigDict(extra='{word}'); " for word in ("forbid", "allow"))
BY_NAME = "model_config = ConfigDict(populate_by_name=True); "
VALIDATED = "model_config = ConfigDict(validate_default=True); "
BASE64 = "model_config = ConfigDict(ser_json_bytes='base64', val_json_bytes='base64'); "
UNLESS_NONE = "\n    @field_serializer('a', when_used='unless-none')\n    def text(self, a) -> str: return ''"

# The body of the sender's class, that of the receiver's, and for `unknown`, what the reason says.
COMPATIBLE = {
    "standard types fit themselves": (STANDARD, STANDARD),
    "a subset is read": ("a: int; b: str", "a: float"),
    "a default is dumped": ("a: int = 1", "a: int"),
    "a default fills a gap": ("a: int", "b: int = 1"),
    "aliases meet": ("a: int = Field(serialization_alias='x')", "b: int = Field(validation_alias='x')"),
    "the second of the choices": ("y: int", "a: int = Field(validation_alias=AliasChoices('x', 'y'))"),
    "populated by name": ("a: int", BY_NAME + "a: int = Field(alias='x')"),
    "a computed field is sent": ("@computed_field\n    def a(self) -> int: return 1", "a: int"),
    "a typed serializer": ("a: Annotated[int, PlainSerializer(str, return_type=str)]", "a: str"),
    "a sender's validator": ("a: Annotated[int, AfterValidator(same)]", "a: int"),
    "a set drops repeats": ("a: list[int]", "a: set[int]"),
    "a narrower uuid": ("a: UUID4", "a: UUID"),
    "a secret is any string": ("a: str", "a: SecretStr"),
    "a factory whose dump fits": ("a: str = Field(default_factory=uuid.uuid4)", "a: str"),
    "a factory that converts": ("a: int = Field(default_factory=lambda: int(time.time()))", "a: int"),
    "other factories are not called": ("a: int = Field(default_factory=lambda: exit(1))", "a: int"),
    "nor one that imports": ("a: int = Field(default_factory=lambda: __import__('sys').exit(1))", "a: int"),
    "nor one that keeps a tool": ("a: int = Field(default_factory=lambda *, end=exit: end(1))", "a: int"),
    "a clock that a serializer makes a number": (
        "a: Annotated[datetime, PlainSerializer(lambda at: 1, return_type=int)] = Field(default_factory=datetime.now)",
        "a: int",
    ),
    "a clock that a method makes a number": (
        "a: datetime = Field(default_factory=datetime.now)\n    @field_serializer('a')\n    def n(s, a) -> int: ...",
        "a: int",
    ),
    "nothing undeclared is dumped": ("a: int", FORBID + "a: int"),
    "a validated default": ("a: int", VALIDATED + "b: list[Tree] = []; c: Colour = 'red'; d: Colour = 'red'"),
    "bytes in one encoding": (BASE64 + "a: bytes", BASE64 + "a: bytes"),
    "private attributes": ("a: int", "a: int; _b: int = 1"),
}
INCOMPATIBLE = {
    "another type": ("a: str", "a: int"),
    "a string for a decimal": ("a: str", "a: Decimal"),
    "beside standard types": (STANDARD + "; z: str", STANDARD + "; z: int"),
    "a secret is dumped as stars": ("a: SecretStr = Field(min_length=12)", "a: constr(min_length=12)"),
    "a bound": ("a: int", "a: PositiveInt"),
    "an excluded field": ("a: int = Field(exclude=True)", "a: int"),
    "a name where the alias is read": ("a: int", "a: int = Field(alias='x')"),
    "dumped by name": ("model_config = ConfigDict(serialize_by_alias=False); a: int = Field(alias='x')", "x: int"),
    "a wrong type under another name": ("a: list[int]", BY_NAME + "a: int = Field(0, alias='x')"),
    "both names at once": ("x: int; y: int", FORBID + "a: int = Field(validation_alias=AliasChoices('x', 'y'))"),
    "a computed field is forbidden": ("@computed_field\n    def a(self) -> int: return 1", FORBID),
    "extras may hold anything": (ALLOW + "a: int", "b: list[int] = []"),
    "a default of None": ("a: int = None", "a: int"),
    "a default out of bounds": ("a: int = Field(0, gt=0)", "a: PositiveInt"),
    "None for a path": ("a: pathlib.Path = None", "a: str"),
    "None past a validator": ("a: Annotated[int, BeforeValidator(bool)] = None", "a: int"),
    "None past a serializer": ("a: int = None" + UNLESS_NONE, "a: str"),
    "an infinite default": ("a: float = float('inf')", "a: float"),
    "a default's items": ("a: list[int] = [None]", "a: list[int]"),
    "too few by default": ("a: list[int] = Field(default_factory=list, min_length=1)", "a: conlist(int, min_length=1)"),
    "a refused default": ("a: int", VALIDATED + "b: list[int] = Field(default_factory=list, min_length=1)"),
    "a secret number": ("a: Secret[int]", "a: int"),
    "a hidden None": ("a: int | SkipJsonSchema[None]", "a: int"),
    "a hidden field": ("a: int", "b: SkipJsonSchema[int]"),
    "a cosmetic promise": ("a: int = Field(json_schema_extra={'minimum': 1})", "a: PositiveInt"),
    "a length in the config": ("a: str", "model_config = ConfigDict(str_min_length=2); a: str"),
    "keys that are numbers": ("a: dict[str, int]", "a: dict[int, int]"),
    "keys with a pattern": ("a: dict[str, int]", "a: dict[constr(pattern='^a'), int]"),
    "a tag with a default": ("a: Empty", "a: Pet"),
    "a validator hides no wrong type": ("a: str", "a: Annotated[int, AfterValidator(same)]"),
}
UNKNOWN = {
    "a field validator": (
        "a: int",
        "a: int\n    @field_validator('a')\n    def even(cls, a): return a",
        "a is checked by the validator even",
    ),
    "a model validator": ("a: int", "@model_validator(mode='after')\n    def whole(self): return self", "whole"),
    "a validator that may repair": ("a: str", "a: Annotated[int, BeforeValidator(same)]", "validator same"),
    "one that may rename": (
        "a: int",
        FORBID + "b: int\n    @model_validator(mode='before')\n    def rename(cls, data): return data",
        "rename",
    ),
    "post init": ("a: int", "def model_post_init(self, context): pass", "code of its own"),
    "a dataclass's post init": ("a: Point", "a: Checked", "Checked runs code"),
    "a bound on a union": ("a: int", "a: int | float = Field(gt=0)", "greater_than"),
    "an untyped serializer": ("a: Annotated[int, PlainSerializer(same)]", "a: int", "precise return type"),
    "a vague model serializer": ("@model_serializer\n    def dump(self) -> dict: return {}", "a: int", "dump"),
    "a subclass may be dumped": ("a: SerializeAsAny[Cat]", "a: Cat", "subclass"),
    "a clock for an int": ("a: int = Field(default_factory=time.time)", "a: int", "default_factory whose float"),
    "a clock for a date": ("a: date = Field(default_factory=datetime.now)", "a: date", "whose datetime"),
    "a factory of NaN": ("a: float = Field(default_factory=lambda: float('nan'))", "a: float", "whose float"),
    "a factory of None": ("a: str = Field(default_factory=lambda: None)", "a: str", "whose NoneType"),
    "a factory of text": ("a: int = Field(default_factory=lambda: str(uuid.uuid4()))", "a: int", "whose str"),
    "a method as a factory": ("a: float = Field(default_factory=datetime.now)", "a: float", "whose datetime"),
    "a string for a date": ("a: str", "a: date", "date"),
    "a bound on a decimal": ("a: Decimal", "a: Decimal = Field(gt=0)", "gt=0"),
    "a length on a union": ("a: list[int]", "a: str | list[int] = Field(min_length=1)", "min_length"),
    "a set of anything": ("a: list[Any]", "a: set[Any]", "hashed"),
    "a set of models": ("a: list[Cat]", "a: set[Cat]", "hashed"),
    "bytes in two encodings": ("a: bytes", "model_config = ConfigDict(val_json_bytes='hex'); a: bytes", "hex"),
    "a library's validator": ("a: str", "a: Annotated[str, AfterValidator(ipaddress.ip_address)]", "ip_address"),
    "a type as a validator": ("a: str", "a: Annotated[str, AfterValidator(HttpUrl)]", "HttpUrl"),
    "a name to import": ("a: str", "a: ImportString", "import_string"),
    "a decimal that is no number": ("a: Decimal = Field(allow_inf_nan=True)", "a: Decimal", "NaN"),
    "a dump of its own": ("a: int\n    def model_dump_json(self): return '{}'", "a: int", "own model_dump_json"),
    "bytes that may be no text": ("a: Base64Bytes", "a: Base64Str", "decode_str"),
    "digits": ("a: float", "a: Decimal = Field(max_digits=3)", "digits"),
    "a time zone": ("a: datetime", "a: AwareDatetime", "tz_constraint"),
    "a URL's scheme": ("a: Annotated[AnyUrl, UrlConstraints(max_length=99)]", "a: HttpUrl", "allowed_schemes"),
    "stripped first": ("a: constr(min_length=1)", "a: constr(strip_whitespace=True, min_length=1)", "stripped"),
    "JSON in a string": ("a: str", "a: Json[int]", "'json'"),
    "an alias path": ("a: list[int]", "b: int = Field(validation_alias=AliasPath('a', 0))", "AliasPath"),
    "a pattern's flags": ("a: str = Field(pattern=re.compile('^a$', re.I))", "a: constr(pattern='^a$')", "flags"),
}
CASES = COMPATIBLE | INCOMPATIBLE | UNKNOWN
NUMBERS = {name: number for number, name in enumerate(CASES)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("models")
    classes = (
        f"class {role}{NUMBERS[name]}(BaseModel):\n    {body}\n"
        for name, case in CASES.items()
        for role, body in zip(("Sent", "Read"), case, strict=False)
    )
    (path / "models.py").write_text(PRELUDE + "".join(classes))
    return path


@pytest.fixture(scope="module")
def decide(folder):
    def source(name):
        return ModelSource(f"models:{name}", (folder,), (folder,))

    reader = ModelReader()
    reader.prepare([source(f"{role}{number}") for number in NUMBERS.values() for role in ("Sent", "Read")])

    def decide(case, strict, sender=None):
        sender = sender or reader.side(source(f"Sent{NUMBERS[case]}"), sending=True)
        receiver = reader.side(source(f"Read{NUMBERS[case]}"), sending=False)
        return qualified(check_messages(sender, receiver, strict), sender, receiver, strict)

    return decide


@pytest.fixture(scope="module")
def classes(folder):
    return runpy.run_path(str(folder / "models.py"))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("case", COMPATIBLE)
def test_compatible(decide, case, strict):
    result = decide(case, strict)
    assert (result.verdict, result.reasons) == ("compatible", ())


@pytest.mark.parametrize("case", INCOMPATIBLE)
def test_pydantic_refuses_the_witness(decide, classes, case):
    result = decide(case, strict=False)
    assert result.verdict == "incompatible", result.reasons
    assert result.reasons[0].count("(models.py:") == 2
    with pytest.raises(pydantic.ValidationError):
        classes[f"Read{NUMBERS[case]}"].model_validate_json(json.dumps(result.witness), strict=True)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("case", UNKNOWN)
def test_what_no_schema_shows_is_not_proved(decide, case, strict):
    try:
        result = decide(case, strict)
        verdict, reason = result.verdict, " ".join(result.reasons)
    except Undecided as undecided:
        verdict, reason = "unknown", str(undecided)
    assert verdict == "unknown"
    assert UNKNOWN[case][2] in reason
    assert "models.py:" in reason or reason.startswith("$.a")


def test_a_file_may_send_to_a_model(decide):
    sent = {"type": "object", "properties": {"a": {"type": "string", "format": "date"}}, "required": ["a"]}
    assert decide("a string for a date", strict=False, sender=Side(sent)).verdict == "compatible"


def test_an_alias_that_depends_on_the_call_is_warned_of(decide):
    assert "by_alias=True" in decide("aliases meet", strict=False).warnings[0]


def test_factories_are_known_to_a_python_before_3_11(monkeypatch):
    monkeypatch.delattr("datetime.UTC")
    assert runpy.run_path(factories.__file__)["is_harmless"](list)
