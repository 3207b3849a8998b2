"""Copies a released file's attestations beside its seal, since a CI retry replaces those too."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from lambda_indexer.errors import ArchivedError, DeniedError
from lambda_indexer.indexing.changes import PutOnce
from lambda_indexer.indexing.index import Index
from lambda_indexer.rules.files.attestations import MAX_BYTES, SUFFIXES, why_not_of
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.rules.seals import seal_key
from lambda_indexer.storage.store import CACHE_FOR_GOOD, Entry, Headers

_HEADERS = Headers("application/json", CACHE_FOR_GOOD)


def attestation_puts(
    index: Index, seal: FileFacts, uploads: Mapping[str, Entry], sealed: Mapping[str, Entry]
) -> Iterator[PutOnce]:
    """A put for each uploaded attestation that names the seal's bytes, and has no copy yet."""
    for suffix in SUFFIXES:
        upload, key = uploads.get(seal.key + suffix), seal_key(seal) + suffix
        if upload is None or upload.size > MAX_BYTES or key in sealed:
            continue
        with suppress(ArchivedError, DeniedError):
            blob = index.store.get(upload.key)
            if blob and not why_not_of(blob.body, seal.sha256):
                yield PutOnce(key, blob.body, _HEADERS)
