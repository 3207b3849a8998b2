"""Turns a commit's uploads into facts, reading only what has changed, and mends their metadata."""

import hashlib
from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.indexing.targets.commit.metadata import (
    PutMetadata,
    is_metadata_of,
    stored_metadata,
)
from lambda_indexer.rules.files.kinds import is_built, is_indexed, kind_of
from lambda_indexer.rules.files.pins import all_pins_in, pins_in
from lambda_indexer.rules.keys import METADATA_SUFFIX
from lambda_indexer.rules.limits import MAX_FILE_BYTES, MAX_FILES_PER_COMMIT
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.rules.model.history import with_history
from lambda_indexer.storage.inspection import (
    ARCHIVED,
    DENIED,
    Inspection,
    bare_facts,
    inspect,
    inspect_again,
    is_archived,
    read_core_metadata,
)
from lambda_indexer.storage.state.format_1 import (
    may_be_renamed,
    may_be_wheel_variant,
    was_too_large,
)
from lambda_indexer.storage.store import Entry

# The state is saved after this much reading, so that a time limit cannot undo all of it.
_BYTES_PER_PASS = 10 << 30
_TOO_MANY = f"its commit is past the limit of {MAX_FILES_PER_COMMIT:,} wheels."
_PASSING = (_TOO_MANY, ARCHIVED, DENIED)  # problems that can end while the object stays as it is


class Reading(Struct, frozen=True):
    files: tuple[FileFacts, ...]
    puts: list[PutMetadata]  # to be made before the facts are stored
    is_complete: bool  # false if large files are left for a later pass


class FileReader:
    """Reads uploads, and remembers them so that a pass after a conflict reads none twice."""

    def __init__(self, index: Index, *, reread: bool, hashes: bool) -> None:
        self._index, self._reread, self._hashes = index, reread, hashes
        self._inspected: dict[Entry, FileFacts] = {}
        self._tried: set[Entry] = set()
        self.bytes_read = 0

    def read(
        self,
        before: Collection[FileFacts],
        listing: Mapping[str, Entry],
        event_keys: Collection[str],
    ) -> Reading:
        uploads = [entry for key, entry in listing.items() if is_indexed(key, self._index.config)]
        known = {file.key: file for file in before}
        # Past the limit the latest uploads are held, and a retry does not make one the latest.
        uploads.sort(key=lambda e: (known[e.key].uploaded if e.key in known else e.modified, e.key))
        now, later = self._within_budget(uploads[:MAX_FILES_PER_COMMIT], known, event_keys)
        # An upload within a second of the last can differ only in metadata, which no listing shows.
        quiet = (entry for entry in now if entry.key not in event_keys)
        settled = {e.key for e in quiet if self._is_settled(e, known.get(e.key), listing)}
        results = self._index.scheduler.each(
            lambda e: self._read_file(e, known.get(e.key), listing, e.key in event_keys),
            (entry for entry in now if entry.key not in settled),
        )
        files = [file for file, _ in results]
        files += [known[key] for key in (*settled, *(e.key for e in later)) if key in known]
        for entry in uploads[MAX_FILES_PER_COMMIT:]:
            files.append(with_history(bare_facts(entry, _TOO_MANY), known.get(entry.key)))
        files.sort(key=lambda file: file.key)
        return Reading(tuple(files), [put for _, put in results if put], not later)

    def _within_budget(
        self, uploads: list[Entry], known: Mapping[str, FileFacts], event_keys: Collection[str]
    ) -> tuple[list[Entry], list[Entry]]:
        """The uploads for this pass, and those to read in a later one."""
        unread = [e for e in uploads if self._hashes and self._must_read(e, known.get(e.key))]
        unread = [entry for entry in unread if entry not in self._tried]
        # Wheels that arrive together wake a worker each. Each reads its own first, and by then
        # the others are on record.
        has_own = any(e.key in event_keys and e.key not in known for e in uploads)
        later, spent = set(), 0
        for entry in unread:
            is_anothers = has_own and entry.key not in event_keys
            if spent >= _BYTES_PER_PASS or (is_anothers and entry.size > self._index.small_bytes):
                later.add(entry)
            elif entry.size <= MAX_FILE_BYTES:
                spent += entry.size
        return [e for e in uploads if e not in later], [e for e in uploads if e in later]

    def _is_settled(
        self, entry: Entry, known: FileFacts | None, listing: Mapping[str, Entry]
    ) -> bool:
        """Whether the listing alone shows that the stored facts and .metadata file are right."""
        metadata = listing.get(entry.key + METADATA_SUFFIX)
        return (
            known is not None
            and metadata is not None
            and not (self._reread or known.problem or self._lacks_pins(known) or metadata.is_cold)
            and (entry.etag, metadata.etag) == (known.etag, known.metadata_md5)
            and (entry.modified, entry.storage_class)
            == (known.modified or known.uploaded, "STANDARD")
        )

    def _must_read(self, entry: Entry, known: FileFacts | None) -> bool:
        if entry in self._inspected:
            return False
        if self._reread or not known or known.etag != entry.etag or known.problem in _PASSING:
            return True
        if was_too_large(known):
            return True
        config = self._index.config
        return (config.renamed_labels and may_be_renamed(known)) or (
            config.wheel_variants and may_be_wheel_variant(known)
        )

    def _read_file(
        self, entry: Entry, known: FileFacts | None, listing: Mapping[str, Entry], has_event: bool
    ) -> tuple[FileFacts, PutMetadata | None]:
        """The file's facts, and the put of its .metadata file if that is missing or wrong."""
        index, key = self._index, entry.key + METADATA_SUFFIX
        # Only a HEAD shows if a cold or tiered file is archived. Tiered is too common to ask often.
        is_tiered = entry.storage_class == "INTELLIGENT_TIERING" and (has_event or index.is_repair)
        if (entry.is_cold or is_tiered) and is_archived(index.store, entry):
            self._tried.add(entry)
            return with_history(bare_facts(entry, ARCHIVED), known), None
        anew = self._must_read(entry, known)
        file, body = self._inspect(entry, known, anew=anew, has_event=has_event)
        if file.problem or not is_built(file.key):
            return file, None
        if is_metadata_of(index, listing.get(key), file):
            return self._with_pins(file, body), None
        body = body or read_core_metadata(index.store, index.scheduler, entry)
        if body is None or hashlib.sha256(body).hexdigest() != file.metadata_sha256:
            file, body = self._inspect(entry, known, anew=True)  # the record is wrong
        if body is None:
            return file, None
        return self._with_pins(file, body), PutMetadata.of(entry, body, listing.get(key))

    def _lacks_pins(self, file: FileFacts) -> bool:
        return file.pins is None or (file.all_pins is None and self._index.config.has_siblings)

    def _with_pins(self, file: FileFacts, body: bytes | None) -> FileFacts:
        """The wheel's facts with the pins that its record lacks, from its .metadata file."""
        if not self._lacks_pins(file):
            return file
        if (body := body or stored_metadata(self._index, file)) is None:
            return file
        all_pins = all_pins_in(body) if self._index.config.has_siblings else None
        return replace(file, pins=pins_in(body), all_pins=all_pins)

    def _inspect(
        self, entry: Entry, known: FileFacts | None, *, anew: bool, has_event: bool = False
    ) -> tuple[FileFacts, bytes | None]:
        """The file's facts, and its metadata if it was opened."""
        index = self._index
        if not anew and entry in self._inspected:
            return with_history(self._inspected[entry], known), None
        if anew or known is None:
            inspection = inspect(index.store, index.scheduler, entry, hashing=self._hashes)
            self.bytes_read += 0 if inspection.facts.problem else entry.size
        elif has_event or (known.modified or known.uploaded) != entry.modified:
            inspection = inspect_again(index.store, entry, known)
        else:
            return known, None
        self._tried.add(entry)
        if inspection.facts.problem not in _PASSING:  # such a problem may end, so do not cache it
            self._inspected[entry] = inspection.facts
        self._report(inspection, known)
        return with_history(inspection.facts, known), inspection.metadata

    def _report(self, inspection: Inspection, known: FileFacts | None) -> None:
        observer, file = self._index.observer, inspection.facts
        postdated = [f"its commit-time {file.commit_time} is over a day ahead: left out."]
        for warning in (*inspection.warnings, *(postdated if file.is_postdated else ())):
            observer.warn(f"{file.filename}: {warning}", key=file.key)
        if known is None or file.problem in _PASSING or (file.problem and known.problem):
            return
        if known.sha256 and known.sha256 != file.sha256 and kind_of(file.key).parse_name:
            observer.warn(
                f"{file.filename} was overwritten with other bytes. "
                "Lock files that hold its commit's URL now fail.",
                key=file.key,
                old_sha256=known.sha256,
                new_sha256=file.sha256,
            )
            observer.count(Metric.OVERWRITTEN)
