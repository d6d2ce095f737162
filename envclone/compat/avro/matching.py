"""Which of the reader's types, branches and fields stands for one of the writer's."""

from envclone.compat.avro.model import Field, Type

PROMOTIONS = {
    "int": ("long", "float", "double"),
    "long": ("float", "double"),
    "float": ("double",),
    "string": ("bytes",),
    "bytes": ("string",),
}
LOSSY = {
    ("int", "float"): "a whole number above 2^24 is rounded",
    ("long", "float"): "a whole number above 2^24 is rounded",
    ("long", "double"): "a whole number above 2^53 is rounded",
    ("bytes", "string"): "bytes that are not UTF-8 cannot be read",
}


def matches(writer: Type, reader: Type) -> bool:
    """Whether the two resolve at the top. What they hold is another matter."""
    if writer.kind != reader.kind:
        return reader.kind in PROMOTIONS.get(writer.kind, ())
    return writer.size == reader.size and (writer.short_name == reader.short_name or writer.name in reader.aliases)


def branch_for(writer: Type, union: Type) -> Type | None:
    """The first that matches, but the very same type before a namesake or a promotion, as Java's reader has it."""
    matching = [branch for branch in union.parts if matches(writer, branch)]
    return min(matching, key=lambda branch: (branch.tag != writer.tag, writer.name not in branch.aliases), default=None)


def writers_fields(record: Type, field: Field) -> list[Field]:
    return [record.fields[name] for name in dict.fromkeys((field.name, *field.aliases)) if name in record.fields]
