"""Which of a rolling channel's builds may be listed, and which its state must keep."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.memo import cached
from lambda_indexer.rules.channels.rolling.slots import (
    Build,
    Slot,
    builds_by_slot,
    leader,
    pick,
    recent,
)
from lambda_indexer.rules.channels.rolling.step_back import outdates, without_outdated, witnesses
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.placement.covers import covers, fits_in, may_cover
from lambda_indexer.rules.settings import Config, Nightly


class Contest(Struct, frozen=True, dict=True):
    """The builds that compete in each slot, newest first, narrowed down step by step."""

    entered: Mapping[Slot, list[Build]]  # neither excluded nor retired
    settings: Nightly
    decisions: Decisions

    @cached_property
    def current(self) -> dict[Slot, list[Build]]:
        """The entered builds, less those that a step back in the version has outdated."""
        rule = self.settings, self.decisions
        return {slot: without_outdated(builds, *rule) for slot, builds in self.entered.items()}

    @cached_property
    def outdated(self) -> set[tuple[Slot, str, Version]]:
        """The slot, commit and version of each build that is not current."""

        def names(table: Mapping[Slot, list[Build]]) -> set[tuple[Slot, str, Version]]:
            return {(slot, b.commit, b.version) for slot in shorter for b in table[slot]}

        shorter = [s for s, builds in self.entered.items() if len(self.current[s]) < len(builds)]
        return names(self.entered) - names(self.current)

    @cached_property
    def covered(self) -> dict[Slot, list[Build]]:
        """The slots that retire by themselves, with the newer builds that fit their machines."""
        families: dict[tuple[str, str, str], list[Slot]] = defaultdict(list)
        for slot in self.current:
            families[slot.project, slot.variant, slot.wheel_label].append(slot)
        covering = ((s, self._covering(s, family)) for family in families.values() for s in family)
        return {
            slot: builds
            for slot, builds in covering
            if len({(build.commit, build.version) for build in builds}) >= self.settings.depth
        }

    @cached_property
    def running(self) -> dict[Slot, list[Build]]:
        """The current builds of the slots that are not covered. Pages are picked from these."""
        return {slot: builds for slot, builds in self.current.items() if slot not in self.covered}

    def to_remember(self) -> Iterator[Build]:
        """The builds that may be listed after the next upload, and those that outdate others."""
        for slot, builds in self.current.items():
            wanted = [*pick(builds, self.settings), *recent(builds, self.settings.depth)]
            floor = min(build.version for build in wanted)
            yield from wanted
            yield from witnesses(self.entered[slot], floor, self.settings, self.decisions)

    def _covering(self, slot: Slot, family: Sequence[Slot]) -> list[Build]:
        others = [other for other in family if may_cover(other.runs_on, slot.runs_on)]
        last = leader(self.current[slot]) or self.current[slot][0]
        return [
            build
            for other in others
            for build in recent(self.current[other], self.settings.depth)
            if build.rank > last.rank or outdates(build, last, self.settings, self.decisions)
            if covers(
                fits_in(
                    other.runs_on, (f for f in build.files if not self.decisions.yank_reason(f))
                ),
                fits_in(slot.runs_on, last.files),
            )
            and not build.is_yanked
        ]


def contest(commits: Commits, config: Config, decisions: Decisions, scope: str | None) -> Contest:
    """The contest among these commits, which must hold only files the channel admitted."""
    return _contest(tuple(sorted(commits.items())), config, decisions, scope)


def contenders(
    commits: Commits, config: Config, decisions: Decisions, scope: str | None
) -> dict[Slot, list[Build]]:
    """Each slot's builds that may be listed, newest first."""
    return contest(commits, config, decisions, scope).running


@cached(8)  # one upload asks several times
def _contest(
    commits: tuple[tuple[str, CommitFacts], ...],
    config: Config,
    decisions: Decisions,
    scope: str | None,
) -> Contest:
    return Contest(builds_by_slot(commits, config, decisions, scope), config.nightly, decisions)
