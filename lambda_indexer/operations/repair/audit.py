"""`verify`, and the dry run of a reindex: a walk that plans every target and applies nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

from lambda_indexer.indexing.index import Index, each_usable
from lambda_indexer.indexing.targets.branches import BranchesPage
from lambda_indexer.indexing.targets.catalogue.marks import catalogue_folders
from lambda_indexer.indexing.targets.channel.planning import ChannelPlan
from lambda_indexer.indexing.targets.channel.stored import branch_channels, permanent_channels
from lambda_indexer.indexing.targets.landing import LandingPage
from lambda_indexer.operations.lookup import find_commit
from lambda_indexer.operations.payload import Reindex, Verify
from lambda_indexer.operations.repair.inspector import Inspector
from lambda_indexer.operations.replies import DryRun, Verification
from lambda_indexer.operations.services import Services
from lambda_indexer.operations.status import nightly_rows
from lambda_indexer.operations.walk import SLICE_FOLDERS, Walk, commits_among
from lambda_indexer.rules.channels.routing import ON_LANDING_PAGE, channel_of_folder
from lambda_indexer.rules.layout import BUILDS, NIGHTLY
from lambda_indexer.storage.state.files import CommitState


def verify(services: Services, ask: Verify) -> Verification:
    audit = _Audit(services.index, hashes=ask.hashes)
    cursor, found = audit.run(ask), audit.findings.of(Verification)
    is_ok = not any(finding.count for finding in found.values())
    return Verification(is_ok, audit.findings.totals["commits"], cursor=cursor, **found)


def dry_run(services: Services, ask: Reindex) -> DryRun:
    audit = _Audit(services.index, counts_reread=ask.reread)
    cursor, totals, plan = audit.run(ask), audit.findings.totals, audit.nightly
    rows = (
        nightly_rows(services.index, plan.commits, plan.decisions, plan.summaries.values())
        if plan
        else []
    )
    read = {
        name: totals[name]
        for name in ("commits", "wheels_to_read", "bytes_to_read", "bytes_to_seal")
    }
    fields: dict[str, Any] = {**read, **audit.findings.of(DryRun)}
    return DryRun(dry_run=True, nightly=rows, cursor=cursor, **fields)


class _Audit:
    def __init__(self, index: Index, *, hashes: bool = False, counts_reread: bool = False) -> None:
        self._index, self._decisions, self._hashes = index, index.decisions(), hashes
        self._inspector = Inspector(
            index, self._decisions, hashes=hashes, counts_reread=counts_reread
        )
        self._states: dict[str, CommitState] = {}  # of commits that the walk must remember
        self._off_record: set[str] = set()  # commits whose state or marks are not as they should be
        self._channels: set[str] = set()
        self._skipped: set[str] = set()  # commits that stay as their channels know them
        self.findings = self._inspector.findings
        self.nightly: ChannelPlan | None = None

    def run(self, ask: Verify | Reindex) -> str | None:
        """Audit a commit, or the bucket. Returns the cursor, if it was cut short."""
        if not ask.commit:
            return self._walk(Walk(self._index, ask.cursor), ask.seconds)
        self._commits(find_commit(self._index, ask.commit).scope, self._inspector)
        channels = {name for state in self._states.values() for name in state.channels}
        self._each(lambda name: self._channel(name, None), channels)
        self._each(partial(self._catalogue, (), self._states), [BUILDS])
        return None

    def _walk(self, walk: Walk, seconds: float | None) -> str | None:
        # Channels come last, so the cursor carries the commits and channels they could not find.
        index, on_record = self._index, permanent_channels(self._index)
        self._channels = {folder for folder in walk.carried if channel_of_folder(folder)}
        # What is wrong with those commits was reported by the call that first met them.
        self._commits(commits_among(walk.carried), Inspector(index, self._decisions))
        self._forget_commits()
        # Hashing one commit can take a minute.
        for folders in walk.slices(seconds, 1 if self._hashes else SLICE_FOLDERS):
            self._commits(commits_among(folders), self._inspector)
            self._forget_commits()
            self._channels.update(each for each in folders if channel_of_folder(each) == each)
        on_record |= branch_channels(index)
        if not walk.is_cut_short:
            self._after_the_commits(walk, self._channels | on_record)
        spellings = (state.folder_spellings for state in self._states.values())
        return walk.cursor(
            (self._channels - on_record).union(self._states, self._skipped, *spellings)
        )

    def _after_the_commits(self, walk: Walk, channels: set[str]) -> None:
        """Audit the channels and the catalogue, and last the landing page and its sources."""

        def whole(name: str) -> None:
            self._channel(name, self._skipped)

        names = channels.union(*catalogue_folders(self._index)) - {*ON_LANDING_PAGE}
        for some in walk.then(names):
            self._each(whole, channels.intersection(some))
            if folders := set(some) - channels:
                self._each(partial(self._catalogue, folders, {}), [BUILDS])
        if not walk.is_cut_short:
            self._each(whole, ON_LANDING_PAGE)
            self._each(lambda _: self._inspector.landing_page(), [LandingPage.name])
            self._each(lambda _: self._inspector.branches_page(), [BranchesPage.name])

    def _commits(self, commits: Mapping[str, Collection[str]], inspector: Inspector) -> None:
        def audit(commit: str) -> None:
            known = self._states.get(commit, CommitState()).folder_spellings
            self._states[commit], is_on_record = inspector.commit(
                commit, {*commits[commit], *known}
            )
            if not is_on_record:
                self._off_record.add(commit)

        self._skipped.update(self._each(audit, commits, inspector))

    def _forget_commits(self) -> None:
        """Keep only the commits that nightly needs, or that no mark would lead a channel to."""
        nightly, states = self._index.channel(NIGHTLY), self._states.items()
        admitted = {commit: nightly.admit(state.facts) for commit, state in states}
        needed = nightly.recall.remember(admitted, self._decisions)
        unmarked = {c for c, s in states if c in self._off_record and s.channels - {NIGHTLY}}
        self._channels.update(*(state.channels for _, state in states))
        self._states = {c: state for c, state in states if c in needed or c in unmarked}

    def _channel(self, name: str, skipped: Collection[str] | None) -> None:
        plan = self._inspector.channel(name, self._states, skipped)
        if name == NIGHTLY:
            self.nightly = plan

    def _catalogue(
        self, folders: Collection[str], states: Mapping[str, CommitState], _: str
    ) -> None:
        self._inspector.catalogue(folders, states)

    def _each(
        self, work: Callable[[str], None], names: Iterable[str], inspector: Inspector | None = None
    ) -> Iterable[str]:
        """Do the work for each name, and return those that met a bad object."""
        errors = each_usable(self._index, work, sorted(names))[1]
        findings = (inspector or self._inspector).findings
        findings.add("unreadable", (f"{name}: {error}" for name, error in errors.items()))
        return errors.keys()
