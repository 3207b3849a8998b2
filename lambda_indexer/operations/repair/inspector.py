"""Plans targets without applying their changes, and notes what those would mean."""

from collections.abc import Collection, Mapping
from functools import partial

from msgspec.structs import replace

from lambda_indexer.indexing.changes import Changes, KeepIfForeign, PutOnce
from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.marks import missing_marks
from lambda_indexer.indexing.sealing import Seal, Sealer, with_changed
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets.branches import BranchesPage
from lambda_indexer.indexing.targets.catalogue.target import Catalogue
from lambda_indexer.indexing.targets.channel.parts import PartUpdate
from lambda_indexer.indexing.targets.channel.planning import ChannelPlan
from lambda_indexer.indexing.targets.channel.stored import read_channel
from lambda_indexer.indexing.targets.channel.target import ChannelTarget
from lambda_indexer.indexing.targets.commit.alone import preview, read_commit
from lambda_indexer.indexing.targets.commit.pages import CommitPages
from lambda_indexer.indexing.targets.commit.record import CommitRecord, Record
from lambda_indexer.indexing.targets.landing import LandingPage
from lambda_indexer.operations.repair.findings import Findings, note_changes
from lambda_indexer.rules.catalogue import entry_of, mark_of
from lambda_indexer.rules.channels.release.channel import own_releases
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE
from lambda_indexer.rules.layout import BUILDS, NIGHTLY, SEALED, STABLE
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.storage.inspection import DENIED
from lambda_indexer.storage.scheduling import retrying
from lambda_indexer.storage.state.files import (
    CATALOGUE_MARKS,
    MARKS,
    ChannelState,
    CommitState,
    Part,
)

_States = Mapping[str, CommitState]


class Inspector:
    def __init__(
        self,
        index: Index,
        decisions: Decisions,
        *,
        hashes: bool = False,
        counts_reread: bool = False,
    ) -> None:
        self.findings = Findings()
        self._index = replace(index, is_repair=True, observer=self.findings)
        self._decisions, self._hashes, self._counts_reread = decisions, hashes, counts_reread
        self._channel_states: dict[str, ChannelState] = {}  # as planned, for the landing page

    def commit(self, commit: str, spellings: Collection[str]) -> tuple[CommitState, bool]:
        """The state that the commit must have, and whether that and its marks are on record."""
        index, findings = self._index, self.findings
        target = CommitRecord(index, commit, spellings, reread=self._hashes, is_preview=True)
        record, changes = retrying(index.scheduler, partial(preview, target, index))
        sources, pages = self._sources({commit: record.state}), CommitPages(index, commit)
        sources.listings = {commit: record.listing}
        verdicts = classify(record.state.facts, index.config)
        placed = {file.facts.key: file for file in verdicts.placed}
        note_changes(index, Changes(changes, pages.plan(sources)), placed, findings)

        put = {change.key for change in changes if isinstance(change, PutOnce)}
        lost = put & {MARKS + mark for mark in record.before.value.marks}
        findings.add("damaged_state", (f"{key} is missing" for key in lost))
        entry = entry_of(commit, record.state.facts, index.config, self._decisions)
        if entry and missing_marks(index, [CATALOGUE_MARKS + mark_of(entry)]):
            findings.add("stale_pages", [f"{BUILDS}/ does not show {commit} as it is"])
        findings.add("left_alone", pages.foreign)
        findings.add("held", (f"{held.facts.key}: {held.reason}" for held in verdicts.held))
        spoilt = (change.key for change in changes if isinstance(change, KeepIfForeign))
        findings.add("wrong_hashes", (key for key in spoilt if key.startswith(SEALED)))
        unlisted = (seal for seal in record.state.seals if seal.problem)
        findings.add("unreadable", (f"the seal of {s.key}: {s.problem}" for s in unlisted))
        self._note_files(record)
        return record.state, not (lost or record.before.differs_from(record.state))

    def channel(self, name: str, states: _States, skipped: Collection[str] | None) -> ChannelPlan:
        """Plan a channel with these commits taken in, and return what it would list.

        After a walk of the whole bucket, `skipped` has the commits that could not be read. The
        channel is then made anew: of what it has on record, it keeps only those.
        """
        index, findings = self._index, self.findings
        target = ChannelTarget(
            index, name, Sealer(), every_part=True, ends_reindex=skipped is not None
        )
        own = {
            c: s for c, s in states.items() if name in s.channels or target.channel.admit(s.facts)
        }
        sources = self._sources(own)

        def plan() -> Changes:
            target.read()
            if skipped is None:
                parts = self._next_parts(target, sources)
            else:
                parts = self._parts_anew(target, sources, skipped)
            unsealed = [file.facts for file in Sealer().due(target.channel, parts, sources)]
            listing = target.plan_listing(with_changed(parts, unsealed, is_sealed=True), sources)
            # Stable's files are a version's too, and are counted there.
            return Changes(map(Seal, [] if name == STABLE else unsealed), listing)

        if skipped is not None and name != NIGHTLY:
            skipped = {*skipped, *self._take_in_record(target, sources, skipped)}
        projects = (project for state in sources.in_scope.values() for project in state.projects)
        target.parts.update(map(target.channel.part_of, projects))
        changes = retrying(index.scheduler, plan)
        assert target.listed
        assert target.pages
        if name in ON_LANDING_PAGE:
            self._channel_states[name] = ChannelState(target.listed.summaries)

        commits = target.listed.commits
        files = (f for facts in commits.values() for f in classify(facts, index.config).placed)
        lost = note_changes(index, changes, {file.facts.key: file for file in files}, findings)
        releases = own_releases(target.channel, commits, self._decisions)
        if lost and name not in ON_LANDING_PAGE:
            why = "; ".join(each for release in releases for each in release.waiting)
            why = why or "see the status of their commit"
            findings.add("unlisted_releases", [f"{name} would lose {lost} of its files: {why}"])
        findings.add("left_alone", target.pages.changes.foreign)
        findings.add("stale_pages", target.pages.withheld)
        clashes = (
            f"{each.project} {name}: {each.commit} would own it, not {', '.join(each.clashing[:5])}"
            for each in releases
            if each.is_clash
        )
        findings.add("clashes", clashes)
        return target.listed

    def catalogue(self, folders: Collection[str], states: _States) -> None:
        target = Catalogue(self._index, folders)
        target.read()
        note_changes(self._index, target.plan(self._sources(states)), {}, self.findings)

    def landing_page(self) -> None:
        """Plan the landing page from the planned channels, if all that it shows were planned."""
        sources = self._sources({})
        sources.channels = self._channel_states
        if sources.channels.keys() >= set(ON_LANDING_PAGE):
            note_changes(self._index, LandingPage(self._index).plan(sources), {}, self.findings)

    def branches_page(self) -> None:
        changes = BranchesPage(self._index, checks_all=True).plan(self._sources({}))
        note_changes(self._index, changes, {}, self.findings)

    def _sources(self, states: _States) -> Sources:
        index = self._index

        def rebuilt(commit: str) -> CommitState:
            return preview(CommitRecord(index, commit, is_preview=True), index)[0].state

        return Sources(
            index, rebuilt, lambda *_: None, dict(states), known_decisions=self._decisions
        )

    def _next_parts(self, target: ChannelTarget, sources: Sources) -> dict[str, Part]:
        """The channel's next parts, with any due search run now instead of in a later pass."""
        parts = target.next_parts(sources)
        for name in [name for name, part in parts.items() if part.is_search_due]:
            update = PartUpdate(self._index, target.channel, name, sources)
            parts[name] = update.refilled(parts[name], target.coverage)
        return parts

    def _parts_anew(
        self, target: ChannelTarget, sources: Sources, skipped: Collection[str]
    ) -> dict[str, Part]:
        parts = {}
        for name in target.stored.parts:
            update = PartUpdate(self._index, target.channel, name, sources)
            kept = {c: facts for c, facts in target.stored.known_to(name).items() if c in skipped}
            parts[name] = Part(update.remember(kept | update.admit(sources.in_scope)))
        return parts

    def _take_in_record(
        self, target: ChannelTarget, sources: Sources, skipped: Collection[str]
    ) -> Collection[str]:
        """Add to the sources the commits that a channel of one part remembers or has marks of.

        Returns those of them that cannot be read.
        """
        index, channel = self._index, target.channel
        searched = PartUpdate(index, channel, channel.part_of(""), sources).search({})
        known = {*read_channel(index, target.name).commits, *searched}
        unread = known.difference(sources.in_scope, skipped)
        found, errors = each_usable(index, partial(read_commit, index), unread)
        sources.in_scope |= {commit: record.state for commit, record in found.items()}
        return errors.keys()

    def _note_files(self, record: Record) -> None:
        findings = self.findings
        known = {file.key: file for file in record.before.value.files if not file.problem}
        pairs = [(f, known.get(f.key)) for f in record.state.files if not f.problem]
        unread = [f for f, old in pairs if self._counts_reread or not old or old.etag != f.etag]
        findings.add("unreadable", (f.key for f in record.state.files if f.problem == DENIED))
        findings.tally("commits", 1)
        findings.tally("wheels_to_read", len(unread))
        findings.tally("bytes_to_read", sum(file.size for file in unread))
        if self._hashes:
            findings.add(
                "wrong_hashes", (f.key for f, old in pairs if old and old.sha256 != f.sha256)
            )
