"""Decides which of a commit's seals stands for each upload, and mends or withdraws seals.

The one on record stands. With none on record the oldest does, once it is known to have the bytes
that its key names. A seal that `release --replace` has set aside is served, but not listed.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from lambda_indexer.indexing.changes import Change, Delete, KeepIfForeign
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.invalidation import Invalidate
from lambda_indexer.indexing.page_changes import by_key
from lambda_indexer.indexing.sealing import Seal
from lambda_indexer.indexing.targets.commit.attestations import attestation_puts
from lambda_indexer.indexing.targets.commit.metadata import (
    PutMetadata,
    is_metadata_of,
    stored_metadata,
)
from lambda_indexer.indexing.targets.commit.seal_check import SealCheck
from lambda_indexer.rules.files.attestations import SUFFIXES
from lambda_indexer.rules.files.kinds import is_built
from lambda_indexer.rules.keys import METADATA_SUFFIX
from lambda_indexer.rules.layout import SEALED
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.rules.seals import LOST, hash_in, seal_key, upload_key
from lambda_indexer.storage.inspection import ARCHIVED, DENIED
from lambda_indexer.storage.state.files import CommitState
from lambda_indexer.storage.store import Entry

_BESIDE = ("", METADATA_SUFFIX, *SUFFIXES)  # how the keys of a seal and of what goes with it end


class SealsPlan:
    """One look at a commit's seals. It must come after the listing of the uploads."""

    def __init__(
        self,
        index: Index,
        commit: str,
        check: SealCheck,
        old: CommitState,
        files: Sequence[FileFacts],
        uploads: Collection[str],
    ) -> None:
        """`uploads` has the keys of those that nobody has deleted."""
        self._index, self._check = index, check
        self._stored = by_key(index.store.entries(f"{SEALED}{commit}/"))
        self._recorded = {seal.key: seal for seal in old.seals}
        self._by_upload: dict[str, list[Entry]] = defaultdict(list)  # oldest first
        for entry in sorted(self._stored.values(), key=lambda entry: entry.modified):
            self._by_upload[upload_key(entry.key)].append(entry)
        is_contested = any(self._hashes_of(file) - {file.sha256} for file in files)
        self._set_aside = index.decisions().replaced_seals.get(commit, ()) if is_contested else ()
        self._resealed: list[FileFacts] = []
        self.seals = tuple(filter(None, index.scheduler.each(self._standing, files)))
        self.spoilt = [entry for entry in self._stored.values() if check.is_spoilt(entry)]
        self._withdrawn = list(self._of_deleted_uploads(old.files, files, uploads))

    def waves(self, listing: Mapping[str, Entry]) -> list[list[Change]]:
        """The changes to make before the state records `seals`. `listing` is the commit's."""
        unwanted = [*self.spoilt, *self._withdrawn]
        puts = self._index.scheduler.each(self._metadata_put, self.seals)
        attested = (s for s in self.seals if any(s.key + end in listing for end in SUFFIXES))
        attestations = self._index.scheduler.each(
            lambda seal: [*attestation_puts(self._index, seal, listing, self._stored)], attested
        )
        return [
            [KeepIfForeign(entry.key, entry.etag) for entry in self.spoilt],
            [Delete(entry.key, entry.etag) for entry in unwanted],
            [*map(Seal, sorted(self._resealed, key=seal_key)), *filter(None, puts)],
            [put for some in attestations for put in some],
            [Invalidate([entry.key for entry in unwanted])] if unwanted else [],
        ]

    def _seals_of(self, file: FileFacts) -> list[Entry]:
        return self._by_upload.get(upload_key(seal_key(file)), [])

    def _hashes_of(self, file: FileFacts) -> set[str | None]:
        recorded = [self._recorded[file.key].sha256] if file.key in self._recorded else []
        return {*recorded, *(hash_in(entry.key) for entry in self._seals_of(file))}

    def _standing(self, file: FileFacts) -> FileFacts | None:
        recorded, found = self._recorded.get(file.key), self._seals_of(file)
        if recorded and seal_key(recorded) not in self._set_aside:
            return self._kept(recorded, file)
        allowed = [entry for entry in found if entry.key not in self._set_aside]
        # Bytes that were set aside have no other key, should they be all that there is to seal.
        allowed += [entry for entry in found if entry.key == seal_key(file)]
        seals = (self._check.facts_of(entry, file, recorded) for entry in allowed)
        return next(filter(None, seals), None)

    def _kept(self, seal: FileFacts, file: FileFacts) -> FileFacts:
        """A recorded seal. If it is gone, only the same bytes may take its place."""
        entry = self._stored.get(seal_key(seal))
        if found := entry and self._check.facts_of(entry, file, seal):
            return found
        if file.problem or file.sha256 != seal.sha256:
            return replace(seal, problem=LOST)
        self._resealed.append(replace(seal, etag=file.etag))
        return seal

    def _metadata_put(self, seal: FileFacts) -> Change | None:
        entry = self._stored.get(seal_key(seal))
        if seal.problem or not is_built(seal.key) or entry is None or entry in self.spoilt:
            return None
        stored = self._stored.get(entry.key + METADATA_SUFFIX)
        if is_metadata_of(self._index, stored, seal):
            return None
        return PutMetadata.of(entry, stored_metadata(self._index, seal), stored)

    def _of_deleted_uploads(
        self, before: Sequence[FileFacts], files: Sequence[FileFacts], uploads: Collection[str]
    ) -> Iterator[Entry]:
        """The seals of the very bytes that were deleted. One of other bytes is the only copy."""
        # The commit's folder may have two spellings, and so one seal two uploads.
        present = {upload_key(seal_key(file)) for file in files}
        for file in before:
            # A file that cannot be read has its last hash, which an upload since may have outdated.
            is_untouched = file.problem in (ARCHIVED, DENIED) and file.modified is None
            key, has_these_bytes = seal_key(file), is_untouched or not file.problem
            if has_these_bytes and file.key not in uploads and upload_key(key) not in present:
                yield from filter(None, map(self._stored.get, (key + end for end in _BESIDE)))
