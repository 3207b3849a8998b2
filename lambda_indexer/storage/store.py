"""`Store`, the only interface to the bucket. It is small so that a simulation can implement it."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from msgspec import Struct, field

from lambda_indexer.errors import ConflictError

# The object metadata that tells the indexer's own files from everyone else's.
SIGNATURE = "wheel-index"
CACHE_BRIEFLY = "public, max-age=60"
CACHE_FOR_GOOD = "public, max-age=31536000, immutable"


class Entry(Struct, frozen=True):
    """An object as a listing shows it."""

    key: str
    size: int
    etag: str
    modified: str
    storage_class: str = "STANDARD"

    @property
    def is_cold(self) -> bool:
        """Whether the storage class allows reads only while a restored copy lasts."""
        return self.storage_class in ("GLACIER", "DEEP_ARCHIVE")


class Headers(Struct, frozen=True):
    content_type: str
    cache_control: str = CACHE_BRIEFLY
    metadata: Mapping[str, str] = field(default_factory=lambda: {SIGNATURE: "1"})


class Head(Struct, frozen=True):
    """An object as an S3 HEAD shows it."""

    entry: Entry
    headers: Headers
    sha256: str | None = None  # of the whole object, where the store holds one
    is_archived: bool = False  # it cannot be read now

    @property
    def metadata(self) -> Mapping[str, str]:
        return self.headers.metadata

    @property
    def is_ours(self) -> bool:
        return SIGNATURE in self.metadata


class Blob(Struct, frozen=True):
    body: bytes
    etag: str
    metadata: Mapping[str, str] = field(default_factory=dict)


class Store(Protocol):
    """A method raises ConflictError when its condition fails, and StoreError on any other fault.

    `expect` is the ETag that the object must have; None means that it must not exist.
    """

    @property
    def etags_are_md5(self) -> bool:
        """False once the store is seen to give other ETags, as it does under KMS."""

    def get(self, key: str, known: str | None = None) -> Blob | None:
        """The object. Its body may be left out if its ETag is the `known` one."""

    def head(self, key: str) -> Head | None: ...

    def read_whole(self, key: str, etag: str) -> Blob:
        """A small upload with its metadata, in one request."""

    def read(self, key: str, etag: str, start: int, end: int) -> bytes: ...

    def stream(self, key: str, etag: str) -> Iterator[bytes]: ...

    def entries(self, prefix: str, after: str = "", most: int | None = None) -> Iterator[Entry]:
        """The objects under the prefix, in key order: all, or the first `most` after a key."""

    def folders(self, prefix: str, after: str = "") -> Iterator[str]:
        """The folders directly under the prefix, each as a full path that ends in a slash."""

    def put(self, key: str, body: bytes, expect: str | None, headers: Headers) -> str:
        """Write an object, and return its ETag."""

    def copy(
        self,
        source: str,
        source_etag: str,
        key: str,
        expect: str | None,
        headers: Headers,
        size: int,
    ) -> None:
        """Copy an object of this size. Some stores ignore one of the two conditions."""

    def delete(self, key: str, expect: str) -> None:
        """Delete an object. Some stores ignore this condition, so nothing may rest on it."""


def put_once(store: Store, key: str, body: bytes, headers: Headers) -> None:
    """Put an object unless it is there."""
    try:
        store.put(key, body, None, headers)
    except ConflictError:
        if store.head(key) is None:
            raise
