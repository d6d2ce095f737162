"""A schema with every local file that it refers to, checked and linked. Nothing is fetched."""

from typing import Any
from urllib.parse import quote, unquote, urljoin

from envclone.compat.detect import detect_format
from envclone.compat.json_schema.dynamic import link_dynamic
from envclone.compat.json_schema.fragment import named_part
from envclone.compat.json_schema.keywords import (
    APPLICATORS,
    CONTENT,
    DRAFT_URIS,
    HOLD_SUBSCHEMAS,
    IN_PLACE,
    LATEST,
    draft_named,
)
from envclone.compat.json_schema.local_files import is_file, local_path, normal
from envclone.compat.json_schema.place import Keys, Place, SchemaFile, reachable, subschemas
from envclone.compat.json_schema.validity import (
    private_copy,
    require_valid,
    require_valid_patterns,
    require_valid_rules,
    respell_patterns,
)
from envclone.compat.limits import MOST_APPLIED, MOST_NESTING, MOST_REFERENCED, Undecided
from envclone.compat.side import Side
from envclone.model.errors import InputError

PARSED_DOCUMENT = "file:///envclone/parsed-document"
URI_CHARACTERS = "%/:?#@!$&'()*+,;=~"


class Bundle:
    """Raises `InputError` for what is wrong, and `Undecided` for what is valid but out of reach."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.files: list[SchemaFile] = []
        self._all: list[Place] = []
        self._by_uri: dict[str, Place] = {}
        self._by_keys: dict[tuple[SchemaFile, Keys], Place] = {}
        uri = normal(side.path).as_uri() if side.path else PARSED_DOCUMENT
        top = self._add_file(side, uri, LATEST)
        self.root = named_part(top, side.fragment, self.place_at) if side.fragment else top
        require_valid(self.root)
        broken = self._link()
        link_dynamic(self._all, self.root, self.place_at)
        self.places = reachable([self.root], APPLICATORS)
        self.unfollowed = next((place for place in self.places if place.is_unfollowed and place not in broken), None)
        used = self._all if self.unfollowed else self.places
        _drop_unused(broken, used)
        self.formats: set[str] = {name for place in used if isinstance(name := place.get("format"), str)}
        weights: dict[Place, int] = {}
        for place in self.places:
            require_valid_patterns(place)
            self._weigh(place, weights, depth=0)

    def place_at(self, uri: str) -> Place | None:
        """The subschema that an absolute URI names, among those that are loaded."""
        resource, _, fragment = uri.partition("#")
        if not fragment.startswith("/"):
            return self._by_uri.get(uri.removesuffix("#"))
        start = self._by_uri.get(resource)
        return self._follow_pointer(start, unquote(fragment)) if start else None

    def _add_file(self, side: Side, uri: str, draft: int) -> Place:
        data, own_uri = private_copy(side), uri
        if isinstance(data, dict):
            draft = _draft_of(data, side, draft)
            data["$schema"] = DRAFT_URIS[draft]
            if isinstance(given := data.get(_id_keyword(draft)), str) and not given.startswith("#"):
                # A file that was copied from another, `$id` and all, must not stand in for it.
                stated = _join(uri, quote(given.partition("#")[0], safe=URI_CHARACTERS))
                own_uri = data[_id_keyword(draft)] = uri if stated in self._by_uri else stated
        self.files.append(file := SchemaFile(side, own_uri, data))
        root = self._by_uri[uri] = self._by_uri[own_uri] = self._add_place(file, (), data, own_uri, draft)
        return root

    def _add_place(self, file: SchemaFile, keys: Keys, schema: Any, base_uri: str, draft: int) -> Place:
        if place := self._by_keys.get((file, keys)):
            return place
        place = self._by_keys[file, keys] = Place(file, keys, schema, base_uri, draft)
        self._all.append(place)
        if not isinstance(schema, dict):
            return place
        self._identify(place)
        respell_patterns(schema)
        for keyword in CONTENT if place.draft == 6 else ():
            schema.pop(keyword, None)  # The validator would assert these a draft too early.
        for keyword, value in schema.items():
            for key, part in subschemas(keyword, value) if keyword in HOLD_SUBSCHEMAS else ():
                part_keys = (*keys, keyword) if key is None else (*keys, keyword, key)
                added = self._add_place(file, part_keys, part, place.base_uri, place.draft)
                place.parts.setdefault(keyword, {})[key] = added
        return place

    def _identify(self, place: Place) -> None:
        schema = place.schema
        place.draft = _draft_of(schema, place.file.side, place.draft)
        id_keyword = _id_keyword(place.draft)
        for keyword in ("$ref", id_keyword):
            if isinstance(schema.get(keyword), str):
                schema[keyword] = quote(schema[keyword], safe=URI_CHARACTERS)
        anchors = [schema.get("$anchor"), schema.get("$dynamicAnchor")]
        if isinstance(place.get(id_keyword), str):
            resource, _, anchor = schema[id_keyword].partition("#")
            anchors.append(anchor)
            if resource:
                place.base_uri = _join(place.base_uri, resource)
                self._by_uri.setdefault(place.base_uri, place)
        for anchor in filter(None, anchors):
            self._by_uri.setdefault(f"{place.base_uri}#{anchor}", place)

    def _link(self) -> dict[Place, Exception]:
        """Returns the references that lead nowhere or out of reach, which matter only if they are used."""
        targets = {self.root}
        broken: dict[Place, Exception] = {}
        for place in self._all:  # which grows as references lead to new ones
            if isinstance(place.schema, dict) and isinstance(place.schema.get("$ref"), str):
                files = len(self.files)
                try:
                    place.target = self._resolve(place, place.schema["$ref"])
                except (InputError, Undecided) as error:
                    if len(self.files) > files:  # which may be half read
                        raise
                    broken[place] = error
                if place.target and place.target not in targets:
                    # The meta-schema looks only under the keywords that it knows, and a reference can lead anywhere.
                    require_valid_rules(place.target)
                    targets.add(place.target)
                if len(targets) > MOST_REFERENCED:
                    raise Undecided(f"{self.side.name} passes the limit of {MOST_REFERENCED:,} referenced schemas")
        return broken

    def _resolve(self, place: Place, reference: str) -> Place | None:
        address, _, fragment = reference.partition("#")
        uri = _join(place.base_uri, address)
        if uri not in self._by_uri:
            if uri.startswith(("http://json-schema.org/draft", "https://json-schema.org/draft")):
                return None  # The library carries the meta-schemas.
            self._load(place, address, uri)
        absolute = f"{self._by_uri[uri].base_uri}#{fragment}"
        if address:
            place.schema["$ref"] = absolute
        target = self.place_at(absolute)
        if target is None:
            raise place.error("bad-reference", f"$ref {unquote(reference)!r} leads to nothing", "$ref")
        return target

    def _load(self, place: Place, address: str, uri: str) -> None:
        referrer = place.file.side
        path = local_path(referrer.path, address, uri) if referrer.path else None
        if path is None:
            problem = "which is not fetched" if "://" in uri and not uri.startswith("file:") else "which is not at hand"
            raise Undecided(f"{place.where('$ref')} refers to {unquote(address)}, {problem}")
        if not is_file(path):
            raise place.error("missing-schema", f"$ref {unquote(address)!r} names {path}, which is no file", "$ref")
        side = referrer.beside(path)
        if (named := detect_format(side)) != "json-schema":
            raise Undecided(f"{place.where('$ref')} refers to {side.name}, which is {named or 'text'}, not JSON Schema")
        self._add_file(side, uri, place.draft)

    def _follow_pointer(self, place: Place, pointer: str) -> Place | None:
        keys, value = place.keys, place.schema
        for token in pointer.split("/")[1:]:
            name = token.replace("~1", "/").replace("~0", "~")
            if isinstance(value, list) and name.isdecimal() and int(name) < len(value):
                keys, value = (*keys, int(name)), value[int(name)]
            elif isinstance(value, dict) and name in value:
                keys, value = (*keys, name), value[name]
            else:
                return None
            place = self._by_keys.get((place.file, keys), place)
        return self._add_place(place.file, keys, value, place.base_uri, place.draft)

    def _weigh(self, place: Place, weights: dict[Place, int], depth: int) -> int:
        """Count what applies to one value. A validator cannot be interrupted, so a bomb must not reach it."""
        if place not in weights:
            if depth > MOST_NESTING:
                raise Undecided(f"the references of {self.side.name} loop, or chain more than {MOST_NESTING} deep")
            weights[place] = 1 + sum(self._weigh(part, weights, depth + 1) for part in place.applied(*IN_PLACE))
            if weights[place] > MOST_APPLIED:
                raise Undecided(f"{self.side.name} passes the limit of {MOST_APPLIED:,} subschemas for one value")
        return weights[place]


def _drop_unused(broken: dict[Place, Exception], used: list[Place]) -> None:
    """Raises for one that is used, bad input first. The others go, since the validator would stumble on them."""
    errors = [broken[place] for place in used if place in broken]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, Undecided))
    for place in broken:
        del place.schema["$ref"]


def _draft_of(schema: dict[str, Any], side: Side, inherited: int) -> int:
    uri = schema.get("$schema")
    draft = draft_named(uri) if isinstance(uri, str) else inherited
    if draft is None:
        raise Undecided(f"{side.name} has the $schema {uri}, which is not one of drafts 4 to 2020-12")
    return draft


def _id_keyword(draft: int) -> str:
    return "id" if draft == 4 else "$id"


def _join(base_uri: str, address: str) -> str:
    try:
        return urljoin(base_uri, address) if address else base_uri
    except ValueError:
        raise Undecided(f"{unquote(address)!r} is not a URI") from None
