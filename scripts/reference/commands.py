"""Commands, their options, and the exit codes."""

from collections.abc import Iterator

import click

from envclone.model.exit_codes import EXIT_CODES, MEANINGS, WORST_FIRST
from scripts.reference.command_tree import every_command
from scripts.reference.writing import Fact, code, plain, prose, requirement, table


def page() -> Iterator[str]:
    yield from ("# Commands and options", "", "[Commands](../commands.md) has their JSON, and what they share.", "")
    commands = list(every_command())
    rows = [(f"[`{name}`](#envclone-{name.replace(' ', '-')})", _summary(each)) for name, each in commands[1:]]
    yield from table(("command", "what it does"), rows)
    for name, command in commands:
        context, words = click.Context(command), f"envclone {name}".strip()
        usage = " ".join(filter(None, (words, *command.collect_usage_pieces(context))))
        yield from (f"## {words}", "", code(usage), "")
        yield from prose(command.help)
        options = (each for each in command.params if isinstance(each, click.Option))
        yield from table(("option", "meaning"), (_row(option, context) for option in options))
        examples = [line.strip() for line in (command.epilog or "").splitlines()[2:]]
        yield from ("```sh", *examples, "```", "")
    yield from ("## Exit codes", "")
    yield from table(("code", "meaning"), ((str(number), meaning) for number, meaning in MEANINGS.items()))
    yield f"Over several trials, the first of {', '.join(map(str, WORST_FIRST))} that occurs is the code."


def _summary(command: click.Command) -> str:
    return plain((command.help or "").partition("\n\n")[0])


def _row(option: click.Option, context: click.Context) -> tuple[str, str]:
    value = "" if option.is_flag else f" {option.make_metavar(context)}"
    notes = " Required." * option.required + " It can be repeated." * option.multiple
    return code(*(name + value for name in (*option.opts, *option.secondary_opts))), plain(option.help) + notes


def facts() -> Iterator[Fact]:
    for name, command in every_command():
        words = f"envclone {name}".strip()
        options = [each for each in command.params if isinstance(each, click.Option)]
        yield requirement(words, (each.opts[-1] for each in options if each.required))
        for number, argument in enumerate((each for each in command.params if each not in options), 1):
            subject = f"{words} argument {number}"
            yield subject, ("required" if argument.required else "optional") + ", many" * (argument.nargs == -1)
            yield from ((subject, value) for value in _values(argument))
        for option in options:
            for spelling in (*option.opts, *option.secondary_opts):
                values = ["flag"] if option.is_flag else [*_values(option), *["repeatable"] * option.multiple]
                yield from ((f"{words} {spelling}", value) for value in values)
    yield from (("exit codes", str(number)) for number in MEANINGS)
    yield from ((f"exit code of {verdict}", str(number)) for verdict, number in EXIT_CODES.items())
    yield "exit codes, worst first", " ".join(map(str, WORST_FIRST))


def _values(parameter: click.Parameter) -> Iterator[str]:
    kind = parameter.type
    if isinstance(kind, click.Choice):
        yield from (f'"{choice}"' for choice in kind.choices)
    elif isinstance(kind, click.IntRange):
        yield f"integer {kind.min}..{'' if kind.max is None else kind.max}"
    else:
        yield kind.name
    if isinstance(parameter.default, str | int):
        yield f"default {parameter.default}"
