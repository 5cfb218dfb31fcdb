"""Commands about a running agent, and about what a gateway keeps of it."""

import shutil

from ctxls.analysis.targets import parse_fit
from ctxls.core.errors import CtxlsError
from ctxls.lsp import parameters
from ctxls.lsp.positions import Json
from ctxls.lsp.server import Server
from ctxls.store.conversations import conversation_at
from ctxls.store.fit_record import OFF
from ctxls.store.flow_file import Action, FlowFile


async def control(action: Action, server: Server, params: parameters.Control) -> Json:
    mirror = server.mirror(params.uri)
    try:
        flow = await server.write(lambda: FlowFile(mirror.live.path).apply(action, params.request))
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
    if (flow := stored.flow.current()).is_running and flow.paused:
        raise CtxlsError(
            "This conversation is paused. Without it, the agent's request would go at once and "
            "unedited. Resume the agent or end it, and then remove the conversation."
        )
    from ctxls.registry import retention  # A server starts sooner without it.

    await mirror.write(lambda: retention.forget([stored]))
    return {"message": "Removed the conversation, with its edits and its history."}


async def set_fit(server: Server, params: parameters.Fit) -> Json:
    mirror, size = server.mirror(params.uri), params.size and params.size.strip()
    if conversation_at(mirror.live.path) is None:
        raise CtxlsError("Only a conversation that goes through a gateway can be kept fitted.")
    if size:
        parse_fit(size, 0)

    def store() -> None:
        with mirror.live.locked(), mirror.live.host.ledger.writing() as transaction:
            transaction.state.fit = size or OFF

    await mirror.write(store)
    if size:
        return {"message": f"From the next request on, old outputs move to files to fit {size}."}
    return {"message": "Nothing more is moved by itself in this conversation."}


async def installed(server: Server, params: parameters.Parameters) -> list[str]:
    from ctxls.agents.table import AGENTS  # A server starts sooner without it.

    return await server.compute(lambda: [name for name in AGENTS if shutil.which(name)])
