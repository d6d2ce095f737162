"""Holding a command line to the real tree of commands, without running anything."""

import re
import shlex

import click

from envclone.cli.tree import cli

SEPARATORS = {";", "&&", "||", "|", "(", ")"}
SYNOPSIS = re.compile(r" \[(?:OPTIONS|ARGS)\](?:\.\.\.)?|\[|\](?:\.\.\.)?| \.\.\.$")
"""The marks of what is optional or repeats."""
BEFORE_A_COMMAND = re.compile(r"\w+=.*|if|then|else|do|!|python3?|-m|source|<")


def calls_in(line):
    """The arguments of each `envclone` that a line of shell starts."""
    for inner in re.findall(r"\$\((envclone [^()]*)\)", line):
        yield from calls_in(inner)
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    command = []
    for word in (*words, ";"):
        if word in SEPARATORS or word.startswith(">"):
            if command[:1] == ["envclone"]:
                yield command[1:]
            command = [word] if word.startswith(">") else []
        elif command or not BEFORE_A_COMMAND.fullmatch(word):
            command.append(word)


def mistake_in(arguments, *, is_whole):
    """What click says is wrong, or None. A mention in prose need not be whole: it can lack arguments and values."""
    command, context, rest = cli, None, list(arguments)
    try:
        while True:
            context = click.Context(command, parent=context, **command.context_settings)
            is_group = isinstance(command, click.Group)
            # What follows `--` is the user's own command.
            own = rest[: rest.index("--")] if "--" in rest and not is_group else rest
            values, rest, _ = command.make_parser(context).parse_args(own)
            if not (is_group and rest):
                break
            if rest[0] in ("COMMAND", "...") and not is_whole:
                return None
            _, command, rest = command.resolve_command(context, rest)
    except click.UsageError as error:
        lacks_value = isinstance(error, click.BadOptionUsage) and "requires" in error.message
        return None if lacks_value and not is_whole else error.format_message()
    if rest:
        return f"there are arguments too many: {rest}"
    missing = [each.name for each in command.params if each.required and not _is_given(values.get(each.name))]
    return f"it lacks {missing}" if missing and is_whole and "help" not in values else None


def _is_given(value):
    return isinstance(value, str | list | tuple) and bool(value)


def mistakes_in_span(span):
    plain = SYNOPSIS.sub("", span) if span.startswith("envclone ") else span
    if not re.search(r"(?:^|[ (])envclone (?![|>@])", plain):
        return []
    return [mistake for call in calls_in(plain) if (mistake := mistake_in(call, is_whole=False))]
