"""Writes docs/reference from the code: `python -m scripts.write_reference`, or `make reference`."""

from pathlib import Path

from scripts.reference.parts import PARTS

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written from the code by `make reference`. Do not edit. -->"


def pages() -> dict[str, str]:
    texts = {f"{name}.md": "\n".join(part.page()).strip() for name, part in PARTS.items()}
    links = (f"- [{text.splitlines()[0].removeprefix('# ')}]({name})" for name, text in texts.items())
    texts["README.md"] = "\n".join(["# Reference", "", *links])
    return {name: f"{text}\n\n{NOTICE}\n" for name, text in texts.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
