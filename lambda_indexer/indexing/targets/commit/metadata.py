"""Reads and puts a wheel's .metadata file."""

import hashlib
from contextlib import suppress

from msgspec import Struct

from lambda_indexer.errors import ArchivedError, ConflictError, DeniedError
from lambda_indexer.indexing.changes import keep_if_foreign
from lambda_indexer.indexing.index import Index
from lambda_indexer.rules.keys import METADATA_SUFFIX
from lambda_indexer.rules.layout import SEALED
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.storage.inspection import read_core_metadata
from lambda_indexer.storage.store import CACHE_BRIEFLY, CACHE_FOR_GOOD, Entry, Headers

# A commit may have a thousand wheels, so a larger file is read again when it is put.
_MOST_BYTES_KEPT = 64 << 10
_TYPE = "text/plain; charset=utf-8"


class PutMetadata(Struct, frozen=True):
    wheel: Entry
    body: bytes | None
    expect: str | None

    @classmethod
    def of(cls, wheel: Entry, body: bytes | None, stored: Entry | None) -> "PutMetadata":
        kept = body if len(body or b"") <= _MOST_BYTES_KEPT else None
        return cls(wheel, kept, stored.etag if stored else None)

    @property
    def key(self) -> str:
        return self.wheel.key + METADATA_SUFFIX

    def make(self, index: Index) -> bool:
        body = self.body or read_core_metadata(index.store, index.scheduler, self.wheel)
        if body is None:
            raise ConflictError(f"{self.wheel.key!r} changed since it was read.")
        if self.expect not in (None, hashlib.md5(body, usedforsecurity=False).hexdigest()):
            keep_if_foreign(index, index.store.head(self.key))
        caching = CACHE_FOR_GOOD if self.key.startswith(SEALED) else CACHE_BRIEFLY
        index.store.put(self.key, body, self.expect, Headers(_TYPE, caching))
        return True


def is_metadata_of(index: Index, stored: Entry | None, file: FileFacts) -> bool:
    """Whether the listed object is this wheel's METADATA, and can be read."""
    if stored is None or stored.is_cold:
        return False
    if index.store.etags_are_md5 or stored.etag == file.metadata_md5:
        return stored.etag == file.metadata_md5
    blob = index.store.get(stored.key)
    return blob is not None and hashlib.sha256(blob.body).hexdigest() == file.metadata_sha256


def stored_metadata(index: Index, file: FileFacts) -> bytes | None:
    """The .metadata file beside the upload, if it is of these bytes."""
    with suppress(ArchivedError, DeniedError):
        blob = index.store.get(file.key + METADATA_SUFFIX)
        if blob and hashlib.sha256(blob.body).hexdigest() == file.metadata_sha256:
            return blob.body
    return None
