"""Runs a commit's record by itself, outside the loop of passes."""

from collections.abc import Collection, Iterable
from functools import partial
from hashlib import md5

from msgspec.structs import replace

from lambda_indexer.indexing.changes import Changes, apply
from lambda_indexer.indexing.index import Index, Metric, Silence
from lambda_indexer.indexing.targets.commit.record import CommitRecord, Record
from lambda_indexer.storage.scheduling import check_time, retrying
from lambda_indexer.storage.state.files import CommitState


def preview(target: CommitRecord, index: Index) -> tuple[Record, Changes]:
    """Plan the record until no file is left unread, and write nothing."""
    while True:
        target.read()
        changes = target.plan()
        assert target.planned is not None
        if target.planned.is_complete:
            return target.planned, changes
        check_time(index.scheduler)


def read_commit(index: Index, commit: str, folder_spellings: Iterable[str] = ()) -> Record:
    """The commit's current and stored state, found without writing or hashing anything."""
    quiet = replace(index, observer=Silence())
    target = CommitRecord(quiet, commit, folder_spellings, is_preview=True)
    return retrying(index.scheduler, partial(preview, target, index))[0]


def rebuild(index: Index, commit: str) -> CommitState:
    """Rebuild a commit's lost state, repeating until its files stop changing.

    Once is not enough, since an event that was handled meanwhile had no state to mend.
    """
    target, files = CommitRecord(index, commit), None
    while True:
        wrote, record = _save(index, target)
        if record.is_complete and (not wrote or record.state.files == files):
            return record.state
        files = record.state.files if record.is_complete else files
        check_time(index.scheduler)


def in_turn(
    records: Iterable[CommitRecord], event_keys: Collection[str]
) -> list[list[CommitRecord]]:
    """Order the commits that still have unread large files into groups, to record in turn.

    Other workers have the same commits. Each takes them in an order of its own, and so
    finds most of them read by the time it gets there.
    """
    left = [each for each in records if each.planned and not each.planned.is_complete]
    if len(left) <= 1 or not event_keys:
        return []
    salt = min(event_keys)
    # Records whose save met a conflict go first, or other workers would read their files again.
    unsaved = [each for each in left if each.saved is None]
    left.sort(key=lambda each: md5(f"{salt}{each.name}".encode()).digest())
    return [unsaved, *([each] for each in left)]


def record_now(index: Index, target: CommitRecord) -> None:
    """Plan and apply the commit's record, retrying on conflicts."""
    count = partial(index.observer.count, Metric.CONFLICTS)
    retrying(index.scheduler, partial(_save, index, target), count)


def _save(index: Index, target: CommitRecord) -> tuple[bool, Record]:
    target.read()
    wrote = apply(index, target.plan())
    target.applied()
    assert target.saved is not None
    return wrote, target.saved
