"""Help and usage errors in Japanese, since Typer has no way to replace its English."""

import re
from collections.abc import Sequence
from typing import Any

import typer

from mato.cli.terminal import complain, say, say_table
from mato.core.messages import Message, message


def run_in_japanese(app: typer.Typer, arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    root: Any = typer.main.get_command(app)
    name = next((word for word in arguments if word in root.commands), None)
    if "--help" in arguments or "-h" in arguments:
        _show_help(root, name)
        return 0
    try:
        return root.main(arguments, "mato", standalone_mode=False, windows_expand_args=False) or 0
    except typer.TyperException as error:
        command = " ".join(filter(None, ["mato", name]))
        complain(_reworded(error.format_message()) + message(t" See `{command} --help --lang ja`."))
        return error.exit_code


def help_texts(command: Any) -> list[Message]:
    """The command's paragraphs, and then what each of its parameters is for."""
    paragraphs = (" ".join(each.split()) for each in command.help.split("\n\n"))
    return [*map(message, paragraphs), *(message(each.help or "") for each in command.params)]


def _show_help(root: Any, name: str | None) -> None:
    command = root.commands[name] if name else root
    texts = help_texts(command)
    count = len(texts) - len(command.params)
    given = [each.metavar for each in command.params if each.param_type_name == "argument"]
    say(t"Usage: {' '.join(['mato', name or 'COMMAND', *given])} [OPTIONS]", "bold")
    for paragraph in texts[:count]:
        say("\n" + paragraph)
    say()
    if name is None:
        rows = [(key, help_texts(each)[0]) for key, each in root.commands.items()]
        say_table([t"command", ""], rows)
        return
    flags = [
        " ".join(filter(None, [", ".join(o for o in each.opts if o[0] == "-"), each.metavar]))
        for each in command.params
    ]
    say_table([t"option", ""], zip(flags, texts[count:], strict=True))


def _reworded(english: str) -> Message:
    names = [*re.findall("'([^']*)'", english), "", ""]
    if re.match("Missing (option|argument)", english):
        return message(t"{names[0]} is required.")
    if found := re.match(r"No such option: (\S+)(?: \(Possible options: (.*)\))?", english):
        near = message(t" Did you mean {found[2]}?") if found[2] else ""
        return message(t"There is no option {found[1]}.") + near
    if english.startswith("No such command"):
        return message(t"There is no command {names[0]!r}.")
    if re.match("Option .* requires", english):
        return message(t"{names[0]} needs a value.")
    if re.match("Option .* does not take", english):
        return message(t"{names[0]} takes no value.")
    if re.match("Invalid value for .* valid int", english):
        return message(t"{names[0]} takes a whole number.")
    if re.match("Invalid value for .* valid (float|number)", english):
        return message(t"{names[0]} takes a number.")
    if found := re.match(r"Got unexpected extra argument\S* \((.*)\)", english):
        return message(t"There are too many arguments: {found[1]}.")
    return message(t"The command cannot be read: {english}")
