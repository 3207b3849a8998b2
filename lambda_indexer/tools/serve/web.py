"""Does CloudFront's part: runs the edge function on each request, and answers from the bucket."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_plus

from botocore.exceptions import ClientError
from botocore.response import StreamingBody

from lambda_indexer.rules.files.kinds import is_built
from lambda_indexer.rules.layout import MISSING_PAGE, SEALED
from lambda_indexer.rules.seals import hash_in
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.aws.clients import translated
from lambda_indexer.storage.store import CACHE_FOR_GOOD
from lambda_indexer.tools.serve.cloudfront_function import Answer, CloudFrontFunction
from lambda_indexer.tools.serve.edge import edge_code

CHUNK_BYTES = 512 << 10
_LONGEST_KEY_BYTES = 1024
_PRESIGNED_SECONDS = 900
_FORWARDED = {"range": "Range", "if-none-match": "IfNoneMatch"}
_VALIDATORS = ("etag", "last-modified")
_OF_THE_OBJECT = ("cache-control", *_VALIDATORS)
_OF_ITS_BODY = ("content-type", "content-length", "content-range", "content-encoding")
# As in infra/cloudfront.tf, which gives the reasons.
_WHEELS_VARY, _PAGES_VARY = "Origin", "Accept, Accept-Encoding, Origin, User-Agent"
_PUBLIC = {"access-control-allow-origin": "*", "access-control-expose-headers": "*"}
_PRIVATE = {"cache-control": "private, no-cache"}


@dataclass
class Served:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | StreamingBody = b""  # the caller closes a stream


@dataclass(frozen=True)
class Origin:
    """Where an index is stored."""

    s3: Any
    bucket: str
    prefix: str = ""
    redirects: bool = False  # a wheel's download goes to a presigned URL


class Web:
    def __init__(
        self,
        origin: Origin,
        config: Config,
        nested: Mapping[str, Config] | None = None,
        token_digests: Container[str] = (),
    ) -> None:
        """`token_digests` are the SHA-256 of the tokens that may read a private index."""
        self._origin, self._is_private = origin, config.private
        self._edge = CloudFrontFunction(edge_code(config, nested or {}), token_digests)
        # Tokens guard a whole address, so a public one must leave a private index's folder out.
        private = (f"{name}/" for name, each in (nested or {}).items() if each.private)
        self._closed = () if config.private else tuple(private)

    def respond(self, method: str, uri: str, headers: Mapping[str, str]) -> Served:
        """`uri` is the path as it was sent, and the headers' names are in lower case.

        A fault of the store is a StoreError, never a 404: uv would go on to the next index.
        """
        served = self._route(method, uri, headers)
        served.headers["x-content-type-options"] = "nosniff"
        served.headers |= _PRIVATE if self._is_private else _PUBLIC
        return served

    def _route(self, method: str, uri: str, headers: Mapping[str, str]) -> Served:
        methods = ("GET", "HEAD") if self._is_private else ("GET", "HEAD", "OPTIONS")
        if method not in methods:
            return Served(405, {"allow": ", ".join(methods)})
        target = self._edge(method, uri, headers)
        if isinstance(target, Answer):
            return Served(target.status, target.headers, target.body.encode())
        key = unquote_plus(target.uri.removeprefix("/"))
        served = self._file(method, key, headers) if self._may_exist(key) else Served(404)
        if served.status == 404:
            # A distribution has one error page, so a nested index gets the outer one's.
            served = self._fetch(method, MISSING_PAGE)
            kept = {name: value for name, value in served.headers.items() if name in _OF_ITS_BODY}
            served = Served(404, kept | {"cache-control": "no-cache"}, served.body)
        served.headers["vary"] = _WHEELS_VARY if is_built(key) else _PAGES_VARY
        return served

    def _may_exist(self, key: str) -> bool:
        is_short = len((self._origin.prefix + key).encode()) <= _LONGEST_KEY_BYTES
        # Some stores take a doubled slash or a backslash for a slash.
        plain = key.replace("\\", "/").lstrip("/")
        return is_short and key.isprintable() and not plain.startswith(self._closed)

    def _file(self, method: str, key: str, headers: Mapping[str, str]) -> Served:
        if self._origin.redirects and method == "GET" and is_built(key):
            return self._redirect(key)
        options = {option: headers[name] for name, option in _FORWARDED.items() if name in headers}
        served = self._fetch(method, key, **options)
        known = headers.get("if-range")  # S3 ignores it
        if known and served.status == 206 and known not in map(served.headers.get, _VALIDATORS):
            if isinstance(served.body, StreamingBody):
                served.body.close()
            served = self._fetch(method, key)
        served.headers["accept-ranges"] = "bytes"
        # A nested index's seals are under its prefix.
        if served.status < 400 and hash_in(key[key.find(SEALED) :]):
            served.headers["cache-control"] = CACHE_FOR_GOOD
        return served

    def _redirect(self, key: str) -> Served:
        if (found := self._fetch("HEAD", key)).status != 200:
            return found
        place = {"Bucket": self._origin.bucket, "Key": self._origin.prefix + key}
        with translated(f"Signing a URL for {key!r}"):
            url = self._origin.s3.generate_presigned_url("get_object", place, _PRESIGNED_SECONDS)
        return Served(302, {"location": url, "cache-control": "no-store"})

    def _fetch(self, method: str, key: str, **options: str) -> Served:
        origin = self._origin
        fetch = origin.s3.get_object if method == "GET" else origin.s3.head_object
        with translated(f"Reading {key!r}"):
            try:
                reply = fetch(Bucket=origin.bucket, Key=origin.prefix + key, **options)
            except ClientError as error:
                served = _served(error.response, _OF_THE_OBJECT)
                code = error.response.get("Error", {}).get("Code")
                if served.status not in (304, 400, 404, 416) or code == "NoSuchBucket":
                    raise
                return served
            served = _served(reply, (*_OF_THE_OBJECT, *_OF_ITS_BODY))
            if "Body" in reply:
                is_small = reply.get("ContentLength", CHUNK_BYTES) < CHUNK_BYTES
                served.body = reply["Body"].read() if is_small else reply["Body"]
            return served


def _served(reply: Mapping[str, Any], names: Container[str]) -> Served:
    sent = reply["ResponseMetadata"]
    headers = {name: value for name, value in sent["HTTPHeaders"].items() if name in names}
    return Served(sent["HTTPStatusCode"], headers)
