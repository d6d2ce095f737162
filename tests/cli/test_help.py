"""Every command's help, and the examples in it."""

import shlex
from itertools import takewhile

import click
import pytest

from envclone.cli.tree import cli
from scripts.reference.command_tree import every_command

COMMANDS = dict(every_command())


def parsed(words):
    """The commands that the words lead to, outermost first. None is run."""
    command, context = cli, None
    while True:
        context = command.make_context(command.name, list(words), parent=context)
        yield command
        if not isinstance(command, click.Group):
            return
        if not (rest := [*context._protected_args, *context.args]):
            assert command.invoke_without_command
            return
        _, command, words = command.resolve_command(context, rest)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(name):
    command = COMMANDS[name]
    lines = command.get_help(click.Context(command)).partition("Example:\n")[2].splitlines()
    examples = [shlex.split(line)[1:] for line in lines if line.strip().startswith("envclone ")]
    reached = [list(parsed(takewhile(lambda word: word != ">", words))) for words in examples]
    assert any(command in path for path in reached)


def test_each_option_is_explained_and_each_value_is_named():
    options = [(name, each) for name, command in COMMANDS.items() for each in command.params]
    options = [(name, each) for name, each in options if isinstance(each, click.Option)]
    assert [(name, each.name) for name, each in options if not each.help] == []
    unnamed = [each for _, each in options if not (each.is_flag or each.metavar or isinstance(each.type, click.Choice))]
    assert unnamed == []


def test_every_command_that_reports_takes_json():
    without = {name for name, command in COMMANDS.items() if "as_json" not in [each.name for each in command.params]}
    assert without == {"", "fault", "hook", "exec", "mcp", "completion"}
