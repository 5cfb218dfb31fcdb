"""Help pages that name values as a manual does, where typer would give their Python types."""

import re
from typing import Any

from typer.core import TyperArgument, TyperCommand

_TYPE = re.compile(r" <(.*)>(\.\.\.)?$")
_PLACEHOLDERS = {"path": "FILE", "list[Path]": "FILE", "int": "N", "int range": "N"}


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = (re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx))
        return [piece.upper() for piece in pieces]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                name, description = record
                if isinstance(parameter, TyperArgument):
                    sections["Arguments"].append((_TYPE.sub("", name).upper(), description))
                else:
                    sections["Options"].append((_TYPE.sub(_placeholder, name), description))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _placeholder(found: re.Match[str]) -> str:
    kind = found[1]
    return " " + (kind if "|" in kind else _PLACEHOLDERS.get(kind, "VALUE"))
