"""Each part of the surface has a `page()` of lines for the reference, and `facts()` for the listing."""

from scripts.reference import commands, faults, files, fixtures, mcp, measures, python, variables

PARTS = {
    "commands": commands,
    "python": python,
    "pytest": fixtures,
    "files": files,
    "faults": faults,
    "measures": measures,
    "mcp": mcp,
    "variables": variables,
}
