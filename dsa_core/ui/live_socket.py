"""The WebSocket that carries the live views' requests and replies.

Streamlit's own connection would rerun a script and redraw the whole app for each of them.
"""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from dsa_core.ui.visitor import by_token

_FAULT = "The app failed on this request. The cause is in the server's log."


async def _serve(socket: WebSocket) -> None:
    """The browser gives its visitor's token as the subprotocol, which keeps it out of logs."""
    token = "".join(socket.scope["subprotocols"])
    if token not in by_token:
        return await socket.close()
    await socket.accept(token)
    waiting = asyncio.Queue[str]()
    replying = asyncio.create_task(_reply_to_latest(socket, token, waiting))
    try:
        async for text in socket.iter_text():
            while not waiting.empty():
                waiting.get_nowait()
            waiting.put_nowait(text)
    finally:
        replying.cancel()


async def _reply_to_latest(socket: WebSocket, token: str, waiting: asyncio.Queue[str]) -> None:
    with suppress(WebSocketDisconnect):
        while (reply := await run_in_threadpool(_reply, token, await waiting.get())) is not None:
            if reply:
                await socket.send_text(reply)
        await socket.close()


def _reply(token: str, text: str) -> str | None:
    """Empty for a request of an earlier run of the page, and None once the visit is over."""
    if not (visitor := by_token.get(token)):
        return None
    sent = json.loads(text)
    head: dict[str, Any] = {name: sent[name] for name in ("channel", "seq")}
    with visitor.served():
        if not (view := visitor.views.get(sent["run"])):
            return ""
        try:
            return json.dumps(head | view(sent["request"]), allow_nan=False)
        except Exception:
            logging.getLogger(__name__).exception("A live view failed")
            return json.dumps(head | {"error": _FAULT, "fault": True})


# It is found under any `server.baseUrlPath`.
ROUTE = WebSocketRoute("/{base:path}live", _serve)
