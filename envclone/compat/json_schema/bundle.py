"""A schema with every local file that it refers to, checked and linked. Nothing is fetched."""

import os
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from envclone.compat.detect import detect_format
from envclone.compat.json_schema.keywords import APPLICATORS, DRAFT_URIS, HOLD_SUBSCHEMAS, IN_PLACE, LATEST, draft_named
from envclone.compat.json_schema.place import Keys, Place, SchemaFile, reachable, subschemas
from envclone.compat.json_schema.validity import private_copy, require_valid, require_valid_patterns
from envclone.compat.limits import MOST_APPLIED, MOST_NESTING, MOST_REFERENCED, Undecided
from envclone.compat.side import Side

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
        uri = _normal(side.path).as_uri() if side.path else PARSED_DOCUMENT
        self.root = self._add_file(side, uri, LATEST)
        require_valid(self.root)
        self._link()
        self._link_dynamic()
        self.places = reachable([self.root], APPLICATORS)
        self.unfollowed = next((place for place in self.places if place.is_unfollowed), None)
        self.formats: set[str] = {name for place in self._all if isinstance(name := place.get("format"), str)}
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

    def _link(self) -> None:
        targets = {self.root}
        for place in self._all:  # which grows as references lead to new ones
            if isinstance(place.schema, dict) and isinstance(place.schema.get("$ref"), str):
                place.target = self._resolve(place, place.schema["$ref"])
                if place.target and place.target not in targets:
                    # The meta-schema looks only under the keywords that it knows, and a reference can lead anywhere.
                    require_valid(place.target)
                    targets.add(place.target)
                if len(targets) > MOST_REFERENCED:
                    raise Undecided(f"{self.side.name} passes the limit of {MOST_REFERENCED:,} referenced schemas")

    def _link_dynamic(self) -> None:
        """A dynamic reference with only one anchor to choose from is a plain one."""
        anchors = Counter(str(place.get("$dynamicAnchor")) for place in self._all if place.says("$dynamicAnchor"))
        anchors[""] = sum(place.get("$recursiveAnchor") is True for place in self._all)
        for place in self._all:
            reference = place.get("$dynamicRef" if place.draft == 20 else "$recursiveRef")
            if isinstance(reference, str) and reference.startswith("#") and "$ref" not in place.schema:
                place.target = self.place_at(place.base_uri + reference) if anchors[reference[1:]] < 2 else None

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
        path = _local_path(referrer.path, address, uri) if referrer.path else None
        if path is None:
            problem = "which is not fetched" if "://" in uri and not uri.startswith("file:") else "which is not at hand"
            raise Undecided(f"{referrer.place(*place.keys, '$ref')} refers to {unquote(address)}, {problem}")
        if not path.is_file():
            raise place.error("missing-schema", f"$ref {unquote(address)!r} names {path}, which is no file", "$ref")
        side = referrer.beside(path)
        if detect_format(side) != "json-schema":
            raise Undecided(f"{referrer.name} refers to {side.name}, in a format that this version does not decide")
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


def _draft_of(schema: dict[str, Any], side: Side, inherited: int) -> int:
    uri = schema.get("$schema")
    draft = draft_named(uri) if isinstance(uri, str) else inherited
    if draft is None:
        raise Undecided(f"{side.name} has the $schema {uri}, which is not one of drafts 4 to 2020-12")
    return draft


def _id_keyword(draft: int) -> str:
    return "id" if draft == 4 else "$id"


def _join(base_uri: str, address: str) -> str:
    return urljoin(base_uri, address) if address else base_uri


def _normal(path: Path) -> Path:
    """Absolute and without `..`, but with links kept, as a URI would have it."""
    return Path(os.path.normpath(path.absolute()))


def _local_path(referrer: Path, address: str, uri: str) -> Path | None:
    """The file that a reference names, spelled from the referring file's path."""
    if uri.startswith("file:///"):
        from_folder = os.path.relpath(unquote(urlsplit(uri).path), _normal(referrer).parent)
        return Path(os.path.normpath(referrer.parent / from_folder))
    # Under an `$id` on the web, a relative reference still means the neighbouring file if there is one.
    neighbour = Path(os.path.normpath(referrer.parent / unquote(address)))
    return neighbour if not urlsplit(address).scheme and not address.startswith("/") and neighbour.is_file() else None
