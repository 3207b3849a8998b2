"""Deletes old commits that are superseded.

A commit is first hidden, which takes it off every page, and is looked at again before its wheels
go. It stays on record until the end, so a prune that was cut off finds it when run again.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.errors import ConflictError
from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.page_changes import list_folders
from lambda_indexer.indexing.reconcile import reconcile_past_bad_objects
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.indexing.targets.commit.alone import read_commit
from lambda_indexer.indexing.targets.commit.record import Record
from lambda_indexer.operations.decide.history import record
from lambda_indexer.operations.prune.sparing import Sparing
from lambda_indexer.operations.services import update
from lambda_indexer.operations.walk import SLICE_FOLDERS, commits_among
from lambda_indexer.rules.files.kinds import is_indexed, is_upload
from lambda_indexer.rules.keys import is_derived, root_of
from lambda_indexer.rules.model.decisions import Decisions, HistoryEntry
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.rules.placement.labels import main_name, main_names
from lambda_indexer.rules.prune.kept import LINKED
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.inspection import ARCHIVED, DENIED
from lambda_indexer.storage.scheduling import batches
from lambda_indexer.storage.state.decisions import DECISIONS_FILE
from lambda_indexer.storage.state.files import CommitState
from lambda_indexer.storage.store import Entry

_DEAD_AFTER_SECONDS = 3600
_NOT_INDEXED = "not_indexed"
_Spellings = Mapping[str, Collection[str]]
_Keeps = Callable[[str, Collection[str]], bool]  # of a prune's starting time and its commits


class _Verdict(Struct, frozen=True):
    doomed: dict[str, list[Entry]]
    spared: dict[str, str]  # commit -> why


class PruneUnderWayError(Exception):
    """Raised to stop the scheduled prune while another prune is running."""


def restore_unfinished(index: Index) -> None:
    """Put back on the pages what a prune that was cut off has hidden, and delete nothing."""
    for some in batches(sorted(index.decisions().unfinished_prunes), SLICE_FOLDERS):
        _restore(index, commits_among(some))


def restore_dead_prunes(index: Index) -> None:
    """As `restore_unfinished`, for prunes that nobody has run again within the hour."""

    def dead(decisions: Decisions) -> set[str]:
        runs = decisions.prune_runs
        live = {commit for started in runs if _is_alive(index, started) for commit in runs[started]}
        return decisions.unfinished_prunes - live

    if commits := dead(index.decisions()):
        update(index, DECISIONS_FILE, lambda before: _unhidden(before, commits & dead(before)))
        for some in batches(sorted(commits), SLICE_FOLDERS):
            reconcile_past_bad_objects(index, Scope(commits_among(some)))
        _keep_prunes(index, lambda started, own: _is_alive(index, started) or not commits >= {*own})


def _keep_prunes(index: Index, keeps: _Keeps) -> None:
    update(index, DECISIONS_FILE, lambda before: _with_prunes(before, keeps))


def _with_prunes(decisions: Decisions, keeps: _Keeps) -> Decisions:
    runs = {started: own for started, own in decisions.prune_runs.items() if keeps(started, own)}
    scheduled = decisions.retention_run if decisions.retention_run in runs else None
    return replace(decisions, prune_runs=runs, retention_run=scheduled)


def _restore(index: Index, commits: _Spellings, started: str | None = None) -> None:
    def change(before: Decisions) -> Decisions:
        return _unhidden(before, commits.keys() - _scheduled_to_go(index, before, started))

    update(index, DECISIONS_FILE, change)
    reconcile_past_bad_objects(index, Scope(commits))


def _is_alive(index: Index, started: str) -> bool:
    return seconds_between(started, index.scheduler.now()) < _DEAD_AFTER_SECONDS


def _scheduled_to_go(index: Index, decisions: Decisions, started: str | None) -> Collection[str]:
    """The commits that a live scheduled prune may be deleting, unless it is the caller."""
    run = decisions.retention_run
    is_anothers = run is not None and run != started and _is_alive(index, run)
    return decisions.prune_runs.get(run or "", ()) if is_anothers else ()


@dataclass
class Pruner:
    index: Index
    least_days: Callable[[CommitState], float | None]  # the age at which a commit goes, if any
    keep: Collection[str] = ()
    deletes: bool = True
    entry: HistoryEntry | None = None  # for the history, once something goes
    is_scheduled: bool = False

    def __post_init__(self) -> None:
        self.sparing = Sparing(self.index)
        self.started = self.index.scheduler.now()
        self.pruned: dict[str, int] = {}  # commit -> the bytes of its wheels
        self.spared: dict[str, str] = {}

    def take(self, commits: _Spellings) -> None:
        verdict = self._examine(commits)
        self.spared.update(verdict.spared)
        if self.deletes:
            unfinished = commits.keys() & self.index.decisions().unfinished_prunes
            if due := {c: commits[c] for c in sorted({*verdict.doomed, *unfinished})}:
                hidden = self._hide(verdict.doomed, due).hidden_commits
                verdict = self._delete(
                    {c: commits[c] for c in verdict.doomed if c in hidden}, verdict
                )
                self._end(due)
        self.spared.update(verdict.spared)
        for commit, entries in verdict.doomed.items():
            self.pruned[commit] = sum(each.size for each in entries if is_upload(each.key))

    def finish_earlier_prunes(self) -> None:
        """Finish prunes that were cut off. A recent one stays on record: it may still run."""
        unfinished = sorted(self.index.decisions().unfinished_prunes)
        for some in batches(unfinished, SLICE_FOLDERS):
            self.take(commits_among(some))
        if unfinished and self.deletes:
            _keep_prunes(self.index, lambda started, _: _is_alive(self.index, started))

    def _hide(self, doomed: Collection[str], due: _Spellings) -> Decisions:
        def change(before: Decisions) -> Decisions:
            others = before.prune_runs.keys() - {self.started}
            if self.is_scheduled and any(_is_alive(self.index, each) for each in others):
                raise PruneUnderWayError
            unpinned = (commit for commit in doomed if commit not in before.pinned)
            return replace(
                before,
                hidden_commits={**dict.fromkeys(unpinned, self.started), **before.hidden_commits},
                prune_runs={**before.prune_runs, self.started: (*due,)},
                retention_run=self.started if self.is_scheduled else before.retention_run,
            )

        if self.pruned or not doomed or not self.entry:  # one line of history for the whole call
            return update(self.index, DECISIONS_FILE, change)
        return record(self.index, self.entry, change)

    def _end(self, due: _Spellings) -> None:
        """Put back what was spared or uploaded meanwhile, and take this prune off the record."""

        def change(before: Decisions) -> Decisions:
            after = _with_prunes(before, lambda started, _: started != self.started)
            # A prune that has ended may have hidden one again, and left it to this one.
            left = (before.hidden_commits.keys() & due).difference(*after.prune_runs.values())
            return before if left else after

        while True:
            _restore(self.index, due, self.started)
            if self.started not in update(self.index, DECISIONS_FILE, change).prune_runs:
                return

    def _delete(self, commits: _Spellings, first: _Verdict) -> _Verdict:
        index = self.index
        done = reconcile_past_bad_objects(index, Scope(commits))
        verdict = self._examine({c: all_ for c, all_ in commits.items() if c not in done.failures})

        def delete(commit: str) -> bool:
            judged = {entry for entry in first.doomed[commit] if is_upload(entry.key)}
            return _delete_files(index, verdict.doomed[commit], judged)

        went, errors = each_usable(index, delete, verdict.doomed)
        verdict.spared.update((commit, _NOT_INDEXED) for commit in went if not went[commit])
        verdict.spared.update(
            dict.fromkeys({*errors, *commits.keys() & done.failures}, "unreadable")
        )
        for commit in verdict.spared:
            verdict.doomed.pop(commit, None)
        if verdict.doomed:
            index.observer.info("Pruned commits.", commits=sorted(verdict.doomed))
            reconcile_past_bad_objects(index, Scope(commits))
        return verdict

    def _examine(self, commits: _Spellings) -> _Verdict:
        index = self.index
        found, errors = each_usable(index, lambda c: read_commit(index, c, commits[c]), commits)
        verdict = _Verdict({}, dict.fromkeys(errors, "unreadable"))
        old = {commit: each for commit, each in found.items() if self._is_old(each)}
        states = {commit: recorded.state for commit, recorded in old.items()}
        decisions = index.decisions()
        reasons = self.sparing.reasons(states, _unhidden(decisions, commits))
        for commit, recorded in old.items():
            is_recorded = set(recorded.state.files) <= set(recorded.before.value.files)
            if commit in self.keep:
                verdict.spared[commit] = "kept"
            elif commit in decisions.pinned:
                verdict.spared[commit] = "pinned"
            elif reasons.get(commit) == LINKED:
                verdict.spared[commit] = LINKED
            elif _may_hide_a_release(recorded, index.config):
                verdict.spared[commit] = "unreadable"
            elif not is_recorded:
                verdict.spared[commit] = _NOT_INDEXED
            elif commit in reasons:
                verdict.spared[commit] = reasons[commit]
            else:
                verdict.doomed[commit] = _files(recorded, index.config)
        return verdict

    def _is_old(self, recorded: Record) -> bool:
        """Whether a commit is old enough, by its newest upload or else by its derived files."""
        files = _files(recorded, self.index.config)
        times = [e.modified for e in files if is_upload(e.key)] or [e.modified for e in files]
        if not times or (days := self.least_days(recorded.state)) is None:
            return False
        return seconds_between(max(times), self.started) >= days * 86400


def _delete_files(index: Index, files: Collection[Entry], judged: set[Entry]) -> bool:
    """Delete a commit's files. It stops, and gives False, at an upload that was not judged."""

    def delete(entry: Entry) -> None:
        # The same bytes again have the same ETag, so only a last look can tell them by their time.
        if is_upload(entry.key):
            if (head := index.store.head(entry.key)) is None:
                return  # another prune took it, so a delete could only hit a new upload
            if head.entry.etag != entry.etag or head.entry.modified > entry.modified:
                raise ConflictError(f"{entry.key!r} was uploaded again.")
        index.store.delete(entry.key, entry.etag)

    def turn(entry: Entry) -> int:
        """A file's wave. Main wheels are the last uploads to go: a repeated prune needs them."""
        return bool(main_name(entry.key, index.config)) if is_upload(entry.key) else 2

    there = list_folders(index, {root_of(entry.key) for entry in files}).values()
    if not judged.issuperset(entry for entry in there if is_indexed(entry.key, index.config)):
        return False
    try:
        for wave in range(3):
            index.scheduler.each(delete, (entry for entry in files if turn(entry) == wave))
    except ConflictError:
        return False
    return True


def _may_hide_a_release(recorded: Record, config: Config) -> bool:
    """Whether a main file that is no dev build cannot be read for now."""
    unread = (file.key for file in recorded.state.files if file.problem in (ARCHIVED, DENIED))
    return not all(name.public.is_devrelease for name in main_names(unread, config))


def _files(recorded: Record, config: Config) -> list[Entry]:
    return [
        entry
        for key, entry in recorded.listing.items()
        if is_indexed(key, config) or is_derived(key)
    ]


def _unhidden(decisions: Decisions, commits: Collection[str]) -> Decisions:
    hidden = {c: time for c, time in decisions.hidden_commits.items() if c not in commits}
    return replace(decisions, hidden_commits=hidden)
