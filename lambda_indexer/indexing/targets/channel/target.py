"""Updates a pooled channel: first its parts (state files), then its pages and copies."""

from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from lambda_indexer.indexing.changes import Change, Changes, Save
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.sealing import Seal, Sealer
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets import Stage, Target
from lambda_indexer.indexing.targets.channel.copies import ChannelCopies
from lambda_indexer.indexing.targets.channel.coverage import Coverage
from lambda_indexer.indexing.targets.channel.pages import ChannelPages, PagesPlan
from lambda_indexer.indexing.targets.channel.parts import PartUpdate
from lambda_indexer.indexing.targets.channel.planning import ChannelPlan, plan_parts
from lambda_indexer.indexing.targets.channel.siblings import pinned_siblings
from lambda_indexer.indexing.targets.channel.stale import stale_alerts
from lambda_indexer.indexing.targets.channel.stored import read_channel
from lambda_indexer.indexing.variants_files import variants_files_for_channel
from lambda_indexer.rules.channels.release.channel import VersionChannel
from lambda_indexer.rules.keys import FEEDS
from lambda_indexer.rules.model.facts import Commits, names_among
from lambda_indexer.storage.scheduling import together
from lambda_indexer.storage.state.files import (
    ChannelState,
    CommitState,
    Part,
    channel_file,
    part_file,
)


class ChannelTarget(Target):
    stage = Stage.PAGES

    def __init__(
        self,
        index: Index,
        name: str,
        sealer: Sealer,
        *,
        every_part: bool = False,
        stray_copy_keys: Iterable[str] = (),
        offered: Mapping[str, Collection[str]] | None = None,
        ends_reindex: bool = False,
    ) -> None:
        """`offered` are commits to consider beyond the reconcile's own, with their projects."""
        self._index, self.name, self.channel = index, name, index.channel(name)
        self._every_part, self._ends_reindex = every_part, ends_reindex
        self._offered = offered or {}
        self._sealer = sealer
        self._pages = ChannelPages(index, self.channel)
        self._copies = ChannelCopies(index, self.channel, stray_copy_keys)
        self._damage: set[str] = set()  # as last reported
        self._settled: object = None  # the last planned parts, and what they were made from
        self._planned_state: ChannelState | None = None
        # The parts to update, which may be new. If empty, all that are stored are read.
        self.parts = {self.channel.part_of(p) for each in self._offered.values() for p in each}
        self.first_seen: Commits | None = None
        self.sealed: set[str] = set()  # the commits whose records must take in new seals first
        self.listed: ChannelPlan | None = None  # as last planned
        self.pages: PagesPlan | None = None

    def read(self) -> None:
        index = self._index
        every_part = self._every_part or not self.parts or bool(self._pages.aliases)
        self.stored, _ = together(
            index.scheduler,
            lambda: read_channel(index, self.name, self.parts, every_part=every_part),
            self._pages.read,
        )
        if self.stored.has_every_part:
            self._pages.read_former_aliases(self.stored)
        for damage in sorted(set(self.stored.damage) - self._damage):
            index.report_damage(damage)
        self._damage = set(self.stored.damage)
        self.first_seen = self.stored.commits if self.first_seen is None else self.first_seen

    def plan(self, sources: Sources) -> Changes:
        self._planned_state, self.sealed = None, set()
        parts = self.next_parts(sources)
        if searching := {name: part for name, part in parts.items() if part.is_search_due}:
            # The search itself waits for the next pass: see `parts.py`.
            return Changes(self._saves(searching))
        if unsealed := self._sealer.due(self.channel, parts, sources):
            self.sealed = {file.commit for file in unsealed}
            return Changes(Seal(file.facts, self._sealer) for file in unsealed)
        return self.plan_listing(parts, sources)

    def applied(self, sources: Sources) -> None:
        if self._planned_state is not None:
            sources.channels[self.name] = self._planned_state

    @property
    def coverage(self) -> Coverage:
        return Coverage(self.stored, is_whole=self._ends_reindex)

    def next_parts(self, sources: Sources) -> dict[str, Part]:
        """The parts that were read, updated with the reconcile's commits."""
        stored, former = self.stored, self.stored.state.value.former
        commits = {*self._offered, *(former.commits if former else ())}
        commits.update(c for c, state in sources.in_scope.items() if self.is_touched_by(state))
        commits.update(stored.commits.keys() & sources.in_scope.keys())
        states = sources.states_of(commits)

        parts = {name: part.value for name, part in stored.parts.items()}
        if self._settled != (parts, states, sources.decisions):  # as it is in most closing passes
            with_pages = self._pages.parts_with_pages()
            for name in parts:
                update = PartUpdate(self._index, self.channel, name, sources)
                awaits = self.coverage.part_awaits_reindex(name, with_pages)
                part = update.next_part(self.coverage, states)
                older = self._older_than_seals(part, sources)
                parts[name] = replace(part, awaiting_reindex=awaits, older_than_seals=older)
        is_searching = any(part.is_search_due for part in parts.values())
        self._settled = None if is_searching else (dict(parts), states, sources.decisions)
        return parts

    def plan_listing(self, parts: Mapping[str, Part], sources: Sources) -> Changes:
        """The changes that save these parts, then put the pages and copies made from them."""
        stored, before = self.stored, self.stored.state.value
        listable = self._sealer.listable(self.channel, parts)
        siblings = pinned_siblings(self._index, self.channel, parts, sources.decisions)
        stale = stale_alerts(self._index, self.channel, parts, sources)
        listed = self.listed = plan_parts(
            self.channel, listable, sources.decisions, siblings, stale
        )
        state = replace(
            before,
            summaries=before.summaries | listed.summaries,
            awaiting_reindex=self.coverage.awaits_reindex(self._pages.listing, parts.values()),
            lacks_marks=self.coverage.lacks_marks,
            former=None,
        )
        pages = self.pages = self._pages.plan(stored, state, listed)
        copies, state = self._copies.plan(stored, pages.state, listed.copies)
        self._planned_state = state
        if pages.withheld:
            self._index.observer.warn(
                f"Some pages of {self.name} are left as they are until a reindex of the "
                "whole bucket has ended, since they may list builds that are not indexed yet."
            )

        # The state was read alongside the pages, not after: re-check it before writing them.
        is_writing = bool(pages.changes) or any(copies)
        save_parts = self._saves(parts, confirms=is_writing or state != before)
        save = Save(channel_file(self.name), stored.state, state)
        save_state: list[Change] = [save] if save.differs or is_writing else []
        needed = variants_files_for_channel(self._index, listed.pages, before, sources)
        first = [*needed, *pages.marks, *pages.changes.safeguards(), *save_parts]
        first_pages, *later_pages = pages.changes.waves()
        if self._may_save_with_pages(state, pages, listed):
            return Changes(first, [*save_state, *first_pages], *later_pages, *copies)
        return Changes(first, save_state, first_pages, *later_pages, *copies)

    def is_touched_by(self, commit: CommitState) -> bool:
        """Whether the commit has ever entered this channel, or one that has the same parts."""
        own = self.channel.state_name
        return any(self._index.channel(name).state_name == own for name in commit.channels)

    def twins(self) -> dict[str, set[str]]:
        """The other channels to update after this one, each with the parts to read.

        They are its version's other spellings, and channels that may want a copy it deleted.
        """
        known = (self.first_seen or {}, self.listed.commits if self.listed else {})
        twins: dict[str, set[str]] = {}
        if isinstance(self.channel, VersionChannel):
            names = {name for commits in known for name in self.channel.twins(commits)}
            twins = {name: set(self.stored.parts) for name in names}
        for key, name in self._copies.other_makers():
            parts = (self._index.channel(name).part_of(n.project) for n in names_among([key]))
            twins.setdefault(name, set()).update(parts)
        return {name: parts for name, parts in twins.items() if name != self.name}

    def _older_than_seals(self, part: Part, sources: Sources) -> frozenset[str]:
        """The part's commits that may stay unsealed, or one upload would seal years of releases."""
        former = self.stored.state.value.former
        older = part.older_than_seals.union(former.commits if former else ())
        waiting = older.difference(sources.in_scope, self._offered).intersection(part.commits)
        return waiting if self.channel.lists_seals else frozenset()

    def _saves(self, parts: Mapping[str, Part], *, confirms: bool = False) -> list[Change]:
        saves = (
            Save(part_file(self.channel.state_name, name), self.stored.parts[name], part)
            for name, part in parts.items()
        )
        return [save for save in saves if save.differs or confirms]

    def _may_save_with_pages(
        self, state: ChannelState, pages: PagesPlan, listed: ChannelPlan
    ) -> bool:
        """Whether state and pages may be written at once: no folder's page changes."""
        before = self.stored.state
        is_plain = replace(state, summaries=before.value.summaries) == before.value
        only_projects = pages.changes.puts.keys() - FEEDS <= listed.documents.keys()
        return before.is_intact and is_plain and only_projects and not pages.changes.deletes
