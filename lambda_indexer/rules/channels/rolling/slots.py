"""How the builds of a rolling channel compete."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.rules.auto.together import build_times, stand_ins
from lambda_indexer.rules.model.decisions import Decisions, Retirement
from lambda_indexer.rules.model.facts import CommitFacts, per_commit
from lambda_indexer.rules.model.names import RunsOn
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.settings import Config, Nightly

# Sorts builds: the time (only with order = "commit-time"), the version, the time, the commit.
Rank: TypeAlias = tuple[str, Version, str, str]


class Slot(Struct, frozen=True, order=True, cache_hash=True):
    """A project, variant, Python, platform and wheel label. Builds compete within a slot."""

    project: str
    variant: str  # empty for a default that has no name
    runs_on: RunsOn
    wheel_label: str = ""

    @property
    def name(self) -> str:
        on = self.runs_on
        names = (self.project, self.variant, on.python, on.abi, on.system, on.architecture)
        return ",".join((*names, self.wheel_label)).removesuffix(",")

    @staticmethod
    def is_name(text: str) -> bool:
        return text.count(",") in (5, 6)

    @classmethod
    def named(cls, name: str) -> "Slot":
        project, variant, *rest = name.split(",")
        return cls(project, variant, RunsOn(*rest[:4]), *rest[4:])

    def is_retired(self, decisions: Decisions) -> bool:
        return any(self.is_covered_by(retirement) for retirement in decisions.retired)

    def is_covered_by(self, retirement: Retirement) -> bool:
        return retirement.covers(self.variant, self.wheel_label, self.runs_on)


class Build(Struct, frozen=True):
    """One commit's wheels of one public version in one slot."""

    version: Version
    time: str
    commit: str
    files: tuple[Placed, ...]
    is_yanked: bool  # it is then listed, but takes none of the slot's `keep` places
    rank: Rank


def slots_of(file: Placed) -> list[Slot]:
    name = file.name
    return [Slot(name.project, file.variant or "", on, name.wheel_label) for on in name.runs_on]


def builds_by_slot(
    commits: Iterable[tuple[str, CommitFacts]],
    config: Config,
    decisions: Decisions,
    scope: str | None,
) -> dict[Slot, list[Build]]:
    """Each slot's builds, newest first. `commits` holds only files that the channel admitted."""
    slots: dict[Slot, list[Build]] = defaultdict(list)
    for commit, facts in commits:
        for slot, builds in builds_of(facts, config, decisions.concerning(scope, commit)).items():
            slots[slot] += builds
    for builds in slots.values():
        builds.sort(key=lambda build: build.rank, reverse=True)
    return dict(slots)


def recent(builds: Sequence[Build], keep: int) -> list[Build]:
    """A slot's last `keep` builds whatever their versions, and the yanked ones among them."""
    ends = [n for n, build in enumerate(builds, 1) if not build.is_yanked]
    return list(builds[: ends[keep - 1]] if len(ends) >= keep else builds)


def pick(builds: Sequence[Build], settings: Nightly) -> list[Build]:
    """A slot's newest `keep` builds, one per version, and the yanked ones among them."""
    picked = []
    taken: dict[Version, None] = {}
    for build in recent(builds, settings.keep) if settings.is_by_time else builds:
        # By commit time an older build may have a higher version, which installers would take.
        is_hiding = settings.is_by_time and build.version > next(iter(taken), build.version)
        if len(taken) < settings.keep and build.version not in taken and not is_hiding:
            picked.append(build)
            taken |= {} if build.is_yanked else {build.version: None}
    return picked


def listed_files(
    slot: Slot, builds: Sequence[Build], settings: Nightly, decisions: Decisions
) -> list[Placed]:
    """The picked builds' files, and recent ones of the same versions for older OS levels."""

    def offered(build: Build) -> list[Placed]:
        return [file for file in build.files if decisions.yank_reason(file) is None]

    picked = pick(builds, settings)
    files = [file for build in picked for file in build.files]
    newer = {build.version: (build, offered(build)) for build in picked if not build.is_yanked}
    for build in recent(builds, settings.keep):
        first, others = newer.get(build.version, (build, []))
        if build is not first and build.rank < first.rank:
            # Every machine would take a full version that sorts above the newer one.
            ceiling = min(file.name.version for file in others)
            floor = min(file.name.os_level(slot.runs_on) for file in others)
            fitting = [file for file in offered(build) if file.name.version <= ceiling]
            older = [file for file in fitting if () < file.name.os_level(slot.runs_on) < floor]
            others += older
            files += older
    return files


def leader(builds: Sequence[Build]) -> Build | None:
    """The build that an installer gets from this slot."""
    return next((build for build in builds if not build.is_yanked), None)


@per_commit
def builds_of(facts: CommitFacts, config: Config, decisions: Decisions) -> dict[Slot, list[Build]]:
    """One commit's builds, less those that are excluded or retired."""
    groups: dict[tuple[Slot, Version], list[Placed]] = defaultdict(list)
    mains = [file for file in classify(facts, config).placed if file.is_main]
    yanked = {file for file in mains if decisions.yank_reason(file) is not None}
    unfit = stand_ins(mains, yanked, config).keys() - yanked
    for file in mains:
        excluded = decisions.of(file.name.project).exclusion(file.commit, file.name.version, None)
        if file not in unfit and not excluded:
            for slot in slots_of(file):
                if not slot.is_retired(decisions):
                    groups[slot, file.name.public].append(file)
    builds: dict[Slot, list[Build]] = {}
    times = build_times(mains)
    for (slot, version), files in groups.items():
        time = max(times[file] for file in files)
        is_yanked = yanked.issuperset(files)
        rank = (time if config.nightly.is_by_time else "", version, time, files[0].commit)
        build = Build(version, time, files[0].commit, tuple(files), is_yanked, rank)
        builds.setdefault(slot, []).append(build)
    return builds
