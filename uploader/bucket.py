"""Compares a wheel with what is under its key, and puts it there on a condition."""

import base64
import hashlib
import io
import time
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError, ConnectionError, HTTPClientError

from lambda_indexer.errors import ConflictError, StoreError
from lambda_indexer.rules.branches.senders import parse_upload_metadata
from lambda_indexer.rules.files.attestations import MAX_BYTES
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.storage.aws.clients import client, prepare_copy
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.tools.progress import Report
from uploader import multipart
from uploader.errors import UploadError
from uploader.faults import code_of, explained, status_of
from uploader.files import WheelFile, unreadable
from uploader.options import Location

_ATTEMPTS = 4


@dataclass(frozen=True)
class Existing:
    """The object that is already under a wheel's key."""

    etag: str
    has_same_bytes: bool
    branches: tuple[str, ...]
    commit_time: str | None


class Bucket:
    """The index's bucket, as far as the uploader's policy opens it."""

    def __init__(self, location: Location, endpoint_url: str | None = None) -> None:
        self.location = location
        with explained(location, ""):
            self.store = S3Store(client("s3", endpoint_url), location.bucket, location.prefix)
            # Its own client: the store's sends a body before S3 has had the chance to refuse.
            self._writer = client(
                "s3",
                endpoint_url,
                connect_timeout=30,  # also how long a send may stall
                read_timeout=120,
                # The signed checksum header covers the body, so signing need not read it too.
                s3={"payload_signing_enabled": False},
            )
            # Joining the parts can take as long as a copy.
            events = self._writer.meta.events
            events.register("before-call.s3.CompleteMultipartUpload", prepare_copy)

    def look(self, wheel: FileFacts, report: Report) -> Existing | None:
        """Describe the object under the wheel's key, or return None if none can be seen.

        A key that we may not read looks empty too. The put's condition then protects it.
        """
        with explained(self.location, wheel.key):
            for _ in range(_ATTEMPTS):
                try:
                    return self._look(wheel, report)
                except ConflictError:
                    continue
        raise UploadError(f"{self.location.uri(wheel.key)} keeps changing while it is read.")

    def start_of(self, key: str, stored: Existing) -> bytes:
        """The first bytes of a stored object: enough for any attestation."""
        with explained(self.location, key):
            return self.store.read(key, stored.etag, 0, MAX_BYTES + 1)

    def put(
        self, file: WheelFile, metadata: dict[str, str], replacing: Existing | None, report: Report
    ) -> Existing | None:
        """Write the file if its key still holds `replacing`, or nothing if that is None.

        Returns None once it is written, or else the object that another upload put there first.
        """
        wheel = file.facts
        with explained(self.location, wheel.key, replacing=replacing is not None):
            for attempt in range(_ATTEMPTS):
                time.sleep(attempt * 0.5)  # R2 takes one write a second to a key
                try:
                    self._put(file, metadata, replacing, report)
                    return None
                except (ClientError, ConnectionError, HTTPClientError) as error:
                    if isinstance(error, ClientError) and not _is_failed_condition(error):
                        raise
                    # A server may refuse by hanging up, and a put may land whose reply is lost.
                    found = self.look(wheel, report)
                    if found and found != replacing:
                        return found
                    if not isinstance(error, ClientError):
                        raise
                    replacing, status = found, status_of(error)
        uri = self.location.uri(wheel.key)
        if status == 412 and replacing is None:
            raise UploadError(f"{uri} exists, and comparing with it needs s3:GetObject.")
        raise UploadError(f"{uri} is being written by others at the same time. Try again.")

    def _look(self, wheel: FileFacts, report: Report) -> Existing | None:
        try:
            head = self.store.head(wheel.key)
        except StoreError as error:
            # Without ListBucket a missing key is 403. And a HEAD's refusal gives no cause.
            if status_of(error.__cause__) in (400, 403, 404):
                return None
            raise
        if head is None:
            return None
        etag = head.entry.etag
        is_same = head.entry.size == wheel.size and wheel.sha256 == (
            head.sha256 or self._hash(wheel.key, etag, report)
        )
        upload = parse_upload_metadata(head.metadata)
        return Existing(etag, is_same, upload.branches, upload.commit_time)

    def _hash(self, key: str, etag: str, report: Report) -> str:
        digest, done = hashlib.sha256(), 0
        for chunk in self.store.stream(key, etag):
            digest.update(chunk)
            report(done := done + len(chunk))
        return digest.hexdigest()

    def _put(
        self, file: WheelFile, metadata: dict[str, str], replacing: Existing | None, report: Report
    ) -> None:
        """Send the file in one request if it fits, since only then does S3 keep its SHA-256."""
        condition = {"IfMatch": f'"{replacing.etag}"'} if replacing else {"IfNoneMatch": "*"}
        headers = {"ContentType": "application/octet-stream", "Metadata": metadata}
        key, sha256 = self.location.prefix + file.facts.key, file.facts.sha256

        def call(operation: str, **options: Any) -> Any:
            return getattr(self._writer, operation)(Bucket=self.location.bucket, Key=key, **options)

        with _Body(file, report) as body:
            if file.facts.size > multipart.MOST_BYTES_IN_ONE_PUT:
                multipart.put_in_parts(call, body, sha256, headers, condition)
                return
            call(
                "put_object",
                Body=body,
                ChecksumAlgorithm="SHA256",
                ChecksumSHA256=base64.b64encode(bytes.fromhex(sha256 or "")).decode(),
                **headers | condition,
            )


def _is_failed_condition(error: ClientError) -> bool:
    # NoSuchUpload answers the retry of a completion that landed.
    return status_of(error) in (409, 412, 429) or code_of(error) in ("NoSuchKey", "NoSuchUpload")


class _Body(io.FileIO):
    """A file that reports how far it has been read. A retried put starts the count again."""

    def __init__(self, file: WheelFile, report: Report) -> None:
        try:
            super().__init__(file.path)
        except OSError as error:
            raise unreadable(error) from error
        self._report = report

    def read(self, size: Any = -1, /) -> bytes:
        chunk = super().read(size)
        self._report(self.tell())
        return chunk
