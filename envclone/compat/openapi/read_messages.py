"""Reading parameters, bodies and responses, as OpenAPI 3 and as 2.0 write them."""

from envclone.compat.openapi import media_types
from envclone.compat.openapi.dialect import EXTENSIBLE_ENUM
from envclone.compat.openapi.model import Body, Content, Media, Parameter, Response
from envclone.compat.openapi.vocabulary import INLINE_SCHEMA, one_of, require_known_keys
from envclone.compat.references import Node

QUERY_STYLES = ("form", "spaceDelimited", "pipeDelimited", "deepObject")
# The first of each is the default.
STYLES = {"path": ("simple", "label", "matrix"), "query": QUERY_STYLES, "header": ("simple",), "cookie": ("form",)}
LOCATIONS_IN_2 = ("path", "query", "header", "body", "formData")
STYLE_BY_COLLECTION = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


class Messages3:
    def __init__(self, version: str) -> None:
        self.version = version

    def parameter(self, node: Node) -> Parameter:
        require_known_keys(node, "parameter", self.version)
        return self._value(node, one_of(node.get("in"), tuple(STYLES)), node.get("name").expect(str))

    def body(self, operation: Node, parameters: list[Parameter]) -> Body | None:
        if operation.get("requestBody").value is None:
            return None
        node = operation.get("requestBody").resolved()
        require_known_keys(node, "request body", self.version)
        node.get("content").expect(dict)
        return Body(node, node.get("required").expect(bool, False), self._content(node))

    def response(self, node: Node, operation: Node) -> Response:
        require_known_keys(node, "response", self.version)
        headers = {}
        for name, header in node.get("headers").members():
            require_known_keys(header.resolved(), "header", self.version)
            if name.lower() != "content-type":
                headers[name.lower()] = self._value(header.resolved(), "header", name)
        return Response(node, headers, self._reply_content(node, operation))

    def _reply_content(self, node: Node, operation: Node) -> Content:
        return self._content(node)

    def _value(self, node: Node, location: str, name: str) -> Parameter:
        schema, style, explode = self._serialisation(node, location)
        required = node.get("required").expect(bool, False) or location == "path"
        name = name.lower() if location == "header" else name
        allows_empty = node.get("allowEmptyValue").expect(bool, False) and location == "query"
        return Parameter(node, location, name, required, schema, style, explode, allows_empty)

    def _serialisation(self, node: Node, location: str) -> tuple[Node, str, bool]:
        if content := self._content(node):
            if len(content) > 1 or node.get("schema").value is not None:
                raise node.error("a parameter has either a schema, or a content with one media type")
            ((media_type, media),) = content.items()
            return media.schema, media_type, False
        return _schema(node), *_style(node, STYLES[location])

    def _content(self, holder: Node) -> Content:
        content = {}
        for written, member in holder.get("content").members():
            node = member.resolved()
            media = content[_media_type(written, member)] = Media(node, _schema(node))
            require_known_keys(node, "media type", self.version)
            for name, encoding in node.get("encoding").members():
                media.styles[name] = _style(encoding, QUERY_STYLES)
                if part_type := encoding.get("contentType").expect(str, ""):
                    media.part_types[name] = part_type
        return content


class Messages2(Messages3):
    def __init__(self, root: Node) -> None:
        super().__init__("2.0")
        self._root = root

    def parameter(self, node: Node) -> Parameter:
        """Those in `body` and `formData` are taken up by `body`."""
        location = one_of(node.get("in"), LOCATIONS_IN_2)
        require_known_keys(node, "body parameter" if location == "body" else "parameter", self.version)
        return self._value(node, location, "" if location == "body" else node.get("name").expect(str))

    def body(self, operation: Node, parameters: list[Parameter]) -> Body | None:
        fields = [each for each in parameters if each.location == "formData"]
        consumed = self._media_types(operation, "consumes")
        if whole := next((each for each in parameters if each.location == "body"), None):
            if fields:
                raise fields[0].node.error("an operation has a body parameter or formData parameters, not both")
            media = Media(whole.node, whole.schema)
            return Body(whole.node, whole.required, dict.fromkeys(consumed or ["application/json"], media))
        if not fields:
            return None
        node, required = fields[0].node, [each.name for each in fields if each.required]
        schema = {"type": "object", "properties": {each.name: each.schema for each in fields}, "required": required}
        media = Media(node, node.holding(schema), {each.name: (each.style, each.explode) for each in fields})
        has_file = any(each.node.get("type").value == "file" for each in fields)
        forms = [each for each in consumed if each in media_types.FORMS] or [media_types.FORMS[has_file]]
        return Body(node, bool(required), dict.fromkeys(forms, media))

    def _reply_content(self, node: Node, operation: Node) -> Content:
        if node.get("schema").value is None:
            return {}
        produced = self._media_types(operation, "produces") or ["application/json"]
        return dict.fromkeys(produced, Media(node, _schema(node)))

    def _serialisation(self, node: Node, location: str) -> tuple[Node, str, bool]:
        if location == "body":
            return _schema(node), "", False
        collection = one_of(node.get("collectionFormat"), ("csv", "multi", *STYLE_BY_COLLECTION), "csv")
        style = STYLE_BY_COLLECTION.get(collection, "simple" if location in ("path", "header") else "form")
        schema = node.holding({key: node.value[key] for key in (*INLINE_SCHEMA, EXTENSIBLE_ENUM) if key in node.value})
        return schema, style, collection == "multi"

    def _media_types(self, operation: Node, key: str) -> list[str]:
        node = (self._root if operation.get(key).value is None else operation).get(key)
        return [_media_type(element.expect(str), element) for element in node.elements()]


def _schema(holder: Node) -> Node:
    node = holder.get("schema")
    if node.value is None and "schema" not in holder.expect(dict, {}):
        return holder.holding({})
    if not isinstance(node.value, bool):
        node.expect(dict)
    return node


def _style(node: Node, styles: tuple[str, ...]) -> tuple[str, bool]:
    style = one_of(node.get("style"), styles, styles[0])
    return style, node.get("explode").expect(bool, style == "form")


def _media_type(written: str, node: Node) -> str:
    if "/" not in written:
        raise node.error(f"{written!r} is not a media type, such as application/json")
    return media_types.normal(written)
