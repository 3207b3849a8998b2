"""The ASGI application: routes a request to the bucket, a POST's handler or the health check."""

import time

from anyio import to_thread
from botocore.response import StreamingBody
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lambda_indexer.errors import RequestError, StoreError, WheelIndexError
from lambda_indexer.rules.layout import HEALTH
from lambda_indexer.tools.serve.hosted import Hosted
from lambda_indexer.tools.serve.inbox import Inbox
from lambda_indexer.tools.serve.log import Log
from lambda_indexer.tools.serve.posts import Posts
from lambda_indexer.tools.serve.web import CHUNK_BYTES
from uploader.errors import UsageError

_REFUSED = (WheelIndexError, ClientDisconnect)
_NO_STORE = {"cache-control": "no-store"}


def application(hosted: Hosted, inbox: Inbox, posts: Posts) -> ASGIApp:
    async def from_bucket(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        asked = (request.method, _raw_path(scope), dict(request.headers))
        served = await to_thread.run_sync(hosted.respond, *asked)
        response: Response
        if isinstance(body := served.body, StreamingBody):
            chunks, closing = body.iter_chunks(CHUNK_BYTES), BackgroundTask(body.close)
            response = StreamingResponse(chunks, served.status, served.headers, background=closing)
        else:
            response = Response(body, served.status, served.headers)
        await response(scope, receive, send)

    def health(_: Request) -> Response:
        try:
            is_well = hosted.store.head("index.json") is not None
        except StoreError as error:
            hosted.log.error("The health check", error)
            is_well = False
        report = {"server": "serve", "ok": is_well, "commits_waiting": len(inbox)}
        return JSONResponse(report, 200 if is_well else 503, _NO_STORE)

    def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, RequestError | UsageError | ClientDisconnect):
            why = str(error) or "The connection broke."
            hosted.log.warn(f"A request is refused: {why}", path=_raw_path(request.scope))
            return PlainTextResponse(f"{why}\n", 400, _NO_STORE)
        hosted.log.error("A request", error)  # the message may name the store, so it stays here
        return PlainTextResponse("The bucket failed. The server's log says why.\n", 502, _NO_STORE)

    routes = [
        Route(f"/{HEALTH}", health),
        Route("/_events", posts.events, methods=["POST"]),
        Route("/_upload/{folder:path}", posts.upload, methods=["POST"]),
    ]
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(_REFUSED, refuse))
    app.router.default, app.router.redirect_slashes = from_bucket, False
    return _logged(app, hosted.log)


def _logged(app: ASGIApp, log: Log) -> ASGIApp:
    async def logging(scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.monotonic(), None

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, noting)
        except Exception as error:  # the client gets a 500, or a body that is cut short
            log.error("A request", error)
        seconds = round(time.monotonic() - began, 3)
        log.info(f"{scope['method']} {_raw_path(scope)}", status=status, seconds=seconds)

    return logging


def _raw_path(scope: Scope) -> str:
    return str(scope["raw_path"].decode("latin-1"))
