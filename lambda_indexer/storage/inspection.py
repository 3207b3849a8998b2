"""Turns an uploaded object into facts, in bounded memory and with no temporary file."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.errors import ArchivedError, ConflictError, DeniedError
from lambda_indexer.rules.branches.senders import parse_upload_metadata, with_branches
from lambda_indexer.rules.files.kind import Contents, UnusableError
from lambda_indexer.rules.files.kinds import kind_of
from lambda_indexer.rules.model.facts import (
    FileFacts,
    problem_before_reading,
)
from lambda_indexer.storage.scheduling import Scheduler, check_time, together
from lambda_indexer.storage.store import Entry, Head, Store

# Holds the directory and METADATA of a wheel of several thousand files.
TAIL_BYTES = 2 << 20
ARCHIVED = "it is in an archive storage class. Restore it, then reindex its commit."
DENIED = "the indexer may not read it. Mend its rights or its key; the next sweep tries again."


class Inspection(Struct, frozen=True):
    facts: FileFacts
    metadata: bytes | None = None  # None when the wheel was not opened, or has a problem
    warnings: tuple[str, ...] = ()


def bare_facts(entry: Entry, problem: str | None = None) -> FileFacts:
    return FileFacts(entry.key, entry.size, entry.etag, entry.modified, problem=problem)


def inspect(store: Store, scheduler: Scheduler, entry: Entry, *, hashing: bool) -> Inspection:
    """Read a file's facts. Every read is conditional on its ETag, so all are of one upload."""
    if problem := problem_before_reading(entry.key, entry.size):
        return _unusable(store, entry, problem)
    reader = _Reader(store, scheduler, entry, hashing)
    try:
        with scheduler.reading_wheel():
            check_time(scheduler)
            (upload_metadata, sha256), found = reader.read_all()
    except (ArchivedError, DeniedError) as error:
        return Inspection(bare_facts(entry, DENIED if isinstance(error, DeniedError) else ARCHIVED))
    if isinstance(found, str):
        return _with_upload_metadata(Inspection(bare_facts(entry, found)), upload_metadata)
    facts = replace(
        bare_facts(entry),
        sha256=sha256,
        metadata_sha256=hashlib.sha256(found.metadata).hexdigest(),
        metadata_md5=hashlib.md5(found.metadata, usedforsecurity=False).hexdigest(),
        requires_python=found.requires_python,
        is_renamed=found.is_renamed,
        links=found.links,
        description=found.description,
        pins=found.pins,
    )
    return _with_upload_metadata(Inspection(facts, found.metadata, found.warnings), upload_metadata)


def inspect_again(store: Store, entry: Entry, known: FileFacts) -> Inspection:
    """Read what can differ when the same bytes come again: the time and the upload metadata."""
    if known.problem:
        return _unusable(store, entry, known.problem)
    try:
        facts = replace(known, uploaded=entry.modified, modified=None)
        return _with_upload_metadata(Inspection(facts), _head(store, entry).metadata)
    except DeniedError:
        return Inspection(bare_facts(entry, DENIED))


def is_archived(store: Store, entry: Entry) -> bool:
    with suppress(DeniedError):
        return _head(store, entry).is_archived
    return entry.is_cold


def sha256_of(store: Store, scheduler: Scheduler, entry: Entry) -> str | None:
    with scheduler.reading_wheel():
        return _Reader(store, scheduler, entry, hashing=True).head_and_hash()[1]


def read_core_metadata(store: Store, scheduler: Scheduler, entry: Entry) -> bytes | None:
    with suppress(ArchivedError, DeniedError), scheduler.reading_wheel():
        found = _Reader(store, scheduler, entry, hashing=False).metadata()
        return found.metadata if isinstance(found, Contents) else None
    return None


def _unusable(store: Store, entry: Entry, problem: str) -> Inspection:
    """The facts of a file that is not worth opening. Its branch and commit time still count."""
    try:
        metadata = _head(store, entry).metadata
    except DeniedError:
        return Inspection(bare_facts(entry, DENIED))  # which, unlike the problem, is tried again
    return _with_upload_metadata(Inspection(bare_facts(entry, problem)), metadata)


def _head(store: Store, entry: Entry) -> Head:
    head = store.head(entry.key)
    if head is None or head.entry.etag != entry.etag:
        raise ConflictError(f"{entry.key!r} changed while it was being read.")
    return head


def _with_upload_metadata(inspection: Inspection, metadata: Mapping[str, str]) -> Inspection:
    upload = parse_upload_metadata(metadata)
    facts = replace(inspection.facts, commit_time=upload.commit_time)
    facts = with_branches(facts, dict.fromkeys(upload.branches, facts.uploaded))
    return Inspection(facts, inspection.metadata, inspection.warnings + upload.warnings)


class _Reader:
    def __init__(self, store: Store, scheduler: Scheduler, entry: Entry, hashing: bool) -> None:
        self._store, self._scheduler, self._entry = store, scheduler, entry
        self._wants_hash = hashing
        self._tail_start = max(0, entry.size - TAIL_BYTES)
        self._tail = b""

    def read_all(self) -> tuple[tuple[Mapping[str, str], str | None], Contents | str]:
        """Return ((S3 metadata, SHA-256 if wanted), the contents or why they are unusable)."""
        if self._tail_start:
            return together(self._scheduler, self.head_and_hash, self.metadata)
        blob = self._store.read_whole(self._entry.key, self._entry.etag)
        self._tail = blob.body
        return (blob.metadata, hashlib.sha256(blob.body).hexdigest()), self.metadata()

    def head_and_hash(self) -> tuple[Mapping[str, str], str | None]:
        head = _head(self._store, self._entry)
        return head.metadata, head.sha256 or self._hash()

    def metadata(self) -> Contents | str:
        """What is in the file, or why it is unusable."""
        entry, found = self._entry, None
        try:
            if entry.size and not self._tail:
                self._tail = self._store.read(entry.key, entry.etag, self._tail_start, entry.size)
            found = kind_of(entry.key).read(entry.key.rpartition("/")[2], entry.size, self._read)
            return found
        except UnusableError as error:
            return str(error)
        finally:
            if not isinstance(found, Contents):
                self._wants_hash = False

    def _read(self, start: int, end: int) -> bytes:
        edge = self._tail_start
        in_tail = self._tail[max(start - edge, 0) : max(end - edge, 0)]
        if start >= edge:
            return in_tail
        check_time(self._scheduler)
        return self._store.read(self._entry.key, self._entry.etag, start, min(end, edge)) + in_tail

    def _hash(self) -> str | None:
        digest = hashlib.sha256()
        entry = self._entry
        for chunk in self._store.stream(entry.key, entry.etag) if self._wants_hash else ():
            if not self._wants_hash:
                break
            check_time(self._scheduler)
            digest.update(chunk)
        return digest.hexdigest() if self._wants_hash else None
