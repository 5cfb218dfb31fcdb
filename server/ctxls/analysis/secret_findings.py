"""Credentials in a context: in its text, in what it hides, and in the files that it points to."""

from collections.abc import Iterator, Sequence

from ctxls.analysis.pointers import links_in
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.findings import Finding, Fix
from ctxls.core.inert import excerpt
from ctxls.core.outline import Part, PartEditing
from ctxls.core.secrets import REDACTED, Secret
from ctxls.core.spans import Edit
from ctxls.formats.shared_rules import SECRET

_ADVICE = "revoke it. `ctxls redact --secrets --purge` also erases it from the history."


def secret_findings(snapshot: DocumentSnapshot) -> Iterator[Finding]:
    for index in snapshot.document.columns.where("secrets"):
        for secret in snapshot.document.blocks[index].secrets:
            yield _in_text(snapshot, index, secret)
    yield from _in_hidden_text(snapshot)
    yield from _in_moved_files(snapshot)


def _in_text(snapshot: DocumentSnapshot, index: int, secret: Secret) -> Finding:
    span = secret.span.shifted(snapshot.document.starts[index])

    def fixes() -> Iterator[Fix]:
        # A structured document's tool arguments are read-only, and so are the instructions.
        editable = [p for p in snapshot.parts_at(index) if p.editing is not PartEditing.READ_ONLY]
        if any(part.span.touches(secret.span) for part in editable):
            yield Fix("Redact the secret", (Edit(*span, REDACTED),))

    return SECRET.at(
        span,
        f"This looks like {secret.kind} ({secret.masked}), and the host will send it with every "
        f"request. Redact and {_ADVICE}",
        fixes,
    )


def _in_hidden_text(snapshot: DocumentSnapshot) -> Iterator[Finding]:
    hidden = snapshot.facts.hidden_text.secrets
    for index, text in enumerate(snapshot.document.texts() if hidden else ()):
        if any(key in text for key in hidden):
            for part in snapshot.parts_at(index):
                if secrets := hidden.get(text[part.span.start : part.span.end]):
                    yield _in_hidden_part(snapshot, index, part, secrets)


def _in_hidden_part(
    snapshot: DocumentSnapshot, index: int, part: Part, secrets: Sequence[Secret]
) -> Finding:
    format, document = snapshot.format, snapshot.document

    def fixes() -> Iterator[Fix]:
        if part.editing is PartEditing.REMOVAL:
            yield Fix(f"Drop the {part.kind}", tuple(snapshot.removal(index, [part])))
        elif entry := document.blocks[index].entry:
            edits = tuple(format.delete(document, [index]))
            yield Fix(f"Delete {excerpt(entry.label)}", edits, automatic=False)

    return SECRET.at(
        part.span.shifted(document.starts[index]),
        f"The {part.kind} here, which the file does not show, holds {_describe(secrets)}, and the "
        f"host will send it with every request. Remove and {_ADVICE}",
        fixes,
    )


def _in_moved_files(snapshot: DocumentSnapshot) -> Iterator[Finding]:
    for index in snapshot.document.columns.where("pointers"):
        for pointer in snapshot.document.blocks[index].pointers:
            file = snapshot.facts.moved_file(pointer.name)
            if file and file.secrets:
                (link,) = links_in(snapshot, index, [pointer])
                yield SECRET.at(
                    link.span,
                    f"The file at this path holds {_describe(file.secrets)}, and the model may "
                    f"read it back. Redact it there and {_ADVICE}",
                )


def _describe(secrets: Sequence[Secret]) -> str:
    more = f" and {len(secrets) - 1:,} more" if len(secrets) > 1 else ""
    return f"what looks like {secrets[0].kind} ({secrets[0].masked}){more}"
