"""What an agent is told in place of a reply, while an edit cannot be placed."""

from pathlib import Path

from ctxls.core.shell import command_line
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.rules.unplaced import PROBLEM, line_of_mark
from ctxls.formats.shared_rules import UNPLACED_EDIT


def unplaced_problem(path: Path, document: NativeDocument) -> str:
    applying = command_line(["ctxls", "check", "--fix", "--unsafe-fixes", path])
    sending = command_line(["ctxls", "check", "--send-original", path])
    return (
        f"{path}, line {line_of_mark(document)}: {PROBLEM} `{applying}` applies the edit there, "
        f"and `{sending}` lets the text go out. [{UNPLACED_EDIT.name}]"
    )
