"""A rolling channel, such as nightly: the newest builds of each slot (see `slots.py`)."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from msgspec.structs import replace

from lambda_indexer.rules.auto.rolling import outranking
from lambda_indexer.rules.auto.together import without_waiting
from lambda_indexer.rules.channels.highlights import of_slots
from lambda_indexer.rules.channels.kind import Extras, PooledChannel, copies_of
from lambda_indexer.rules.channels.recall import Recall
from lambda_indexer.rules.channels.rolling.contest import Contest, contest
from lambda_indexer.rules.channels.rolling.recall import RollingRecall, only_files, shared_files
from lambda_indexer.rules.channels.rolling.slots import (
    Build,
    Rank,
    Slot,
    leader,
    listed_files,
    slots_of,
)
from lambda_indexer.rules.layout import NIGHTLY
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits, FileFacts, per_commit
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.placement.completeness import waiting_files
from lambda_indexer.rules.placement.followers import (
    ANY_VARIANT,
    of_newest_builds,
    with_followers,
)
from lambda_indexer.rules.placement.labels import is_snapshot
from lambda_indexer.rules.settings import Config

ALL_PROJECTS = "_all"


class RollingChannel(PooledChannel):
    summary = "The newest development builds."
    exclusion_scope: ClassVar[str | None] = NIGHTLY
    moves_on = True
    has_feed = True

    def contest(self, commits: Commits, decisions: Decisions) -> Contest:
        return contest(commits, self.config, decisions, self.exclusion_scope)

    def part_of(self, project: str) -> str:
        config = self.config
        # A shared or external project's page depends on every project's builds.
        if config.has_siblings:  # companions follow every main project
            return ALL_PROJECTS
        return config.project or (ALL_PROJECTS if config.shared or config.link_hosts else project)

    def admit(self, facts: CommitFacts, part: str | None = None) -> CommitFacts:
        return _admitted(facts, self, part)

    def select(self, commits: Commits, decisions: Decisions) -> list[Placed]:
        mains: list[Placed] = []
        ranks: dict[tuple[str, str | None], Rank] = {}
        slots = self.contest(commits, decisions).running
        unfit = outranking(slots, self.config)
        for slot, builds in slots.items():
            picked = listed_files(slot, builds, self.config.nightly, decisions)
            listed = {file for file in picked if (slot, file) not in unfit}
            for build in (build for build in builds if not listed.isdisjoint(build.files)):
                mains += filter(listed.__contains__, build.files)
                for place in ((build.commit, slot.variant or None), (build.commit, ANY_VARIANT)):
                    ranks[place] = max(build.rank, ranks.get(place, build.rank))
        shared = shared_files(self.contest(commits, decisions).entered, self.config)
        files = with_followers(mains, commits, self.config, shared)
        own, files = set(mains), without_waiting(files, self.config)
        followers = of_newest_builds([f for f in files if f not in own], own, ranks, decisions)
        leading = [file for builds in slots.values() if (b := leader(builds)) for file in b.files]
        return [*dict.fromkeys(mains), *(f for f in followers if not _hides_a_wheel(f, leading))]

    def leaders(self, commits: Commits, decisions: Decisions) -> dict[Slot, Build]:
        """The build that each slot serves."""
        slots = sorted(self.contest(commits, decisions).running.items())
        return {slot: build for slot, builds in slots if (build := leader(builds))}

    def explainer(
        self, commit: str, facts: CommitFacts, commits: Commits, decisions: Decisions
    ) -> Callable[[Placed], str]:
        listed, refusals = set(self.select(commits, decisions)), _refusals(facts, self)
        rivals = self.contest({**commits, commit: self.admit(facts)}, decisions)

        def explain(file: Placed) -> str:
            exclusion = self._exclusion(file, decisions)
            if refusal := exclusion or refusals.get(file):
                return f"not in {self.name}: {refusal}"
            slots = [s for s in slots_of(file) if not s.is_retired(decisions)]
            if not slots:
                return f"not in {self.name}: its variant or platform is retired"
            is_listed = file in listed
            if is_listed and decisions.yank_reason(file) is not None:
                return f"in {self.name}, but yanked"
            slot = next((s for s in slots if s not in rivals.covered), slots[0])
            if why := _why_out_of_the_running(file, slot, rivals):
                return f"not in {self.name}: {why}"
            builds = rivals.running[slot]
            same = leader([build for build in builds if build.version == file.name.public])
            best = same if same and same.commit != file.commit else leader(builds)
            if best is None or (best.commit, best.version) == (file.commit, file.name.public):
                due = f"due in {self.name}: reindex this commit"
                return f"the newest in {self.name}" if is_listed else due
            where = f"in {self.name}, but" if is_listed else f"not in {self.name}:"
            return f"{where} beaten by {best.files[0].name.version} of commit {best.commit}"

        return explain

    def extras(self, commits: Commits, decisions: Decisions) -> Extras:
        leaders = self.leaders(commits, decisions)
        copies = self._copies(leaders.values(), decisions) if self.config.copies else {}
        return Extras(of_slots(leaders, decisions), copies=copies)

    @property
    def recall(self) -> Recall:
        return RollingRecall(self.config, self.exclusion_scope, self.part_of)

    def lags(self, files: Iterable[Placed], commits: Commits, decisions: Decisions) -> list[float]:
        """For each new upload, by how many seconds the build that its slot serves is older."""
        leaders = self.leaders(commits, decisions)
        return [
            max(seconds_between(leaders[slot].time, file.facts.time), 0)
            for file in files
            if not self.refusal(file)
            if not self._exclusion(file, decisions)
            for slot in slots_of(file)
            if slot in leaders
        ]

    def refusal(self, file: Placed) -> str | None:
        """Why a main file is kept out for its own version or branches. None if it is not."""
        if not file.is_development:
            return "it has no dev version"
        return self.config.nightly.refusal_of_all(file.facts.branches)

    def _exclusion(self, file: Placed, decisions: Decisions) -> str | None:
        name = file.name
        return decisions.of(name.project).exclusion(file.commit, name.version, self.exclusion_scope)

    def _copies(self, leaders: Iterable[Build], decisions: Decisions) -> dict[str, FileFacts]:
        files = (file for build in leaders for file in build.files)
        offered = [file for file in files if decisions.yank_reason(file) is None]
        # Two channels with different files for one key would replace each other's without end.
        unreleased = (f for f in offered if not _may_be_released(f, self.config, decisions))
        return copies_of(offered, self.name) | copies_of(unreleased)


@per_commit
def _admitted(facts: CommitFacts, channel: RollingChannel, part: str | None) -> CommitFacts:
    refusals, placed = _refusals(facts, channel), classify(facts, channel.config).once_read
    mains = [file for file in placed if file.is_main]
    admitted = [f for f in mains if f.is_readable and f not in refusals]
    admitted = [file for file in admitted if part in (None, channel.part_of(file.name.project))]
    if not admitted:
        return CommitFacts()
    files = with_followers(admitted, {placed[0].commit: facts}, channel.config)
    newest = facts.main_version or str(max(file.name.public for file in mains))
    return only_files(
        (file for file in files if file.is_readable), replace(facts, main_version=newest)
    )


@per_commit
def _refusals(facts: CommitFacts, channel: RollingChannel) -> dict[Placed, str]:
    """Why each of a whole commit's main files stays out, if it does."""
    placed = classify(facts, channel.config).placed
    mains = [file for file in placed if file.is_main]
    refusals = {file: refusal for file in mains if (refusal := channel.refusal(file))}
    siblings = [file for file in placed if file not in refusals]
    waiting = waiting_files(
        (f for f in mains if f not in refusals), siblings, channel.config.nightly, channel.config
    )
    return refusals | {file: f"its build waits for {what}" for file, what in waiting.items()}


def _why_out_of_the_running(file: Placed, slot: Slot, found: Contest) -> str | None:
    if not any(file in build.files for build in found.entered.get(slot, ())):
        return "machines would take it in place of a yanked label"
    if (slot, file.commit, file.name.public) in found.outdated:
        return "its branch has since built a lower version"
    if slot in found.covered:
        return "newer builds with other tags fit every machine that it fits"
    return None


def _may_be_released(file: Placed, config: Config, decisions: Decisions) -> bool:
    """Whether a release may have a file of this name, from this commit or another."""
    if is_snapshot(file.name, file.commit, config):
        return file.name.public in decisions.versions_named(file.commit)
    return not file.name.public.is_devrelease


def _hides_a_wheel(file: Placed, leading: Sequence[Placed]) -> bool:
    """Whether a file is a source archive whose higher version would beat a leading wheel."""
    return not file.name.runs_on and any(
        wheel.name.project == file.name.project
        and (wheel.variant == file.variant or (wheel.is_default and file.is_default))
        and wheel.name.version < file.name.version
        for wheel in leading
    )
