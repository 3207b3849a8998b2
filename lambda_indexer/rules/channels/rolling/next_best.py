"""Finds a slot's best builds by their marks, reading as few commits as it can."""

from collections.abc import Mapping
from functools import partial

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.rules.channels.recall import MOST_WRONG_MARKS, Lane, ReadCommits
from lambda_indexer.rules.channels.rolling.ranks import branch_tag, past_its_version
from lambda_indexer.rules.channels.rolling.slots import Build, Slot, builds_by_slot
from lambda_indexer.rules.channels.rolling.step_back import dates_of, proofs_of
from lambda_indexer.rules.channels.rolling.timeline import Dated, Timeline
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.settings import Config


class SlotSearch(Struct, frozen=True):
    slot: Slot
    read: ReadCommits
    config: Config
    decisions: Decisions
    scope: str | None  # of the exclusions that apply

    def run(self, lane: Lane, dated: Mapping[str, Lane]) -> None:
        """Read the slot's best builds. `lane` is by rank; `dated` has each branch's timeline."""
        timelines = {
            tag: Timeline(each, partial(self._is_proof, tag)) for tag, each in dated.items()
        }
        counted, end = self._count(lane, timelines)
        if timelines and counted:
            floor = min(counted)
            # Under a fixed version, a look for a lower one would list the whole timeline.
            has_lower = end is not None and lane.after(past_its_version(end)) is not None
            for timeline in timelines.values():
                timeline.read_witnesses(lambda v: v < floor or (v == floor and not has_lower))

    def _count(
        self, lane: Lane, timelines: Mapping[str, Timeline]
    ) -> tuple[list[Version], str | None]:
        """Read builds until the slot is full. Gives their versions, and the mark that filled it."""
        settings, decisions = self.config.nightly, self.decisions
        mark, wrong, counted = "", 0, dict[tuple[str, Version], Version]()
        while wrong < MOST_WRONG_MARKS and (mark := lane.after(mark) or ""):
            named = Dated.of_mark(mark, is_by_time=settings.is_by_time)
            public = named.public
            is_settled = len(counted) >= settings.depth and public in counted.values()
            if is_settled or decisions.excludes_every_build_of(named.version, self.scope):
                mark = mark if settings.is_by_time else past_its_version(mark)
            elif not self._is_excluded(named) and not any(
                each.outdates(named.time, public) and each.has(named) for each in timelines.values()
            ):
                build = self._build(named)
                if build is None or build.time != named.time:
                    wrong += 1
                elif not (build.is_yanked or self._is_outdated(build, timelines)):
                    counted[named.commit, public] = public
            has_versions = settings.is_by_time or len(set(counted.values())) >= settings.keep
            if has_versions and len(counted) >= settings.depth:
                return list(counted.values()), mark
        return list(counted.values()), None

    def _is_outdated(self, build: Build, timelines: Mapping[str, Timeline]) -> bool:
        return any(
            timeline.outdates(time, build.version)
            for branch, time in dates_of(build.files, self.config.nightly)
            if (timeline := timelines.get(branch_tag(branch)))
        )

    def _is_proof(self, tag: str, named: Dated) -> bool | None:
        if self._is_excluded(named):
            return False
        build, settings, own = self._build(named), self.config.nightly, (tag, named.time)
        if not build or own not in ((branch_tag(b), t) for b, t in dates_of(build.files, settings)):
            return None
        return own in ((branch_tag(b), t) for b, t in proofs_of(build, settings, self.decisions))

    def _is_excluded(self, named: Dated) -> bool:
        return self.decisions.exclusion(named.commit, named.version, self.scope) is not None

    def _build(self, named: Dated) -> Build | None:
        commits = self.read([named.commit]).items()
        builds = builds_by_slot(commits, self.config, self.decisions, self.scope).get(self.slot, [])
        return next((build for build in builds if build.version == named.public), None)
