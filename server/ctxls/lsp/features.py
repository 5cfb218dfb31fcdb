"""The standard requests that only read a snapshot. They run on a worker."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import get_args

from lsprotocol import types

from ctxls.analysis.call_text import ArgumentListing
from ctxls.analysis.hover import describe_image
from ctxls.analysis.hover import hover as hover_at
from ctxls.analysis.pointers import link_at
from ctxls.core.errors import CtxlsError
from ctxls.core.format import Completion, HighlightKind
from ctxls.core.inert import markdown_text
from ctxls.core.spans import Span
from ctxls.lsp.document_request import DocumentRequest
from ctxls.lsp.positions import Json

TOKEN_TYPES: tuple[str, ...] = get_args(HighlightKind)
_SNIPPETS = "text_document.completion.completion_item.snippet_support"
_SNIPPET_SYNTAX = re.compile(r"[$\\]")
_BACKTICKS = re.compile("`+")


def completion(request: DocumentRequest, params: types.CompletionParams) -> Json:
    snapshot, offset = request.snapshot, request.positions.offset(params.position)
    items = []
    for rank, each in enumerate(
        snapshot.format.complete(snapshot.document, offset, snapshot.facts)
    ):
        typed = snapshot.document.slice(each.edit.start, offset)
        if typed == each.edit.text:
            continue
        # Without its closing brackets, so that typing them closes the list and frees Enter.
        unclosed = each.edit.text.removesuffix("]]")
        image = snapshot.facts.images.get(each.image or "")
        items.append(
            {
                "label": f"{each.image[:8]}… from {image.origin}"
                if each.image and image
                else each.label,
                "kind": (
                    types.CompletionItemKind.File if image else types.CompletionItemKind.Value
                ).value,
                "detail": describe_image(image) if image else each.detail,
                "sortText": f"{rank:05}",
                # An editor hides what does not match the typed text, such as a wrong ID.
                "filterText": unclosed
                if unclosed.startswith(typed)
                else typed + each.label.removesuffix("]]"),
            }
            | _insertion(request, each)
        )
    # While an editor asks again for an incomplete list, the old one stays open and takes Enter.
    return {"isIncomplete": False, "items": items}


def _insertion(request: DocumentRequest, completion: Completion) -> Json:
    edit, cursor = completion.edit, completion.cursor
    if cursor is None or not request.supports(_SNIPPETS):
        return {"textEdit": request.positions.text_edit(edit)}
    halves = (_SNIPPET_SYNTAX.sub(r"\\\g<0>", h) for h in (edit.text[:cursor], edit.text[cursor:]))
    return {
        "textEdit": request.positions.text_edit(edit._replace(text="$0".join(halves))),
        "insertTextFormat": types.InsertTextFormat.Snippet.value,
        "insertTextMode": types.InsertTextMode.AsIs.value,
    }


def definition(request: DocumentRequest, params: types.DefinitionParams) -> list[Json]:
    """From a path to its moved output, from a result to its call, and from a call to its result."""
    snapshot, offset = request.snapshot, request.positions.offset(params.position)
    if link := link_at(snapshot, offset):
        uri, start = Path(link.file.path).as_uri(), request.positions.range(Span(0, 0))
        if not request.supports("text_document.definition.link_support"):
            return [{"uri": uri, "range": start}]
        target = {"targetUri": uri, "targetRange": start, "targetSelectionRange": start}
        return [target | {"originSelectionRange": request.positions.range(link.span)}]
    spans = snapshot.format.counterparts(snapshot.document, offset)
    index_at = snapshot.document.index_at
    others = [span for span in spans if index_at(span.start) != index_at(offset)]
    return [{"uri": request.uri, "range": request.positions.range(span)} for span in others[:1]]


def references(request: DocumentRequest, params: types.ReferenceParams) -> list[Json]:
    snapshot, offset = request.snapshot, request.positions.offset(params.position)
    spans = snapshot.format.counterparts(snapshot.document, offset)
    wanted = spans if params.context.include_declaration else spans[1:]
    return [{"uri": request.uri, "range": request.positions.range(span)} for span in wanted]


def hover(request: DocumentRequest, params: types.HoverParams) -> Json | None:
    found = hover_at(request.snapshot, request.positions.offset(params.position))
    if found is None:
        return None
    formats = request.supports("text_document.hover.content_format") or [types.MarkupKind.Markdown]
    if types.MarkupKind.Markdown in formats:
        paragraphs = [f"**{markdown_text(found.title)}**", *map(markdown_text, found.lines)]
        paragraphs += (text for each in found.listings for text in _as_markdown(each))
        with suppress(CtxlsError, OSError):
            paragraphs += [request.pictures.markdown(found.image)] if found.image else []
        contents = {"kind": "markdown", "value": "\n\n".join(paragraphs)}
    else:
        listed = (line for each in found.listings for line in (each.caption, *each.lines) if line)
        contents = {"kind": "plaintext", "value": "\n".join([found.title, *found.lines, *listed])}
    return {"contents": contents, "range": request.positions.range(found.span)}


def _as_markdown(listing: ArgumentListing) -> Iterator[str]:
    if listing.caption:
        yield markdown_text(listing.caption)
    if listing.lines:
        text = "\n".join(listing.lines)
        # No line of the text can close a fence that is longer than any of its own.
        fence = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
        yield f"{fence}{listing.language}\n{text}\n{fence}"


def semantic_tokens(
    request: DocumentRequest, params: types.SemanticTokensParams | types.SemanticTokensRangeParams
) -> Json:
    document = request.snapshot.document
    wanted = Span(0, document.length)
    if isinstance(params, types.SemanticTokensRangeParams):
        wanted = request.positions.span(params.range)
    data: list[int] = []
    last_line = last_column = 0
    for index in range(document.index_at(wanted.start), document.index_at(wanted.end) + 1):
        text = document.blocks[index].text
        for span, kind in request.snapshot.format.highlight(document, index):
            line, column = request.positions.line_and_column(document.starts[index] + span.start)
            step = column - last_column if line == last_line else column
            width = request.positions.width(text[span.start : span.end])
            data += (line - last_line, step, width, TOKEN_TYPES.index(kind), 0)
            last_line, last_column = line, column
    return {"data": data}
