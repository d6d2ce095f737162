"""JSON Schema as a format. Any document that no other format claims is taken for one."""

from envclone.compat.format import Format

TELLING_KEYS = {"$schema", "$ref", "$id", "$comment", "type", "properties", "title", "description", "const"}

FORMAT = Format(traffic=("http", "messages"))
