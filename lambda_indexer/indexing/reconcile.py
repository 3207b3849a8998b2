"""Repeats the write path for some commits until a pass writes nothing.

A step that wrote, or met a conflict, runs again; so does every step that reads what it wrote. That
closing pass is what mends a write made from sources that changed meanwhile.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import md5

from lambda_indexer.errors import OBJECT_ERRORS, ConflictError, OutOfTimeError, WheelIndexError
from lambda_indexer.indexing.catalogue import CatalogueSync
from lambda_indexer.indexing.channel import ChannelSync
from lambda_indexer.indexing.commit import CommitSync, Draft, Recorded, read_commit_states
from lambda_indexer.indexing.drift import note_drift
from lambda_indexer.indexing.follow_up import note_skipped
from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.indexing.landing import LandingSync
from lambda_indexer.indexing.notices import report_held, report_listed
from lambda_indexer.rules.channels import ON_LANDING_PAGE
from lambda_indexer.rules.decisions import Decisions
from lambda_indexer.rules.facts import names_among
from lambda_indexer.rules.keys import parse_key
from lambda_indexer.rules.placed import Held, Placed
from lambda_indexer.rules.variants import classify
from lambda_indexer.storage.documents import Versioned
from lambda_indexer.storage.scheduling import check_time, retrying, together
from lambda_indexer.storage.states import ChannelState, CommitState

_MAX_PASSES = 60
_LANDING = "the landing page"
_CATALOGUE = "the catalogue"
_DRIFT = "the record of the last reindex"


@dataclass(frozen=True)
class Scope:
    commits: Mapping[str, Collection[str]] = field(default_factory=dict)  # -> folder spellings
    # Channels to visit even if no commit touches them -> keys that may be stray copies.
    channels: Mapping[str, Collection[str]] = field(default_factory=dict)
    reread: bool = False  # read files that have not changed
    ends_reindex: bool = False  # every commit in the bucket has been offered to these channels
    event_keys: Collection[str] = ()  # the keys that events named, if events led here
    expired_keys: Collection[str] = ()  # those of them that a lifecycle rule deleted
    catalogue: Collection[str] = ()  # its folders to check, whatever commits they have
    trusts_catalogue: bool = False  # another reconcile checks every one of its folders
    # A channel that another reconcile visits, which then gives it these commits as `offered`.
    deferred: str | None = None
    offered: Collection[str] = ()

    @classmethod
    def of_events(cls, keys: Collection[str], expired: Collection[str] = ()) -> "Scope":
        commits: dict[str, set[str]] = {}
        for file in filter(None, map(parse_key, keys)):
            commits.setdefault(file.commit, set()).add(file.root)
        return cls(commits, event_keys=frozenset(keys), expired_keys=expired)


@dataclass(frozen=True)
class Reconciled:
    failures: Mapping[str, Exception]  # by commit, or by shared step
    placed: list[Placed]
    held: list[Held]
    bytes_read: int
    withheld_pages: list[str]  # of channels that wait for a whole reindex
    denied_pages: list[str]  # that stay, though their channel has no use for them
    skipped: Mapping[str, Exception]  # the commits and versions that failed for one bad object
    deferred: list[str]  # the commits that the deferred channel must be offered

    def or_raise(self) -> "Reconciled":
        for error in self.failures.values():
            raise error
        return self


def reconcile(index: Index, scope: Scope) -> Reconciled:
    """Bring the scope's pages up to date. A commit that is not among the failures is right."""
    return _Reconciler(index, scope).run()


def reconcile_past_bad_objects(index: Index, scope: Scope) -> Reconciled:
    """Reconcile, and raise any failure but for one bad object, which is left to the sweep."""
    done = reconcile(index, scope)
    for name, error in done.skipped.items():
        note_skipped(index, name, error)
    for error in done.failures.values():
        if error not in done.skipped.values():
            raise error
    return done


class _Reconciler:
    def __init__(self, index: Index, scope: Scope) -> None:
        self.index, self.scope = index, scope
        expired = Scope.of_events(scope.expired_keys).commits
        self.commits = {
            commit: CommitSync(
                index,
                commit,
                spellings,
                event_keys=scope.event_keys,
                has_expired=commit in expired,
                reread=scope.reread,
            )
            for commit, spellings in scope.commits.items()
        }
        self.channels: dict[str, ChannelSync] = {}
        self.catalogue = CatalogueSync(index, scope.catalogue, trusts_marks=scope.trusts_catalogue)
        self.landing = LandingSync(index)
        self.drafts: dict[str, Draft] = {}  # the latest of each commit
        self.recorded: dict[str, Recorded] = {}
        self.failures: dict[str, Exception] = {}
        self.reported: set[str] = set()
        self.pending = {*scope.commits, *scope.channels, _LANDING}
        self.pending.update([_CATALOGUE] if scope.catalogue else [])
        self.conflicts = 0

    def run(self) -> Reconciled:
        setbacks = 0
        for _ in range(_MAX_PASSES):
            self.pending -= self.failures.keys()
            if not self.pending:
                break
            conflicts = self.conflicts
            self.one_pass()
            if self.conflicts > conflicts:
                self.index.scheduler.back_off(setbacks)
                setbacks += 1
        for name in self.pending:
            self.failures.setdefault(name, OutOfTimeError(f"{name} kept changing; try again."))
        try:
            retrying(self.index.scheduler, partial(note_drift, self.index))
        except OBJECT_ERRORS as error:
            note_skipped(self.index, _DRIFT, error)
        except WheelIndexError as error:
            self.failures[_DRIFT] = error
        return self.conclude()

    def one_pass(self) -> None:
        """Record the due commits, then write what follows from them.

        Channels' targets are read while the commits' files are put, and so before the commits'
        states are written and the decisions are read. One request for each then serves them all.
        """
        scheduler, conflicts = self.index.scheduler, self.conflicts
        self.read_left_files()
        due, self.pending = self.pending, set()
        drafted = self.each(self.draft, sorted(due & self.commits.keys()))
        changed = {commit for commit in drafted if self.has_changed(commit)}
        due.update(*(self.drafts[commit].state.channels for commit in changed))
        due.update([_CATALOGUE] if changed else [])
        names = due - self.commits.keys() - {_LANDING, _CATALOGUE, self.scope.deferred}
        ready, channels = together(
            scheduler,
            lambda: self.each(lambda c: self.commits[c].put_files(self.drafts[c]), drafted),
            lambda: self.each(self.read_targets, sorted(names)),
        )
        current, decisions = together(
            scheduler,
            lambda: self.each(self.save, ready),
            lambda: self.decisions([*ready, *channels, *due & {_CATALOGUE}]),
        )
        # A channel must be read once more after a commit's marks and state are in place.
        self.pending.update(
            name
            for commit in current
            if self.recorded[commit].wrote
            for name in self.recorded[commit].after.value.channels - {self.scope.deferred}
        )
        synced: list[str] = []
        if decisions:
            # Shared pages first: they are what users wait for.
            steps = [*channels, *current, *due & {_CATALOGUE}]
            synced = self.each(lambda name: self.publish(name, current, decisions), steps)
        heads = {name: self.channels[name].head for name in ON_LANDING_PAGE if name in synced}
        if (heads or _LANDING in due) and self.conflicts > conflicts:
            self.pending.add(_LANDING)  # it would only be written twice
        elif heads or _LANDING in due:
            self.each(lambda _: self.publish_landing(heads), [_LANDING])

    def read_left_files(self) -> None:
        """Record the commits whose large files an earlier pass left, one after another.

        Other batches have the same commits. Each takes them in an order of its own, and so finds
        most of them read by the time it gets there.
        """
        left = [c for c in self.pending & self.drafts.keys() if not self.drafts[c].is_complete]
        if len(left) > 1 and self.scope.event_keys:
            # What was read and lost a race goes on record first, or others would read it again.
            self.each(self.record, sorted(set(left) - self.recorded.keys()))
            salt = min(self.scope.event_keys)
            for commit in sorted(left, key=lambda c: md5(f"{salt}{c}".encode()).digest()):
                self.each(self.record, [commit])

    def record(self, commit: str) -> None:
        check_time(self.index.scheduler)
        count = partial(self.index.observer.count, Metric.CONFLICTS)
        retrying(self.index.scheduler, self.commits[commit].record, count)

    def each(self, step: Callable[[str], bool | None], names: Iterable[str]) -> list[str]:
        """Attempt the step for each name that has not failed. Returns those that ran to the end."""
        todo = [name for name in names if name not in self.failures]
        ended = self.index.scheduler.each(
            lambda name: self.attempt(name, partial(step, name)), todo
        )
        return [name for name, has_ended in zip(todo, ended, strict=True) if has_ended]

    def attempt(self, name: str, step: Callable[[], bool | None]) -> bool:
        """Run a step, and schedule it again if it wrote. Returns whether it ran to its end."""
        try:
            if step():
                self.pending.add(name)
        except ConflictError:
            self.conflicts += 1
            self.index.observer.count(Metric.CONFLICTS)
            self.pending.add(name)
            return False
        except Exception as error:  # one commit's fault must not fail the others
            self.failures[name] = error
            return False
        return True

    def draft(self, commit: str) -> None:
        check_time(self.index.scheduler)  # but what has been read is saved, however late it is
        self.drafts[commit] = self.commits[commit].draft()

    def has_changed(self, commit: str) -> bool:
        """Whether its draft is news to its channels."""
        draft, previous = self.drafts[commit], self.recorded.get(commit)
        is_same = previous and previous.after == draft.before and draft.state == draft.before.value
        return bool(draft.puts) or not is_same

    def save(self, commit: str) -> bool:
        sync = self.commits[commit]
        recorded = self.recorded[commit] = sync.save(self.drafts[commit])
        report_held(self.index, recorded.after.value.facts, sync.fresh - self.reported)
        self.reported.update(sync.fresh)
        return recorded.wrote or not recorded.is_complete

    def decisions(self, readers: list[str]) -> Decisions | None:
        """None if no step needs them, or if they cannot be read, which fails those steps."""
        try:
            return self.index.decisions_to_publish() if readers else None
        except ConflictError:
            self.pending.update(readers)
        except Exception as error:
            self.failures.update(dict.fromkeys([*readers, _LANDING], error))
        return None

    def read_targets(self, name: str) -> None:
        check_time(self.index.scheduler)
        states = {commit: draft.state for commit, draft in self.drafts.items()}
        projects = (p for c in self.among(states, name) for p in self.projects_of(c, states[c]))
        self.sync_of(name).read_targets(projects, every_part=name in self.scope.channels)

    def projects_of(self, commit: str, state: CommitState) -> Iterable[str]:
        """Those whose parts are our concern. Each file that is only added has its own event."""
        if not self.scope.event_keys or state.has_lost_files or self.index.config.nightly.projects:
            return state.projects
        keys = (*self.scope.event_keys, *self.commits[commit].fresh)
        return state.projects & {name.project for name in names_among(keys)} or state.projects

    def publish(self, name: str, current: Collection[str], decisions: Decisions) -> bool:
        """Write the pages of a commit, the catalogue or a channel. `current` were just recorded."""
        check_time(self.index.scheduler)
        recorded = self.recorded
        if name in self.commits:
            return bool(self.commits[name].publish(recorded[name], decisions))
        if name == _CATALOGUE:
            states = {commit: recorded[commit].after.value for commit in current}
            states |= read_commit_states(self.index, recorded.keys() - current)
            return self.catalogue.sync(states, decisions)
        sync = self.channels[name]
        offered = self.scope.offered if name in self.scope.channels else ()
        wrote = sync.sync([*self.changed_commits(name), *offered], recorded, current, decisions)
        for twin, parts in sync.twins().items():
            if wrote or not self.sync_of(twin).parts.issuperset(parts):
                self.sync_of(twin).parts.update(parts)
                self.pending.add(twin)
        return wrote

    def sync_of(self, name: str) -> ChannelSync:
        strays = self.scope.channels.get(name, ())
        saw_all = self.scope.ends_reindex and name in self.scope.channels
        sync = ChannelSync(self.index, name, strays, saw_all_commits=saw_all)
        return self.channels.setdefault(name, sync)

    def publish_landing(self, heads: Mapping[str, Versioned[ChannelState]]) -> bool:
        check_time(self.index.scheduler)
        try:
            wrote, unusable = self.landing.sync(heads)
        except OBJECT_ERRORS as error:  # no installer reads it, so no upload need wait for it
            note_skipped(self.index, _LANDING, error)
            return False
        self.pending.update(unusable)
        return wrote

    def changed_commits(self, channel: str) -> list[str]:
        return self.among({c: each.after.value for c, each in self.recorded.items()}, channel)

    def among(self, states: Mapping[str, CommitState], channel: str) -> list[str]:
        """The commits that have touched this channel, or one that shares its state."""
        shared = self.index.channel(channel).state_name
        return [
            commit
            for commit, state in states.items()
            if any(self.index.channel(name).state_name == shared for name in state.channels)
        ]

    def affected_by(self, step: str) -> Iterable[str]:
        if step in (_LANDING, _CATALOGUE, _DRIFT):
            return self.commits
        return () if step in self.commits else self.changed_commits(step)

    def conclude(self) -> Reconciled:
        index, failures = self.index, dict(self.failures)
        for step, error in self.failures.items():
            for commit in self.affected_by(step):
                failures.setdefault(commit, error)
        verdicts = [classify(r.after.value.facts, index.config) for r in self.recorded.values()]
        placed = [file for each in verdicts for file in each.placed]
        fresh = [
            file
            for file in placed
            if file.commit not in failures and file.facts.key in self.commits[file.commit].fresh
        ]
        if fresh:
            is_live = bool(self.scope.event_keys)
            facts = {commit: each.after.value.facts for commit, each in self.recorded.items()}
            report_listed(index, fresh, facts, self.channels.values(), is_live=is_live)
        held = [each for verdict in verdicts for each in verdict.held]
        bytes_read = sum(sync.reader.bytes_read for sync in self.commits.values())
        withheld = sorted(key for sync in self.channels.values() for key in sync.withheld_pages)
        denied = sorted(key for sync in self.channels.values() for key in sync.denied_pages)
        skipped = {
            step: error
            for step, error in self.failures.items()
            if isinstance(error, OBJECT_ERRORS) and step not in ON_LANDING_PAGE
        }
        deferred = self.changed_commits(self.scope.deferred) if self.scope.deferred else []
        return Reconciled(failures, placed, held, bytes_read, withheld, denied, skipped, deferred)
