"""Which type a side means: a file's, a fragment's, or the one that a folder is about."""

from envclone.compat.avro.model import Type, Written
from envclone.compat.avro.names import Names, full_name, only_definition
from envclone.compat.avro.parse import Parser
from envclone.compat.limits import Undecided
from envclone.compat.side import Side
from envclone.load.documents import parse_document
from envclone.model.suggest import suggest


def root_type(side: Side) -> Type:
    return side.loaded(_load)


def _load(side: Side) -> Type:
    documents = _documents(side)
    names = Names(side, [_tops(document) for document in documents])
    if side.fragment:
        chosen = _named_by_fragment(side, names)
    elif len(documents) == 1 and not _is_protocol(documents[0]):
        chosen = documents[0]
    else:
        chosen = _only_root(side, documents, names)
    return Parser(names).parse(chosen)


def _documents(side: Side) -> list[Written]:
    if side.path and side.path.is_dir():
        files = [side.beside(path) for path in sorted(side.path.rglob("*.avsc")) if path.is_file()]
        if not files:
            raise Undecided(f"{side.name} holds no .avsc file, and Avro IDL is not read")
        return [Written(file, (), file.data) for file in files]
    if side.path and side.path.suffix.lower() == ".avdl":
        side.text  # noqa: B018 (read for the fingerprint)
        raise Undecided(f"{side.name} is Avro IDL, which is not read; convert it with `avro-tools idl2schemata`")
    data = side.data
    if isinstance(data, dict) and data and all(str(name).lower().endswith(".avsc") for name in data):
        return [_document(Side(given, str(name))) for name, given in data.items()]
    return [_document(side)]


def _document(side: Side) -> Written:
    data = side.data
    if side.path is None and isinstance(data, str) and data.lstrip().startswith(("{", "[", '"')):
        data = parse_document(data, side.name, is_json=True).data
    return Written(side, (), data)


def _is_protocol(document: Written) -> bool:
    return isinstance(document.value, dict) and "protocol" in document.value and "type" not in document.value


def _tops(document: Written) -> list[Written]:
    if not _is_protocol(document):
        return document.items() if isinstance(document.value, list) else [document]
    if not isinstance(document.value.get("types"), list):
        return []
    return document.at("types", str(document.value.get("namespace") or "")).items()


def _named_by_fragment(side: Side, names: Names) -> Written:
    meant = [name for name in names.own if name == side.fragment]
    meant = meant or [name for name in names.own if name.endswith(f".{side.fragment}")]
    if len(meant) != 1:
        problem = "could be several types" if meant else "names no type"
        raise side.error("bad-fragment", f"#{side.fragment} {problem}; {suggest(side.fragment, meant or names.own)}")
    return only_definition(names.own[meant[0]])


def _only_root(side: Side, documents: list[Written], names: Names) -> Written:
    has_calls = any(_is_protocol(document) and document.value.get("messages") for document in documents)
    roots = names.roots()
    if len(roots) == 1 and not has_calls:
        return roots[0]
    holds = "is an Avro protocol, whose calls are not compared" if has_calls else "holds several types"
    choices = suggest("", [name for root in roots if (name := full_name(root))] or names.own)
    raise Undecided(f"{side.name} {holds}; name the message's type, as in {side.name}#NAME; {choices}")
