"""Invalidates changed files in the CDN. A failure is left to the sweep, so that no page waits."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import DecodeError, Struct, json

from lambda_indexer.errors import StoreError
from lambda_indexer.indexing.follow_up import note_skipped
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.marks import listed_entries
from lambda_indexer.rules.layout import STATE
from lambda_indexer.storage.state.documents import STATE_HEADERS
from lambda_indexer.storage.store import put_once

OWED = f"{STATE}invalidate/"
_NAME = re.compile(r"[0-9a-f]{32}")


class Invalidate(Struct, frozen=True):
    keys: Sequence[str]

    def make(self, index: Index) -> bool:
        try:
            index.invalidate(self.keys)
        except StoreError as error:
            # The time makes the note unique, so a sweep that just sent these keys leaves it.
            body = json.encode([index.scheduler.now(), *self.keys])
            put_once(index.store, OWED + hashlib.sha256(body).hexdigest()[:32], body, STATE_HEADERS)
            index.observer.warn(
                f"The CDN may serve old bytes of {self.keys[0]} until the sweep: {error}"
            )
        return False


def retry_invalidations(index: Index) -> None:
    """Resend the invalidations that failed, and stop at the first that fails again."""
    for name in listed_entries(index, OWED, _NAME.fullmatch):
        try:
            if blob := index.store.get(OWED + name):
                with suppress(DecodeError):
                    index.invalidate(json.decode(blob.body, type=list[str])[1:])
                index.store.delete(OWED + name, blob.etag)
        except StoreError as error:
            note_skipped(index, "An invalidation", error)
            return
