"""The two kinds of POST: a store's events, and uploads. Both need the upload token."""

import base64
import hmac
from collections.abc import AsyncGenerator
from contextlib import suppress

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from lambda_indexer.errors import RequestError
from lambda_indexer.indexing.index import Index
from lambda_indexer.operations.tasks import load_body
from lambda_indexer.rules.keys import parse_key
from lambda_indexer.rules.limits import MAX_FILE_BYTES, MAX_METADATA_BYTES
from lambda_indexer.runtime.events import object_events
from lambda_indexer.runtime.uploads import expired_keys, uploads_in
from lambda_indexer.storage.scheduling import Threads
from lambda_indexer.tools.serve.hosted import Hosted
from lambda_indexer.tools.serve.inbox import Inbox
from lambda_indexer.tools.serve.uploads import Destination, Form, take
from uploader.bucket import Bucket
from uploader.options import Location

TOKEN_VARIABLE = "WHEEL_INDEX_UPLOAD_TOKEN"
MAX_EVENT_BYTES = 1 << 20
MAX_FORM_BYTES = MAX_FILE_BYTES + 2 * MAX_METADATA_BYTES
_MAX_FIELDS = 10_000  # each dependency and classifier is one
_STORED_AT_ONCE = 4


class Posts:
    def __init__(self, hosted: Hosted, inbox: Inbox, token: str) -> None:
        self._hosted, self._inbox, self._token = hosted, inbox, token
        origin = hosted.origin
        self._bucket = Bucket(Location(origin.bucket, origin.prefix), hosted.endpoint_url)
        # Threads of their own, since storing a file can take minutes and pages must not wait.
        self._storing = CapacityLimiter(_STORED_AT_ONCE)

    async def events(self, request: Request) -> Response:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        self._admit(given.strip().encode() if scheme.lower() == "bearer" else b"", "Bearer")
        body = b"".join([chunk async for chunk in _at_most(MAX_EVENT_BYTES, request)])
        await to_thread.run_sync(self.take_events, body.decode(errors="replace"))
        return Response(status_code=202)

    def take_events(self, body: str) -> None:
        if (events := object_events(load_body(body))) is None:
            raise RequestError("The body is no S3 event: it has no Records.")
        hosted, origin = self._hosted, self._hosted.origin
        index = Index(hosted.store, hosted.config, Threads(), hosted.log)
        uploads = uploads_in(index, origin.bucket, origin.prefix, events)
        self._inbox.add(uploads, expired_keys(origin.prefix, events))

    async def upload(self, request: Request) -> Response:
        self._admit(_basic_password(request), "Basic")
        to = Destination.of(request.path_params["folder"], request.url.query)
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise RequestError("The body must be the form that twine and `uv publish` send.")
        body = _at_most(MAX_FORM_BYTES, request)
        limits = {"max_files": 2, "max_fields": _MAX_FIELDS, "max_part_size": MAX_METADATA_BYTES}
        try:
            fields = await MultiPartParser(request.headers, body, **limits).parse()
        except MultiPartException as error:
            raise RequestError(f"The form cannot be read: {error.message}") from error
        try:
            if not isinstance(content := fields.get("content"), UploadFile):
                raise RequestError("The form has no file in its field `content`.")
            sha256, attestations = (
                str(fields.get(n, "")) for n in ("sha256_digest", "attestations")
            )
            form = Form(content.filename or "", content.file, sha256.lower(), attestations)
            arguments = (form, to, self._bucket, self._hosted.config)
            key = await to_thread.run_sync(take, *arguments, limiter=self._storing)
        finally:
            await fields.close()
        self._inbox.add(filter(None, [parse_key(key)]))
        return PlainTextResponse(f"Stored as {key}\n")

    def _admit(self, given: bytes, scheme: str) -> None:
        if self._token and hmac.compare_digest(given, self._token.encode()):
            return
        how = "as the password" if scheme == "Basic" else "as a Bearer token"
        why = f"Give the upload token {how}." if self._token else f"{TOKEN_VARIABLE} is not set."
        raise HTTPException(401, why, {"www-authenticate": f'{scheme} realm="wheel-index"'})


def _basic_password(request: Request) -> bytes:
    scheme, _, login = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(login).partition(b":")[2] if scheme.lower() == "basic" else b""
    return b""


async def _at_most(limit: int, request: Request) -> AsyncGenerator[bytes, None]:
    """The request's body. One that says it is past the limit is refused unread."""
    refusal = HTTPException(413, f"The body is past {limit:,} bytes.", {"connection": "close"})
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise refusal
        yield chunk
