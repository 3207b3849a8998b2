"""What a branch's channel remembers: each name's newest and first builds, and a held one."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.rules.branches.held import HELD_LANE, held_mark, newest_held
from lambda_indexer.rules.branches.one_branch import OneBranch, branches_in, following
from lambda_indexer.rules.channels.recall import MOST_WRONG_MARKS, Lane, ReadCommits, Recall
from lambda_indexer.rules.channels.rolling.channel import ALL_PROJECTS
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.settings import Config

_FIRST_UPLOADS = "first"  # the lane of a branch's commits, oldest upload first


class BranchRecall(Struct, frozen=True):
    channel: str
    config: Config

    def marks(self, commit: str, facts: CommitFacts) -> set[str]:
        held = held_mark(commit, facts)
        marks = {f"{ALL_PROJECTS}/{HELD_LANE}/{held}"} if held else set()
        for each in self._branches([facts]):
            marks |= each.recall.marks(commit, each.admit(facts))
            first = re.sub("[:.]", "", each.first_upload({commit: facts}))
            marks.add(f"{ALL_PROJECTS}/{each.tag}~{_FIRST_UPLOADS}/{first}")
        return marks

    def is_mark(self, lane: str, name: str) -> bool:
        if _names_commits(lane):
            return commit_of(commit := name.rpartition("~")[2]) == commit
        return self._any_branch.is_mark(lane, name)

    def search(self, lanes: Sequence[Lane], read: ReadCommits, decisions: Decisions) -> None:
        for lane in lanes:
            self._search_lane(lane, read, decisions)

    def _search_lane(self, lane: Lane, read: ReadCommits, decisions: Decisions) -> None:
        tag = lane.name.partition("~")[0]

        def read_own(commits: Sequence[str]) -> Commits:
            found = read(commits)
            branches = (each for each in self._branches(found.values()) if each.tag == tag)
            return next((each.own(found) for each in branches), {})

        if not _names_commits(lane.name):
            return self._any_branch.search([lane], read_own, decisions)
        mark: str | None = ""
        for _ in range(MOST_WRONG_MARKS):
            if (mark := lane.after(mark or "")) is None:
                return None
            commit = mark.rpartition("~")[2]
            if f"{ALL_PROJECTS}/{lane.name}/{mark}" in self.marks(commit, read([commit])[commit]):
                return None
        return None

    def remember(self, commits: Commits, decisions: Decisions) -> Commits:
        needed = {newest_held(commits)}
        for each in self._branches(commits.values()):
            needed.update(each.recall.remember(each.own(commits), decisions))
            needed.add(each.first_upload(commits).rpartition("~")[2])
        return {commit: facts for commit, facts in commits.items() if commit in needed}

    def basis(self, commits: Commits, decisions: Decisions) -> object:
        return self.config, replace(decisions.concerning(None, *commits), retired=())

    def loses(self, commits: Commits, changed: Commits, decisions: Decisions) -> bool:
        both = commits.keys() & changed.keys()
        return any(not set(commits[c].files) <= set(changed[c].files) for c in both)

    @property
    def _any_branch(self) -> Recall:
        return following(self.channel, self.config, "").recall

    def _branches(self, commits: Iterable[CommitFacts]) -> list[OneBranch]:
        return branches_in(self.channel, self.config, commits)


def _names_commits(lane: str) -> bool:
    """Whether a lane has one mark for each commit, of which only the first matters."""
    return lane == HELD_LANE or lane.partition("~")[2] == _FIRST_UPLOADS
