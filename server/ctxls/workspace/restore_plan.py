"""Goes back to a revision, with or without the turns that the agent has added since."""

from dataclasses import replace
from typing import NamedTuple

from ctxls.core.document import AnyDocument
from ctxls.core.encoding import encode
from ctxls.core.errors import CtxlsError
from ctxls.core.inert import counted
from ctxls.hosts.generations import last_publication
from ctxls.store import atomic_file, disk
from ctxls.workspace import history
from ctxls.workspace.guarded_save import SaveResult, SaveStatus, save
from ctxls.workspace.lineage import Version
from ctxls.workspace.live_file import FileState, LiveFile
from ctxls.workspace.merge_trace import Trace


class Restoration(NamedTuple):
    replaces: AnyDocument
    draft: AnyDocument
    kept: int
    """How many newer turns stay."""
    dropped: int
    """How many turns of the file go."""
    trace: Trace


def plan_restore(
    live: LiveFile,
    file_state: FileState,
    number: int,
    *,
    keep_new: bool,
    shown: AnyDocument | None = None,
) -> Restoration:
    """`shown` is the file as the person saw it. What the agent added after that always stays."""
    on_disk, place = _file_or_stand_in(live, file_state), history.place_of(live, number)
    with live.host.ledger.reading() as transaction:
        trace = Trace(live.host, transaction, on_disk, [shown] if shown else [], [place])
    lineage, old = trace.lineage, trace.versions.get(place[1])
    if old is None:
        raise CtxlsError(f"{history.name_of(number).capitalize()} is too broken to be restored.")
    current = _valid_version(live, file_state, on_disk, trace)
    last_seen = old if keep_new else (shown and lineage.find(shown)) or current
    ids, items = lineage.as_read(current)
    found = lineage.between(old.ids, ids)
    origins = {at: min(lineage.ancestry(ids[at])) for at in sorted(found.appended)}
    newer = [at for at, origin in origins.items() if origin >= last_seen.next_id]
    restored = [(at, found.pairs.get(at)) for at, item in enumerate(old.items) if item.length]
    pairs = [(old.items[was], None if now is None else items[now]) for was, now in restored]
    draft = lineage.tracker.compose(
        current.document, [*pairs, *((None, items[at]) for at in newer)]
    )
    known = [old.ids[was] if now is None else ids[now] for was, now in restored]
    known += (ids[at] for at in newer)
    if len(known) == len(lineage.tracker.items(draft) or ()):
        lineage.add(current, draft, known)
    going = set(range(len(ids))).difference(found.pairs.values(), newer)
    dropped = sum(items[at].entry is not None for at in going)
    return Restoration(on_disk, draft, len(newer), dropped, trace)


def restore(
    live: LiveFile,
    number: int,
    *,
    keep_new: bool = False,
    shown: AnyDocument | None = None,
    force: bool = False,
) -> SaveResult:
    with live.locked_to_save():
        file_state = live.inspect()
        plan = plan_restore(live, file_state, number, keep_new=keep_new, shown=shown)
        if is_missing := file_state.on_disk is None:
            atomic_file.write_private(live.path, encode(plan.replaces.text))
        result = save(
            live, plan.replaces, plan.draft, force=force, trace=plan.trace, is_restore=True
        )
    if not result.succeeded or (result.status is SaveStatus.UNCHANGED and not is_missing):
        return result
    noun = live.format.noun
    effects = [f"Restored {history.name_of(number)}"]
    effects += [f"kept {counted(plan.kept, f'newer {noun}')}"] if plan.kept else []
    effects += [f"removed {counted(plan.dropped, noun)}"] if plan.dropped else []
    effects += ["made the deleted file again"] if is_missing else []
    caveats = "".join(result.message.partition(". ")[1:]) or "."
    status = SaveStatus.SAVED if is_missing else result.status
    return replace(result, status=status, message="; ".join(effects) + caveats)


def _file_or_stand_in(live: LiveFile, file_state: FileState) -> AnyDocument:
    accepted = file_state.sync_status.facts.accepted
    is_missing = isinstance(file_state.problem, disk.MissingFileError)
    return accepted if accepted and is_missing and live.host.is_ours else file_state.document


def _valid_version(
    live: LiveFile, file_state: FileState, on_disk: AnyDocument, trace: Trace
) -> Version:
    """The file's version, or the latest publication if errors make the file's IDs unreliable."""
    facts, lineage = file_state.sync_status.facts, trace.lineage
    published = last_publication(reversed(trace.revisions))
    has_errors = published and facts.accepted and live.format.check(on_disk, facts).errors
    if trace.current and not has_errors:
        return trace.current
    generation = published.details["generation"] if published else None
    is_unknown = not facts.accepted and lineage.generation_of(on_disk) not in (None, generation)
    if generation not in lineage.publications or is_unknown:
        raise CtxlsError(
            "The file is broken, and its generation is not on record, so the host would refuse "
            "a restored revision. Mend its syntax first."
        )
    return lineage.publications[generation]
