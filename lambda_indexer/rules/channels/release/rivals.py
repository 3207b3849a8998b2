"""Which of the commits that built one release a channel must remember: the first few.

A project that never changes its version has every commit bid for it. The rest wait in marks, in
the order in which they would become the owner.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.rules.channels.recall import MOST_WRONG_MARKS, Lane, ReadCommits
from lambda_indexer.rules.channels.release.owners import bids_of
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.rules.model.decisions import RELEASES, Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits, per_commit
from lambda_indexer.rules.model.names import parse_version
from lambda_indexer.rules.model.times import digits_of_time
from lambda_indexer.rules.placement.labels import main_names
from lambda_indexer.rules.settings import Config

RIVALS_KEPT = 10
ONE_PART = "all"  # the name of a release channel's only part
_LANE = f"{ONE_PART}/bids/"
_NO_CLAIM = "x"  # sorts after every time


class Queue(NamedTuple):
    """The commits that have, or had, one project's version in one spelling."""

    spelling: str
    project: str

    @property
    def version(self) -> Version:
        return parse_version(self.spelling)


@per_commit
def places(facts: CommitFacts, config: Config) -> dict[Queue, str]:
    """The time of a commit's claim in each queue that it is in."""
    keys = (*(file.key for file in facts.files), *(claim.key for claim in facts.claims))
    found = {}
    for name in main_names(keys, config):
        if not name.public.is_devrelease:
            bid = bids_of(facts, config).get((name.project, name.public))
            time = digits_of_time(bid.time) if bid and bid.time else _NO_CLAIM
            found[Queue(str(name.public), name.project)] = time
    return found


class Rivals(Struct, frozen=True):
    config: Config
    takes: Callable[[Version], bool]

    def remember(self, commits: Commits, decisions: Decisions) -> Commits:
        needed = decisions.named_commits
        for queue, members in self._queues(commits).items():
            counted = 0
            for commit in members:
                if counted < RIVALS_KEPT:
                    needed.add(commit)
                    counted += self._counts(queue, commit, commits[commit], decisions)
        return {commit: facts for commit, facts in commits.items() if commit in needed}

    def basis(self, commits: Commits, decisions: Decisions) -> object:
        if not (full := self._full_queues(commits)):
            return self.config.projects, self.config.nightly.snapshots
        members = sorted({commit for each in full.values() for commit in each})
        named = [_named(queue, decisions) for queue in sorted(full)]
        return self.config, decisions.concerning(RELEASES, *members), named

    def loses(self, commits: Commits, changed: Commits, decisions: Decisions) -> bool:
        differing = [c for c in changed if c in commits and commits[c] != changed[c]]

        def standing(queue: Queue, facts: CommitFacts) -> object:
            bid = bids_of(facts, self.config).get((queue.project, queue.version))
            return places(facts, self.config).get(queue), bid and bid.versions

        return any(
            standing(queue, commits[commit]) != standing(queue, changed[commit])
            for queue, members in (self._full_queues(commits) if differing else {}).items()
            for commit in differing
            if commit in members
        )

    def marks(self, commit: str, facts: CommitFacts) -> set[str]:
        own = places(facts, self.config).items()
        names = ("~".join((*q, time, commit)) for q, time in own if self.takes(q.version))
        return {_LANE + name for name in names}

    def is_mark(self, lane: str, name: str) -> bool:
        try:
            spelling, _, _, commit = name.split("~")
            return str(parse_version(spelling)) == spelling and commit_of(commit) == commit
        except ValueError:
            return False

    def search(self, lanes: Sequence[Lane], read: ReadCommits, decisions: Decisions) -> None:
        for lane in lanes:
            self._search_lane(lane, read, decisions)

    def _search_lane(self, lane: Lane, read: ReadCommits, decisions: Decisions) -> None:
        commits, passed = [], ""
        while first := lane.after(passed):
            queue = Queue(*first.split("~")[:2])
            marks = _marks_from(lane, first, prefix := "~".join((*queue, "")))
            front = list(islice(marks, RIVALS_KEPT))
            if len(front) == RIVALS_KEPT:
                read([mark.rpartition("~")[2] for mark in front])
                self._search_queue(queue, chain(front, marks), read, decisions)
                commits += _named(queue, decisions)
            else:  # most releases have one commit, and these are read together
                commits += (mark.rpartition("~")[2] for mark in front)
            passed = f"{prefix}~"
        read(commits)

    def _search_queue(
        self,
        queue: Queue,
        marks: Iterator[str],
        read: ReadCommits,
        decisions: Decisions,
    ) -> None:
        counted = wrong = 0
        while counted < RIVALS_KEPT and wrong < MOST_WRONG_MARKS and (mark := next(marks, None)):
            commit = mark.rpartition("~")[2]
            facts = read([commit])[commit]
            is_right = _LANE + mark in self.marks(commit, facts)
            wrong += not is_right
            counted += is_right and self._counts(queue, commit, facts, decisions)

    def _counts(self, queue: Queue, commit: str, facts: CommitFacts, decisions: Decisions) -> bool:
        """Whether a commit counts towards RIVALS_KEPT. An excluded one does only if all are."""
        bid = bids_of(facts, self.config).get((queue.project, queue.version))
        decisions = decisions.of(queue.project)
        if not (bid and bid.time) or decisions.excludes_every_build_of(queue.version, RELEASES):
            return True
        return not all(decisions.exclusion(commit, full, RELEASES) for full in bid.versions)

    def _queues(self, commits: Commits) -> dict[Queue, list[str]]:
        queues: dict[Queue, list[tuple[str, str]]] = defaultdict(list)
        for commit, facts in commits.items():
            for queue, time in places(facts, self.config).items():
                queues[queue].append((time, commit))
        own = (queue for queue in queues if self.takes(queue.version))
        return {queue: [commit for _, commit in sorted(queues[queue])] for queue in own}

    def _full_queues(self, commits: Commits) -> dict[Queue, list[str]]:
        """The queues with RIVALS_KEPT commits or more, from which some may have been dropped."""
        queues = self._queues(commits).items()
        return {queue: members for queue, members in queues if len(members) >= RIVALS_KEPT}


def _named(queue: Queue, decisions: Decisions) -> list[str]:
    return [
        commit
        for text, commit in decisions.of(queue.project).releases.items()
        if parse_version(text) == queue.version
    ]


def _marks_from(lane: Lane, first: str, prefix: str) -> Iterator[str]:
    mark: str | None = first
    while mark and mark.startswith(prefix):
        yield mark
        mark = lane.after(mark)
