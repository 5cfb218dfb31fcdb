"""Takes a secret out of a context: for good in an engine session, and elsewhere where it can."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.document import AnyDocument
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted
from ctxls.core.outline import PartEditing
from ctxls.core.redaction import SHORTEST_LITERAL, Redactions
from ctxls.hosts.engine import EngineHost
from ctxls.hosts.session_files import SessionFiles
from ctxls.store.conversations import conversation_at, stored_conversations
from ctxls.workspace import context_purge
from ctxls.workspace.guarded_save import save
from ctxls.workspace.live_file import LiveFile

Progress = Callable[[int], AbstractContextManager[Callable[[], object]]]
"""Takes the number of steps, and gives what to call after each."""

_MOST_NAMED = 5
_ELSEWHERE = "The agent's own log and the provider still have it, so rotate any credential."
_NOT_PURGED = "The history that ctxls keeps still holds it, until `ctxls redact --purge`."


@dataclass(frozen=True)
class RedactionReport:
    message: str
    is_complete: bool
    """No request will hold it, and a purge has left no copy."""


def redact(
    live: LiveFile,
    rules: Redactions,
    *,
    purge: bool = False,
    progress: Progress = lambda total: nullcontext(lambda: None),
) -> RedactionReport:
    if any(len(literal.strip()) < SHORTEST_LITERAL for literal in rules.literals):
        raise CtxlsError(
            f"A string to redact needs at least {SHORTEST_LITERAL} characters, or it would be "
            "found in many other words. Nothing was changed."
        )
    is_engine = isinstance(live.host, EngineHost)
    stored = SessionFiles(live.path.parent).redactions
    in_force = stored.read() | rules if is_engine else rules
    if not in_force:
        raise CtxlsError("There is nothing to redact. Give one string a line, or use --secrets.")
    file_state = live.inspect()
    texts = file_state.document.texts() if file_state.on_disk or not is_engine else []
    count = sum(len(in_force.spans(text)) for text in texts)
    if is_engine:
        stored.add(rules)
    reached = [live, *_sharing_rules_with(live)] if purge else [live]
    obstacles = {each: _redact_file(each, in_force, is_engine) for each in reached}
    for each in reached:
        context_purge.redact_moved_outputs(each, in_force)
    if purge:
        with progress(sum(map(context_purge.step_count, reached))) as advance:
            for each in reached:
                context_purge.purge(each, in_force, advance, is_clean=not obstacles[each])
    problems = list(filter(None, obstacles.values()))
    sentences = [f"Found it in {counted(count, 'place')} of the file."]
    if is_engine:
        scope = (
            "of any conversation under ctxls" if conversation_at(live.path) else "of this session"
        )
        sentences.append(f"No request {scope} will hold it again.")
    else:
        sentences.append("Its host keeps no rule, so it may come back with a later message.")
    if purge:
        kept = f" But the rule keeps the strings, in {stored.path}." * is_engine
        sentences.append(
            "It is erased from the history, drafts and moved outputs that ctxls keeps"
            f"{', except as follows' if problems else ''}.{kept if in_force.literals else ''}"
        )
    sentences += [*problems, *([] if purge else [_NOT_PURGED]), _ELSEWHERE]
    return RedactionReport(" ".join(sentences), not problems)


def _sharing_rules_with(live: LiveFile) -> list[LiveFile]:
    others = stored_conversations() if conversation_at(live.path) else []
    paths = (each.live_file for each in others)
    return [LiveFile(path) for path in paths if path != live.path and path.exists()]


def _redact_file(live: LiveFile, rules: Redactions, is_engine: bool) -> str | None:
    """Returns what could not be reached."""
    if is_engine:
        from ctxls.engine.session import follow_redactions

        try:
            problem = follow_redactions(live.path.parents[1])
        except CtxlsError as error:
            problem = str(error)
        return problem and (
            f"The live file still shows it, until it is mended and this is run again: "
            f"{rules.text(problem)}"
        )
    snapshot = live.snapshot(live.inspect())
    redacted = _within_reach(snapshot, rules)
    had_errors = bool(live.format.check(snapshot.document, snapshot.facts).errors)
    result = save(live, snapshot.document, redacted, force=had_errors)
    if not result.succeeded:
        return result.message
    places = list(dict.fromkeys(_out_of_reach(snapshot.of(redacted), rules)))
    more = " and more" if places[_MOST_NAMED:] else ""
    return (
        f"The host lets nobody edit {', '.join(places[:_MOST_NAMED])}{more}. It is still sent "
        f"from there, until you delete that {live.format.noun}."
        if places
        else None
    )


def _within_reach(snapshot: DocumentSnapshot, rules: Redactions) -> AnyDocument:
    format, document = snapshot.format, snapshot.document
    whole: AnyDocument = format.redacted(document, rules)
    parts = [
        (index, part)
        for index, text in enumerate(document.texts())
        if rules.spans(text)
        for part in snapshot.parts_at(index)
    ]
    if all(part.editing is not PartEditing.READ_ONLY for _, part in parts):
        return whole
    texts = ((i, p, format.read_part(document, i, p)) for i, p in parts if p.is_prose)
    return document.with_edits(
        edit
        for index, part, text in texts
        for edit in format.replace_part(document, index, part, rules.text(text))
    )


def _out_of_reach(snapshot: DocumentSnapshot, rules: Redactions) -> Iterator[str]:
    hidden = [key for key, text in snapshot.facts.hidden_text.texts.items() if rules.spans(text)]
    for index, entry in snapshot.document.entries():
        text = snapshot.document.blocks[index].text
        if rules.spans(text) or any(key in text for key in hidden):
            for part in snapshot.parts_at(index):
                source = text[part.span.start : part.span.end]
                if rules.spans(source) or source in hidden:
                    yield f"the {part.kind} in {entry.label}"
