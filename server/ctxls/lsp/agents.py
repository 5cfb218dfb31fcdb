"""Commands about a running agent, and about what a gateway keeps of it."""

import shutil

from ctxls.core.errors import CtxlsError
from ctxls.lsp import parameters
from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server
from ctxls.store.conversations import conversation_at
from ctxls.store.pausing import Action, FlowFile


async def control(action: Action, server: Server, params: parameters.FileParameters) -> Json:
    mirror = server.mirror(params.uri)
    try:
        flow = await server.write(lambda: FlowFile(mirror.live.path).apply(action))
    except CtxlsError:
        # A gateway that was killed changed no file, so the status still shows it as running.
        await server.inspect_again(mirror)
        raise
    return dict(flow.as_json())


async def forget(server: Server, params: parameters.FileParameters) -> Json:
    mirror = server.mirror(params.uri)
    stored = conversation_at(mirror.live.path)
    if stored is None:
        raise CtxlsError("Only a conversation that a gateway stored can be removed here.")
    from ctxls.registry import retention  # A server starts sooner without it.

    await mirror.write(lambda: retention.forget([stored]))
    return {"message": "Removed the conversation, with its edits and its history."}


async def installed(server: Server, params: parameters.Parameters) -> list[str]:
    from ctxls.agents.table import AGENTS  # A server starts sooner without it.

    return await server.compute(lambda: [name for name in AGENTS if shutil.which(name)])
