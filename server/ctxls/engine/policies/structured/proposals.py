"""The `context_edit` tool. A proposal is staged in the live file, and judged at the boundary."""

import json
from typing import Any

from ctxls.engine import activity, prompts
from ctxls.engine.policies.structured.receipts import is_substantive
from ctxls.engine.publisher import Publisher
from ctxls.engine.results import Proposed
from ctxls.formats.structured.document import StructuredDocument
from ctxls.formats.structured.proposal import Proposal, ProposalRejectedError, apply_proposal
from ctxls.formats.structured.rules import Reason
from ctxls.hosts.engine import STAGED_PROPOSAL, proposal_digest
from ctxls.store import disk
from ctxls.store.transaction import Transaction


def tool() -> dict[str, Any]:
    return {
        "name": prompts.TOOL_NAME,
        "description": prompts.TOOL_DESCRIPTION,
        "parameters": _portable(Proposal.model_json_schema()),
    }


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    """Without references, `oneOf` or a discriminator, which not every provider takes."""
    definitions = schema.pop("$defs")
    operations = schema["properties"]["operations"]
    choices = operations["items"]["oneOf"]
    operations["items"] = {"anyOf": [definitions[each["$ref"].split("/")[-1]] for each in choices]}
    return schema


def stage(
    transaction: Transaction, publisher: Publisher[StructuredDocument], arguments: object
) -> Proposed:
    try:
        document = _proposed_document(transaction, publisher, arguments)
    except ProposalRejectedError as error:
        return Proposed(False, f"{error} Nothing was changed.", error.reason or "validation failed")
    # The file comes first: a crash before the commit then leaves an ordinary, valid edit.
    publisher.write_draft(document)
    transaction.pin(STAGED_PROPOSAL, transaction.store(document))
    transaction.state.staged_digest = proposal_digest(document)
    transaction.state.proposed_at = activity.audited_by(transaction.latest())
    return Proposed(True, prompts.STAGED)


def _proposed_document(
    transaction: Transaction, publisher: Publisher[StructuredDocument], arguments: object
) -> StructuredDocument:
    revision = transaction.latest()
    published = publisher.load(transaction, revision) if revision else publisher.parse("")
    try:
        document = apply_proposal(published, arguments)
    except ProposalRejectedError as error:
        # The host checks the schema first, then its own state, and last the operations.
        if error.reason is not None:
            _check_state(transaction, publisher, published)
        raise
    _check_state(transaction, publisher, published)
    return document


def _check_state(
    transaction: Transaction,
    publisher: Publisher[StructuredDocument],
    published: StructuredDocument,
) -> None:
    if transaction.latest() is None:
        raise ProposalRejectedError("no active snapshot", "no request has been made yet.")
    if transaction.state.staged_digest:
        raise ProposalRejectedError("proposal already pending", "one is allowed for each request.")
    since = transaction.state.proposed_at
    if since is not None and not any(
        map(is_substantive, map(json.loads, transaction.audit(since)))
    ):
        detail = "go on with the task before you edit again."
        raise ProposalRejectedError("consecutive edit-only proposal", detail)
    try:
        live = publisher.read()
    except disk.UnreadableFileError as error:
        raise ProposalRejectedError(Reason.UNSUPPORTED_INPUT.value, str(error)) from error
    if not live.without_bom().equals(published):
        detail = "the file was changed, and will be read before the next request."
        raise ProposalRejectedError("file edit pending", detail)
