"""The operators' decisions, and the evidence that there are any.

No reindex can rebuild them, so their loss must stop the work. The evidence lies outside `_state/`,
in case all of that is gone.
"""

import hashlib
from contextlib import suppress

from msgspec import json
from msgspec.structs import replace

from lambda_indexer.errors import ConflictError, DeniedError, StateError
from lambda_indexer.rules.layout import STATE
from lambda_indexer.rules.model.decisions import NO_DECISIONS, Decisions
from lambda_indexer.storage.state.documents import FORMAT, StateFile, Versioned
from lambda_indexer.storage.store import Blob, Headers, Store, put_once

EVIDENCE = "_decisions.txt"
_EVIDENCE_TEXT = b"Operators have made decisions about this index. Leave this file in place.\n"
_RESTORE = (
    "It holds operators' decisions, which no reindex can rebuild: "
    "restore its previous object version"
)


class DecisionsFile(StateFile[Decisions], frozen=True):
    def read(self, store: Store) -> Versioned[Decisions]:
        """Read the decisions. If they are lost or damaged, raise StateError: never assume none."""
        stored = self._read_intact(store)
        if _may_be_lost(stored.value) and store.head(EVIDENCE):
            stored = self._read_intact(store)  # the first one may have been made meanwhile
            if _may_be_lost(stored.value):
                raise StateError(
                    f"{self.key} is gone, and {EVIDENCE} shows that there were decisions. "
                    f"{_RESTORE}. To start afresh on purpose, which undoes every yank and "
                    f"exclusion, delete {EVIDENCE} and reindex."
                )
        return stored

    def save(
        self, store: Store, before: Versioned[Decisions], value: Decisions, *, creates: bool = False
    ) -> Versioned[Decisions]:
        if before.etag is None and not value.is_empty:
            # If the file had been made and lost since it was read, this would cover that up.
            super().save(store, before, self.empty, creates=True)
            raise ConflictError(f"{self.key} has just been made.")
        return super().save(store, before, value, creates=creates)

    def secure(self, store: Store, *, checks_evidence: bool = False) -> Decisions:
        """Read the decisions and, if there are any, put the evidence that would reveal a loss."""
        stored = self.read(store)
        value, has_any = stored.value, not stored.value.is_empty
        if has_any and (value.evidence != "put" or (checks_evidence and not store.head(EVIDENCE))):
            put_once(store, EVIDENCE, _EVIDENCE_TEXT, Headers("text/plain"))
        # `evidence="none"` saves readers a HEAD of the evidence. It is set only after such a HEAD
        # was made with the file in place, or it could cover up a loss.
        settled = replace(value, evidence="put" if has_any else "none" if stored.etag else None)
        with suppress(ConflictError):
            self.save(store, stored, settled, creates=not stored.etag)
        return value

    def _archived(self, store: Store) -> Versioned[Decisions]:
        """Treat an archived file as empty if its ETag is that of the empty one from `secure`."""
        # That there is no evidence proves nothing: format 1 put none.
        archived = super()._archived(store)
        versions = enumerate([self.empty, replace(self.empty, evidence="none")], 1)
        candidates = [(2, revision, value) for revision, value in versions]
        # Format 3 has rewritten that file once, or made it in the same two steps.
        candidates += [(FORMAT, revision, value) for _, revision, value in candidates]
        candidates.append((FORMAT, 3, candidates[-1][2]))
        for format, revision, value in candidates:
            body = self._body(json.encode(value, order="deterministic"), revision, format)
            if archived.etag == hashlib.md5(body, usedforsecurity=False).hexdigest():
                return self._decode(Blob(body, archived.etag))
        return archived

    def _read_intact(self, store: Store) -> Versioned[Decisions]:
        try:
            stored = super().read(store)
        except (DeniedError, StateError) as error:
            raise StateError(str(error)) from error  # so it is not skipped as a bad object
        if stored.damage:
            raise StateError(f"{stored.damage}. {_RESTORE}, or mend it by hand.")
        return stored


def _may_be_lost(decisions: Decisions) -> bool:
    return decisions.is_empty and decisions.evidence is None


DECISIONS_FILE = DecisionsFile(f"{STATE}decisions.json", NO_DECISIONS, has_checksum=False)
