"""What a walk through a page is made of. A step with a `phrase` acts on the page's first block that has it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.docs.excused import excuse_for
from tests.docs.pages import block_with
from tests.docs.shapes import has_json, lines_not_in
from tests.docs.terminal import Terminal
from tests.support.projects import ProjectFolder


@dataclass
class Reader:
    page: str
    terminal: Terminal
    swaps: dict
    """Text of the page that stands for something of the reader's own, such as an address."""
    last_output: str = ""
    complaints: list = field(default_factory=list)

    @property
    def folder(self):
        return ProjectFolder(Path(self.terminal.folder))

    def own(self, text):
        for shown, real in self.swaps.items():
            text = text.replace(shown, real)
        return text

    def run(self, command, code=0, typed=None):
        real, output = self.terminal.run(command, typed)
        assert real == code, f"`{command}` exited with {real}, not {code}:\n{output}"
        return output

    def compare(self, block, output, shown):
        self.complaints += [f"{block}: nothing printed is like {line!r}" for line in lines_not_in(output, shown)]


@dataclass(frozen=True)
class Run:
    """Type a block's commands, but for those that are excused. The keys below are parts of a command."""

    phrase: str
    exits: dict = field(default_factory=dict)
    """Codes other than 0."""
    copied: dict = field(default_factory=dict)
    """Sample ids and the like, each with a pattern that finds the real one in what was printed last."""
    typed: dict = field(default_factory=dict)
    then: dict = field(default_factory=dict)
    """What the reader does next, where the page says so only in words."""

    def take(self, reader):
        block, reader.last_output = block_with(reader.page, self.phrase), ""
        for command in block.commands:
            if excuse_for(block.page, command.text):
                continue
            text = reader.own(command.text)
            for sample, pattern in self.copied.items():
                if sample in text:
                    text = text.replace(sample, re.findall(pattern, reader.terminal.transcript, re.MULTILINE)[-1])
            code, typed, then = (_for(command.text, each) for each in (self.exits, self.typed, self.then))
            output = reader.run(text, code or 0, typed)
            reader.compare(block, output, command.shown)
            reader.last_output += output
            if then:
                reader.run(then)


def _for(command, by_part):
    return next((value for part, value in by_part.items() if part in f"{command}\n"), None)


@dataclass(frozen=True)
class Shows:
    """The block is a sample of what the last `Run` or `Do` printed."""

    phrase: str

    def take(self, reader):
        block = block_with(reader.page, self.phrase)
        if block.language != "json":
            reader.compare(block, reader.last_output, block.text)
        elif not has_json(reader.last_output, block.text):
            reader.complaints.append(f"{block}: no JSON that was printed is like it")


@dataclass(frozen=True)
class Save:
    """Write the block to a file, with what the page leaves out before and after it."""

    phrase: str
    path: str
    before: str = ""
    after: str = ""

    def take(self, reader):
        text = reader.own(block_with(reader.page, self.phrase).text)
        reader.folder.write(self.path, (self.before + text + self.after).encode())


@dataclass(frozen=True)
class Edit:
    """Make the change that a diff shows."""

    phrase: str
    path: str

    def take(self, reader):
        lines = block_with(reader.page, self.phrase).text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] in sides) for sides in ("- ", "+ "))
        text = (reader.folder.root / self.path).read_text()
        assert text.count(old) == 1, f"{self.path} does not have {old!r} once"
        reader.folder.write(self.path, text.replace(old, new).encode())


@dataclass(frozen=True)
class Do:
    """A command that is not on the page."""

    command: str
    exits: int = 0

    def take(self, reader):
        reader.last_output = reader.run(self.command, self.exits)


@dataclass(frozen=True)
class Have:
    """Files that are not on the page: a mapping from their paths, or a function of the folder."""

    files: dict | Callable

    def take(self, reader):
        put(self.files, reader.folder)


def put(files, folder):
    if callable(files):
        files(folder)
    else:
        for path, content in files.items():
            folder.write(path, content)


class Walk:
    """It starts in an empty folder. `needs` names programs, and `swaps` is a function of pytest's request."""

    def __init__(self, page, *steps, needs=(), containers=False, swaps=None):
        self.page, self.steps, self.needs, self.containers, self.swaps = page, steps, needs, containers, swaps

    @property
    def phrases(self):
        return [step.phrase for step in self.steps if hasattr(step, "phrase")]
