"""The command line's grammar, made from the requests."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any, NoReturn

from .. import __version__
from ..core.contract.errors import ScarplineError
from ..core.contract.options import Option, flag_for, options_of
from ..core.contract.requests import REQUESTS

_OTHER_FLAGS = {"output": ["-o", "--output"], "changes": ["--set"]}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ScarplineError(f"{message}. See `{self.prog} --help`.")


def flags_of(name: str) -> list[str]:
    return _OTHER_FLAGS.get(name, [flag_for(name)])


def _add(parser: ArgumentParser, name: str, option: Option, default: Any) -> None:
    shown = f" Default: {default}." if default and not option.required else ""
    details: dict[str, Any] = {"help": (option.help + shown).replace("%", "%%")}
    if option.parse is bool:
        details["action"] = "store_true"
    else:
        details |= {"metavar": option.metavar, "choices": option.choices or None}
    if option.many:
        details |= {"nargs": "+", "action": "extend"}
    if option.positional:
        parser.add_argument(name, **details)
    else:
        parser.add_argument(*flags_of(name), dest=name, required=option.required, **details)


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="scarpline", description="Landslide and moraine inventories from optical imagery.")
    parser.add_argument("--version", action="version", version=__version__)
    groups = {"": parser.add_subparsers(required=True, metavar="COMMAND")}
    for operation, request in REQUESTS.items():
        group, _, word = operation.rpartition(" ")
        if group not in groups:
            holder = groups[""].add_parser(group, help=f"List, download, import, export and time {group}.")
            groups[group] = holder.add_subparsers(required=True, metavar="COMMAND")
        command = groups[group].add_parser(word, help=request.__doc__, description=request.__doc__)
        command.set_defaults(operation=operation)
        for name, (option, default) in sorted(options_of(request).items(), key=lambda item: not item[1][0].required):
            if not option.hidden:
                _add(command, name, option, default)
        command.add_argument("--json", action="store_true", help="Print the result as JSON.")
    return parser
