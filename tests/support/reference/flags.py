"""The commands and their flags, as lines of the manual."""

from collections import Counter
from functools import cache
from typing import Literal, get_args, get_origin

import typer

from fairsweep.cli.app import app
from tests.support.reference.keys import either


def commands_of(group, prefix=""):
    for name, each in group.commands.items():
        if hasattr(each, "commands"):
            yield from commands_of(each, f"{name} ")
        else:
            yield prefix + name, each


@cache
def every_command():
    return dict(commands_of(typer.main.get_command(app)))


def flags_of(command):
    return [param for param in command.params if param.param_type_name == "option"]


def described(flag):
    names = ", ".join(f"`{name}`" for name in flag.opts)
    if not flag.is_flag:
        names = f"{names[:-1]} {flag.metavar or 'VALUE'}{'...' if flag.multiple else ''}`"
    text = flag.help.removesuffix(" Can be repeated.")
    if get_origin(flag.type_descriptor.annotation) is Literal:
        text += f" Write {either(get_args(flag.type_descriptor.annotation))}."
    if flag.default:
        text += f" Default: `{flag.default}`."
    return f"- {names}{' (required)' if flag.required else ''}: {text}"


@cache
def shared():
    counts = Counter(described(flag) for c in every_command().values() for flag in flags_of(c))
    return [line for line, count in counts.items() if count > 1]


def _argument(param):
    name = param.name.upper() + ("..." if param.nargs == -1 else "")
    return name if param.required else f"[{name}]"


def commands():
    for name, command in every_command().items():
        flags = flags_of(command)
        arguments = [param for param in command.params if param not in flags]
        common = [flag for flag in flags if described(flag) in shared()]
        usage = [name, *map(_argument, arguments), *(f"[{flag.opts[0]}]" for flag in common)]
        # The page's opening explains these once.
        lines = [
            f"- `{each.name.upper()}`: {each.help}"
            for each in arguments
            if not (each.required and each.name in ("run", "definition"))
        ]
        lines += [described(flag) for flag in flags if flag not in common]
        text = " ".join(command.help.split())
        yield {"name": name, "usage": " ".join(usage), "help": text, "lines": lines}
