"""The arguments that BuildKit gives every Dockerfile."""

_PARTS = ("PLATFORM", "OS", "ARCH", "VARIANT")
_ALIASES = {"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "i386": "386", "armhf": "arm"}
_IMPLIED_VARIANTS = {"amd64": "v1", "arm64": "v8"}


def automatic_arguments(native: str | None, wanted: str | None) -> dict[str, str]:
    """One that cannot be known stands for itself, which leaves a name that uses it unresolved."""
    arguments = {}
    for prefix, platform in (("BUILD", native), ("TARGET", wanted or native)):
        values = _values(platform, native) if platform else None
        for index, part in enumerate(_PARTS):
            arguments[prefix + part] = values[index] if values else f"${{{prefix}{part}}}"
    return arguments


def _values(platform: str, native: str | None) -> tuple[str, str, str, str] | None:
    if platform == "linux":
        return _values(native, None) if native else None
    architecture, _, variant = platform.lower().removeprefix("linux/").partition("/")
    architecture = _ALIASES.get(architecture, architecture)
    if variant == _IMPLIED_VARIANTS.get(architecture):
        variant = ""
    elif architecture == "arm" and not variant:
        variant = "v7"
    return f"linux/{architecture}/{variant}".rstrip("/"), "linux", architecture, variant
