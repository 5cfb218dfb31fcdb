"""Conversations in agents' own stores. Each handler imports late, so a server starts sooner."""

from pathlib import Path

from ctxls.core.conversation_name import conversation_name
from ctxls.core.errors import CtxlsError
from ctxls.core.shell import command_line
from ctxls.lsp import parameters
from ctxls.lsp.positions import Json
from ctxls.lsp.progress import reading_progress
from ctxls.lsp.server import Server


async def listed(server: Server, params: parameters.Folders) -> list[Json]:
    def work() -> list[Json]:
        from ctxls.workspace.saved.catalogue import list_saved

        return [
            {
                "id": each.id,
                "name": conversation_name(each.title, each.id),
                "agent": each.agent,
                "agentId": each.agent_id,
                "title": each.title,
                "project": each.project,
                "modified": each.modified,
                "parent": each.parent,
            }
            for each in list_saved([Path(folder) for folder in params.folders] or None)
        ]

    return await server.compute(work)


async def open_(server: Server, params: parameters.OpenSaved) -> Json:
    with reading_progress(server, params.work_done_token) as progress:

        def work() -> Json:
            from ctxls.workspace.saved.references import by_id

            if (found := by_id(params.reference)) is None:
                raise CtxlsError("The agent no longer has that conversation.")
            return {"path": str(found.opened(progress))}

        return await server.compute(work)


async def write_back(server: Server, params: parameters.WriteBackParameters) -> Json:
    mirror = server.mirror(params.uri)
    with reading_progress(server, params.work_done_token) as progress:

        def work() -> Json:
            from ctxls.workspace.saved import writer

            action = writer.undo if params.undo else writer.write_back
            report = action(mirror.live.path, dry_run=params.dry_run, progress=progress)
            return {
                "outcome": report.outcome,
                "message": "\n".join(report.lines),
                "changes": report.changes,
                "advice": report.advice,
                "resume": command_line(report.resume),
                "project": report.saved.project,
            }

        try:
            return await mirror.write(work)
        finally:
            await server.inspect_again(mirror)
