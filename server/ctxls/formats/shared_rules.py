"""The rules that hold for both formats."""

from ctxls.conversation.pieces import UNPLACED
from ctxls.core.findings import Finding, Rule, Severity
from ctxls.core.spans import Span

INVALID_ENCODING = Rule(
    "invalid-encoding",
    Severity.ERROR,
    "The file is not UTF-8, so the host cannot read it. Windows editors and PowerShell's `>` "
    "often write UTF-16 or a legacy code page.",
    remedy="Save the file as UTF-8.",
)
EMPTY_CONTEXT = Rule(
    "empty-context",
    Severity.ERROR,
    "The edit leaves no message, and a host cannot make a request out of nothing.",
    remedy="Add a note that says where the work stands.",
)
LOST_INSTRUCTION = Rule(
    "lost-instruction",
    Severity.WARNING,
    "The latest user message of the accepted revision is gone, so the model may no longer know "
    "what it was asked to do. Rewording that message raises no finding.",
    remedy="Restore it (safe).",
)
OVER_BUDGET = Rule(
    "over-budget",
    Severity.WARNING,
    "The estimated request exceeds the window less the output's headroom. This is never an "
    "error, so that a repair can be saved in steps.",
    remedy="Run Fit to Budget or `ctxls trim`, or delete large turns.",
)
NEAR_BUDGET = Rule(
    "near-budget",
    Severity.INFORMATION,
    "The estimated request fills more than 80% of the budget.",
    remedy="Run Fit to Budget or `ctxls trim`, or delete large turns.",
)
SECRET = Rule(
    "secret",
    Severity.WARNING,
    "The context holds a provider's token or a PEM private key, which every request sends to "
    "the model. Removing it here does not erase it from the audit log or the history.",
    remedy="Redact it, and revoke the credential.",
)
LINKED_FILE = Rule(
    "linked-file",
    Severity.ERROR,
    "Clearhead refuses a live file that is a symbolic link or has a hard link, as some editors' "
    "backups are.",
    remedy="Remove the other link, or put a plain copy in the file's place.",
)

RULES = (
    INVALID_ENCODING,
    EMPTY_CONTEXT,
    LOST_INSTRUCTION,
    OVER_BUDGET,
    NEAR_BUDGET,
    SECRET,
    LINKED_FILE,
)

NOTE_PLACEHOLDER = "Note: "


def invalid_encoding(offset: int, file_start: str) -> Finding:
    """`offset` is that of the first undecodable byte; `file_start` is the file's first text."""
    is_utf16 = file_start.startswith(("\udcff\udcfe", "\udcfe\udcff")) or "\0" in file_start[:2]
    cause = "It looks like UTF-16." if is_utf16 else "This is the first byte that is not."
    return INVALID_ENCODING.at(
        Span(offset, offset + 1),
        f"The file is not UTF-8, so the host will refuse it. {cause} Save the file as UTF-8.",
    )


UNPLACED_EDIT = Rule(
    UNPLACED,
    Severity.ERROR,
    "The agent has rewritten its history, and an older message that ctxls cannot identify holds "
    "text that an edit removed. The file marks that turn, and no request that has it is sent "
    "until the mark is gone.",
    example=f"[[CTX_PART 7 {UNPLACED}]]",
    remedy="Apply the edit there, as `ctxls check --fix --unsafe-fixes` does. Or let the original "
    "go: delete the line, as `ctxls check --send-original` does.",
)
SEND_ORIGINAL = "Let the original go out"
