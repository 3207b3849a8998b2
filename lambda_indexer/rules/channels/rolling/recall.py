"""What a rolling channel remembers: only the builds that it may list after the next upload.

Each build leaves a mark in its slot's lane, best first, by which the next best is found.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.rules.auto.together import build_times, with_other_labels
from lambda_indexer.rules.channels.recall import Lane, ReadCommits
from lambda_indexer.rules.channels.rolling.contest import Contest, contest
from lambda_indexer.rules.channels.rolling.next_best import SlotSearch
from lambda_indexer.rules.channels.rolling.ranks import branch_tag, is_rank_name, rank_name
from lambda_indexer.rules.channels.rolling.slots import (
    Build,
    Slot,
    slots_of,
)
from lambda_indexer.rules.channels.rolling.step_back import dates_of, is_untagged
from lambda_indexer.rules.channels.rolling.timeline import TIMELINE
from lambda_indexer.rules.files.kind import ExternalFile
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.placement.followers import (
    may_stand_elsewhere,
    with_followers,
)
from lambda_indexer.rules.settings import Config


class RollingRecall(Struct, frozen=True):
    config: Config
    scope: str | None  # of the exclusions that apply
    part_of: Callable[[str], str]
    lane_prefix: str = ""  # empty, or ends in a tilde

    def marks(self, commit: str, facts: CommitFacts) -> set[str]:
        marks, settings = set(), self.config.nightly
        for file, time in build_times([*self._mains([facts])]).items():
            rank = rank_name(file.name.version, time, commit, is_by_time=settings.is_by_time)
            dated = rank_name(file.name.version, file.facts.time, commit, is_by_time=True)
            dates = [] if is_untagged(file.name.public) else list(dates_of([file], settings))
            for slot in slots_of(file):
                part = self.part_of(slot.project)
                marks.add(f"{part}/{self.lane_prefix}{slot.name}/{rank}")
                lanes = (f"{TIMELINE}{branch_tag(branch)}~{slot.name}" for branch, _ in dates)
                marks.update(f"{part}/{lane}/{dated}" for lane in lanes)
        return marks

    def is_mark(self, lane: str, name: str) -> bool:
        is_by_time = lane.startswith(TIMELINE) or self.config.nightly.is_by_time
        return Slot.is_name(lane.rpartition("~")[2]) and is_rank_name(name, is_by_time=is_by_time)

    def search(self, lanes: Sequence[Lane], read: ReadCommits, decisions: Decisions) -> None:
        ranked: dict[str, Lane] = {}
        dated: dict[str, dict[str, Lane]] = defaultdict(dict)
        for lane in lanes:
            prefix, _, name = lane.name.rpartition("~")
            if not prefix.startswith(TIMELINE):
                ranked[name] = lane
            elif not self.config.nightly.is_by_time:
                dated[name][prefix.removeprefix(TIMELINE)] = lane
        for name, lane in ranked.items():
            if not (slot := Slot.named(name)).is_retired(decisions):
                search = SlotSearch(slot, read, self.config, decisions.of(slot.project), self.scope)
                search.run(lane, dated[name])

    def remember(self, commits: Commits, decisions: Decisions) -> Commits:
        """Keep the files that the channel lists, or may list after the next upload."""
        found = self._contest(commits, decisions)
        kept = (file for build in found.to_remember() for file in build.files)
        mains = with_other_labels(kept, self._mains(commits.values()))
        shared = shared_files(found.entered, self.config)
        needed: dict[str, list[Placed]] = defaultdict(list)
        for file in with_followers(mains, commits, self.config, shared):
            needed[file.commit].append(file)
        return {
            commit: only_files(needed[commit], commits[commit])
            for commit in commits
            if commit in needed
        }

    def basis(self, commits: Commits, decisions: Decisions) -> object:
        return self.config, replace(decisions.concerning(self.scope, *commits), retired=())

    def loses(self, commits: Commits, changed: Commits, decisions: Decisions) -> bool:
        def builds(facts: CommitFacts) -> set[tuple[str, str, str | None]]:
            return {(f.key, f.time, branch) for f in facts.files for branch in f.branches}

        both = commits.keys() & changed.keys()
        if any(not builds(commits[commit]) <= builds(changed[commit]) for commit in both):
            return True
        after = self._contest({c: f for c, f in {**commits, **changed}.items() if f}, decisions)
        if not (outdated := after.outdated):
            return False
        before = self._contest(commits, decisions).current
        return any((s, b.commit, b.version) in outdated for s in before for b in before[s])

    def _mains(self, commits: Iterable[CommitFacts]) -> Iterator[Placed]:
        return (f for facts in commits for f in classify(facts, self.config).placed if f.is_main)

    def _contest(self, commits: Commits, decisions: Decisions) -> Contest:
        return contest(commits, self.config, decisions, self.scope)


def shared_files(slots: Mapping[Slot, Sequence[Build]], config: Config) -> list[Placed]:
    """The main files that may stand under other variants, even if newer ones lead their slot."""
    files = (file for builds in slots.values() for build in builds for file in build.files)
    return [file for file in files if may_stand_elsewhere(file, config)]


def only_files(files: Iterable[Placed], facts: CommitFacts) -> CommitFacts:
    """A commit's facts with only these files, and of a `links.txt` only these lines."""
    lines: dict[str, set[ExternalFile | None]] = defaultdict(set)
    for file in files:
        lines[file.facts.key].add(file.external)
    kept = (
        replace(each, links=tuple(filter(lines[each.key].__contains__, each.links)))
        for each in facts.files
        if each.key in lines
    )
    return CommitFacts(tuple(kept), (), facts.main_version)
