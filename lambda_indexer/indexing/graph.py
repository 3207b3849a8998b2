"""The targets of one reconcile, and which of them become due when another has run.

a commit's record ─┬─> the commit's pages
                   ├─> each channel that it has entered ──> the landing page, or that of branches
                   └─> the catalogue

A release channel that has had to seal a file leads back to the record of that file's commit.
"""

from collections.abc import Collection, Iterable, Iterator

from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.indexing.sealing import Sealer
from lambda_indexer.indexing.targets import Target
from lambda_indexer.indexing.targets.branches import BranchesPage
from lambda_indexer.indexing.targets.catalogue.target import Catalogue
from lambda_indexer.indexing.targets.channel.siblings import branches_pinning
from lambda_indexer.indexing.targets.channel.target import ChannelTarget
from lambda_indexer.indexing.targets.commit.pages import CommitPages
from lambda_indexer.indexing.targets.commit.record import CommitRecord, Record
from lambda_indexer.indexing.targets.landing import LandingPage
from lambda_indexer.pages.plan import Page
from lambda_indexer.rules.branches.channel import BranchChannel
from lambda_indexer.rules.channels.release.channel import VersionChannel
from lambda_indexer.rules.channels.rolling.channel import ALL_PROJECTS
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE
from lambda_indexer.rules.keys import folder_of
from lambda_indexer.rules.layout import NIGHTLY
from lambda_indexer.rules.model.facts import names_among
from lambda_indexer.storage.state.files import CommitState


class Graph:
    def __init__(self, index: Index, scope: Scope) -> None:
        self._index, self._scope = index, scope
        self._expired = Scope.of_events(scope.expired_keys).commits
        self._sealer = Sealer()
        self.records: dict[str, CommitRecord] = {}
        self._pages: dict[str, CommitPages] = {}
        self.channels: dict[str, ChannelTarget] = {}
        self._followed: set[str] = set()  # the versions for which `_pinning` has run
        self._catalogue = Catalogue(index, scope.catalogue, trusts_marks=scope.trusts_catalogue)
        self._landing = LandingPage(index)
        self._is_upkeep = scope.channels.keys() >= {*ON_LANDING_PAGE}  # of the whole index
        self._branches = BranchesPage(index, checks_all=self._is_upkeep)

    def first(self) -> set[Target]:
        """The targets that the scope names."""
        channels = map(self.channel, self._scope.channels)
        catalogue = [self._catalogue] if self._scope.catalogue else []
        branches = [self._branches] if self._is_upkeep else []
        records = map(self._record, self._scope.commits)
        return {*records, *channels, *catalogue, *branches, self._landing}

    def after_planning(self, target: Target, *, has_changes: bool) -> Iterator[Target]:
        """The targets made from a commit's record, which become due in the same pass."""
        if isinstance(target, CommitRecord) and target.planned:
            yield self._pages[target.name]
            if has_changes or not target.saved or target.saved.state != target.planned.state:
                yield from self._readers_of(target, target.planned.state)

    def after_applying(self, target: Target, *, wrote: bool) -> Iterator[Target]:
        """The targets that become due after this one, itself included if it wrote."""
        if wrote:
            yield self.to_repeat(target)
        if isinstance(target, CommitRecord) and target.saved:
            if wrote:  # a channel must be read once more with the commit's marks in place
                yield from self._readers_of(target, target.saved.state)
            if not target.saved.is_complete:
                yield target
        elif isinstance(target, ChannelTarget) and target.sealed:
            for record in map(self._record, sorted(target.sealed)):
                record.expects_seals = True
                yield record
            yield target
        elif isinstance(target, ChannelTarget):
            yield from self._pinning(target, wrote=wrote)
            yield from self._twins_of(target, wrote=wrote)
            if target.name in ON_LANDING_PAGE:
                yield self._landing
            elif isinstance(target.channel, BranchChannel) and target.pages:
                self._branches.seen[target.name] = target.pages.has_any
                yield self._branches
        elif isinstance(target, LandingPage):
            yield from map(self.channel, target.unusable)

    def to_repeat(self, target: Target) -> Target:
        """The target to run to redo this one. A commit's pages need its record to list anew."""
        return self.records[target.name] if isinstance(target, CommitPages) else target

    @property
    def saved(self) -> dict[str, Record]:
        """The record of each commit whose plan has been applied, by commit."""
        return {commit: each.saved for commit, each in self.records.items() if each.saved}

    def pages_of(self, name: str) -> list[Page]:
        """The pages of a commit or a channel, as they were last written."""
        if name in self._pages:
            return self._pages[name].pages
        if not ((target := self.channels.get(name)) and target.listed and target.pages):
            return []
        withheld = set(map(folder_of, target.pages.withheld))
        return [page for page in target.listed.pages if page.folder not in withheld]

    def commits_behind(self, name: str) -> Collection[str]:
        """The commits that count as failed if the target of this name fails."""
        if name in self._scope.commits:
            return [name]
        if name not in self.channels:
            return self._scope.commits.keys()
        is_touched = self.channels[name].is_touched_by
        return [commit for commit, record in self.saved.items() if is_touched(record.state)]

    def channel(self, name: str) -> ChannelTarget:
        if name not in self.channels:
            scope, is_named = self._scope, name in self._scope.channels
            target = ChannelTarget(
                self._index,
                name,
                self._sealer,
                every_part=is_named,
                stray_copy_keys=scope.channels.get(name, ()),
                offered=scope.offered if is_named else {},
                ends_reindex=scope.ends_reindex and is_named,
            )
            self.channels.setdefault(name, target)  # another thread may have been first
        return self.channels[name]

    def _record(self, commit: str) -> CommitRecord:
        scope = self._scope
        if commit not in self.records:
            record = CommitRecord(
                self._index,
                commit,
                scope.commits.get(commit, ()),
                event_keys=scope.event_keys,
                has_expired=commit in self._expired,
                reread=scope.reread and commit in scope.commits,
            )
            self._pages.setdefault(commit, CommitPages(self._index, commit))
            self.records.setdefault(commit, record)  # another thread may have been first
        return self.records[commit]

    def _readers_of(self, record: CommitRecord, state: CommitState) -> Iterator[Target]:
        """The catalogue and the commit's channels, each told which of its parts to read."""
        yield self._catalogue
        for target in map(self.channel, sorted(state.channels - {self._scope.deferred})):
            target.parts.update(map(target.channel.part_of, self._projects_of(record, state)))
            if isinstance(target.channel, BranchChannel):  # a held push may be of no project
                target.parts.add(ALL_PROJECTS)
            yield target

    def _projects_of(self, record: CommitRecord, state: CommitState) -> Iterable[str]:
        """The projects whose parts to read. A merely added file can wait for its own event."""
        event_keys = self._scope.event_keys
        if not event_keys or state.has_lost_files or self._index.config.nightly.projects:
            return state.projects
        named = {name.project for name in names_among([*event_keys, *record.fresh])}
        return state.projects & named or state.projects

    def _twins_of(self, target: ChannelTarget, *, wrote: bool) -> Iterator[Target]:
        for name, parts in target.twins().items():
            twin = self.channel(name)
            if name != self._scope.deferred and (wrote or not twin.parts >= parts):
                twin.parts.update(parts)
                yield twin

    def _pinning(self, target: ChannelTarget, *, wrote: bool) -> Iterator[Target]:
        """The rolling channels that may list a version's files as a sibling's release."""
        if not (self._index.config.has_siblings and isinstance(target.channel, VersionChannel)):
            return
        if target.name in self._followed and not wrote:
            return
        self._followed.add(target.name)
        names = {NIGHTLY}
        # Branches are many, and a commit that only builds the version again changes none of them.
        states = [record.state for record in self.saved.values()]
        may_have_changed = not states or any(s.seals or s.has_lost_files for s in states)
        has_new_pages = bool(target.pages and target.pages.changes)
        if has_new_pages or (may_have_changed and not self._scope.is_routine):
            names |= branches_pinning(self._index, target.channel)
        for channel in map(self.channel, sorted(names)):
            channel.parts.add(ALL_PROJECTS)
            yield channel
