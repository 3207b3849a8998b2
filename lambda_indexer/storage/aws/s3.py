"""The store on S3, or on a server that speaks its API."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from http import HTTPStatus
from itertools import islice
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from lambda_indexer.errors import ArchivedError, ConflictError, StoreError
from lambda_indexer.rules.layout import SEALED, STATE
from lambda_indexer.rules.model.times import stamp
from lambda_indexer.storage.aws.clients import prepare_copy, status_of, translated
from lambda_indexer.storage.aws.copies import Copy, send_r2_conditions, take_r2_conditions
from lambda_indexer.storage.aws.listings import parse_contents
from lambda_indexer.storage.scheduling import Threads, when_key_is_free
from lambda_indexer.storage.store import Blob, Entry, Head, Headers

_CHUNK_BYTES = 1 << 20
_PAUSES = Threads()
_MISSING = ("NoSuchKey", "404")
_IMPOSSIBLE_NAME = "XMinioInvalidObjectName"  # as for a doubled slash, which MinIO cannot store
_NOT_MODIFIED = ("NotModified", "304")
_CONDITION_FAILED = ("PreconditionFailed", "ConditionalRequestConflict", "412", "409", *_MISSING)


class S3Store:
    def __init__(self, client: Any, bucket: str, prefix: str = "") -> None:
        self._client, self._bucket, self._prefix = client, bucket, prefix
        self.etags_are_md5 = True
        self._takes_s3_copies = True
        events = client.meta.events
        events.register("provide-client-params.s3.CopyObject", take_r2_conditions, "r2-take")
        events.register("before-call.s3.CopyObject", send_r2_conditions, "r2-send")
        events.register("before-sign.s3.PutObject", _send_body_at_once)
        events.register("before-parse.s3.ListObjectsV2", parse_contents, "listings")
        for operation in ("CopyObject", "UploadPartCopy", "CompleteMultipartUpload"):
            events.register(f"before-call.s3.{operation}", prepare_copy)

    def get(self, key: str, known: str | None = None) -> Blob | None:
        try:
            reply = self._find("get_object", key, **{"IfNoneMatch": f'"{known}"'} if known else {})
        except StoreError as error:
            if known and _code(error.__cause__) in _NOT_MODIFIED:
                return Blob(b"", known)
            raise
        if reply is None:
            return None
        with translated(f"Reading {key!r}"):
            blob = Blob(reply["Body"].read(), _etag(reply))
        if key.startswith(STATE):
            self._note_etag(blob.etag, _md5(blob.body))
        return blob

    def head(self, key: str) -> Head | None:
        reply = self._find("head_object", key, ChecksumMode="ENABLED")
        if reply is None:
            return None
        entry = _entry(key, reply["ContentLength"], reply)
        headers = Headers(
            reply.get("ContentType", ""), reply.get("CacheControl", ""), _metadata(reply)
        )
        is_restored = 'ongoing-request="false"' in reply.get("Restore", "")
        is_archived = (entry.is_cold and not is_restored) or "ArchiveStatus" in reply
        return Head(entry, headers, _whole_object_sha256(reply), is_archived)

    def read_whole(self, key: str, etag: str) -> Blob:
        reply = self._conditional("get_object", key, IfMatch=f'"{etag}"')
        return Blob(b"".join(self._chunks(key, etag, 0, None, reply)), etag, _metadata(reply))

    def read(self, key: str, etag: str, start: int, end: int) -> bytes:
        return b"".join(self._chunks(key, etag, start, end))

    def stream(self, key: str, etag: str) -> Iterator[bytes]:
        return self._chunks(key, etag, 0, None)

    def entries(self, prefix: str, after: str = "", most: int | None = None) -> Iterator[Entry]:
        pages = self._pages(prefix, after, **({"MaxKeys": most} if most else {}))
        for item in islice((item for page in pages for item in page.get("Contents", ())), most):
            yield _entry(item["Key"].removeprefix(self._prefix), item["Size"], item)

    def folders(self, prefix: str, after: str = "") -> Iterator[str]:
        for page in self._pages(prefix, after, Delimiter="/"):
            for item in page.get("CommonPrefixes", ()):
                if (folder := item["Prefix"].removeprefix(self._prefix)) > after:
                    yield folder

    def put(self, key: str, body: bytes, expect: str | None, headers: Headers) -> str:
        digest = _md5(body)
        reply = self._conditional(
            "put_object",
            key,
            Body=body,
            ContentMD5=base64.b64encode(digest).decode(),
            **_header_options(headers) | _condition(expect),
        )
        self._note_etag(_etag(reply), digest)
        return _etag(reply)

    def copy(
        self,
        source: str,
        source_etag: str,
        key: str,
        expect: str | None,
        headers: Headers,
        size: int,
    ) -> None:
        copy = Copy(
            partial(self._conditional, key=key),
            size,
            {"CopySource": {"Bucket": self._bucket, "Key": self._prefix + source}},
            {"CopySourceIfMatch": f'"{source_etag}"'},
            _condition(expect),
            _header_options(headers),
            # The module's bucket soon expires a tagged object once it is replaced or deleted.
            tags={} if key.startswith(SEALED) else {"Tagging": "wheel-index=copy"},
        )
        try:
            if self._takes_s3_copies:
                copy.on_s3()
                return
        except StoreError as error:
            if status_of(error) != HTTPStatus.NOT_IMPLEMENTED:
                raise
            self._takes_s3_copies = False
        copy.on_r2()

    def delete(self, key: str, expect: str) -> None:
        self._find("delete_object", key, IfMatch=f'"{expect}"')

    def _note_etag(self, etag: str, md5: bytes) -> None:
        # Never set back: a bucket that moved to KMS holds ETags of both kinds.
        if etag != md5.hex():
            self.etags_are_md5 = False

    def _chunks(
        self, key: str, etag: str, start: int, end: int | None, opened: Any = None
    ) -> Iterator[bytes]:
        """Read a range, and resume if it breaks. If-Match ensures that all is of one upload."""
        for attempts_left in (2, 1, 0):
            last = "" if end is None else end - 1
            span = {"Range": f"bytes={start}-{last}"} if start or end else {}
            reply = opened or self._conditional("get_object", key, IfMatch=f'"{etag}"', **span)
            body, opened = reply["Body"], None
            try:
                while chunk := body.read(_CHUNK_BYTES):
                    start += len(chunk)
                    yield chunk
                return
            except BotoCoreError as error:
                if not attempts_left:
                    raise StoreError(f"Reading {key!r} failed: {error}") from error
            finally:
                body.close()

    def _pages(self, prefix: str, after: str, **options: Any) -> Iterator[Mapping[str, Any]]:
        options |= {"StartAfter": self._prefix + after} if after else {}
        while True:
            try:
                with translated(f"Listing s3://{self._bucket}/{self._prefix}{prefix}"):
                    page = self._client.list_objects_v2(
                        Bucket=self._bucket, Prefix=self._prefix + prefix, **options
                    )
            except StoreError as error:
                if _code(error.__cause__) == _IMPOSSIBLE_NAME and prefix.startswith("/"):
                    return
                raise
            yield page
            if not page["IsTruncated"]:
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _find(self, operation: str, key: str, **options: Any) -> Any:
        """Make the call. None means that the key is missing, and never any other fault."""
        try:
            return self._conditional(operation, key, **options)
        except ConflictError as error:
            if _code(error.__cause__) in _MISSING:
                return None
            raise

    def _conditional(self, operation: str, key: str, **options: Any) -> Any:
        return when_key_is_free(_PAUSES, partial(self._call, operation, key, **options))

    def _call(self, operation: str, key: str, **options: Any) -> Any:
        with translated(f"{operation} on s3://{self._bucket}/{self._prefix}{key}"):
            try:
                call = getattr(self._client, operation)
                return call(Bucket=self._bucket, Key=self._prefix + key, **options)
            except ClientError as error:
                # A range can fall outside an object that was replaced by a shorter one.
                if _code(error) in (*_CONDITION_FAILED, "InvalidRange"):
                    raise ConflictError(f"{key!r} changed since it was read.") from error
                if _code(error) == "InvalidObjectState":
                    raise ArchivedError(f"{key!r} is in an archive storage class.") from error
                raise


def _code(error: BaseException | None) -> str | None:
    return error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None


def _entry(key: str, size: int, reply: Mapping[str, Any]) -> Entry:
    storage_class = reply.get("StorageClass", "STANDARD")
    return Entry(key, size, _etag(reply), stamp(reply["LastModified"]), storage_class)


def _metadata(reply: Mapping[str, Any]) -> dict[str, str]:
    return {name.lower(): value for name, value in reply["Metadata"].items()}


def _etag(reply: Mapping[str, Any]) -> str:
    return str(reply["ETag"]).strip('"')


def _md5(body: bytes) -> bytes:
    return hashlib.md5(body, usedforsecurity=False).digest()


def _header_options(headers: Headers) -> dict[str, Any]:
    return {
        "ContentType": headers.content_type,
        "CacheControl": headers.cache_control,
        "Metadata": dict(headers.metadata),
    }


def _condition(expect: str | None) -> dict[str, Any]:
    return {"IfNoneMatch": "*"} if expect is None else {"IfMatch": f'"{expect}"'}


def _whole_object_sha256(reply: Mapping[str, Any]) -> str | None:
    """The file's SHA-256, if S3 has it. A multipart upload's is a hash of hashes."""
    checksum = reply.get("ChecksumSHA256", "")
    if reply.get("ChecksumType") != "FULL_OBJECT" or not checksum or "-" in checksum:
        return None
    return base64.b64decode(checksum).hex()


def _send_body_at_once(request: Any, **_: Any) -> None:
    """Drop `Expect: 100-continue`, which would add a round trip to every page."""
    del request.headers["Expect"]
