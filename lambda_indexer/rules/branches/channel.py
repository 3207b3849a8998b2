"""A branch's channel: its newest builds by commit time, whatever their versions.

Several branch names can give one folder. Each then competes on its own, and only the one that
uploaded first is listed.
"""

from collections.abc import Callable, Iterable

from lambda_indexer.rules.branches.held import first_held, held_alerts, newest_held
from lambda_indexer.rules.branches.names import branch_channel, following_notice
from lambda_indexer.rules.branches.one_branch import OneBranch, branches_in
from lambda_indexer.rules.branches.recall import BranchRecall
from lambda_indexer.rules.channels.kind import Extras, PooledChannel
from lambda_indexer.rules.channels.recall import Recall
from lambda_indexer.rules.channels.rolling.channel import ALL_PROJECTS
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.model.placed import Placed


class BranchChannel(PooledChannel):
    summary = "The newest builds of one branch."
    moves_on = True
    is_disposable = True
    names_builds = True

    def part_of(self, project: str) -> str:
        return ALL_PROJECTS

    def admit(self, facts: CommitFacts, part: str | None = None) -> CommitFacts:
        admitted = [each.admit(facts) for each in self._branches([facts])]
        files = {file.key: file for own in admitted for file in own.files}
        files |= {file.key: file for file in first_held(self.name, facts, self.config)}
        version = admitted[0].main_version if admitted else None
        return CommitFacts(tuple(files[key] for key in sorted(files)), (), version)

    def select(self, commits: Commits, decisions: Decisions) -> list[Placed]:
        owner = self._owner(commits)
        return owner.select(owner.own(commits), decisions) if owner else []

    def explainer(
        self, commit: str, facts: CommitFacts, commits: Commits, decisions: Decisions
    ) -> Callable[[Placed], str]:
        owner = self._owner({**commits, commit: self.admit(facts)})
        own = owner and owner.explainer(commit, facts, owner.own(commits), decisions)

        def explain(file: Placed) -> str:
            if owner and own and owner.branch in file.facts.branches:
                return own(file)
            sent = (b for b in file.facts.branches if branch_channel(b, self.config) == self.name)
            return f"not in {self.name}: {self._why_unlisted(owner, next(sent, None))}"

        return explain

    @property
    def recall(self) -> Recall:
        return BranchRecall(self.name, self.config)

    def extras(self, commits: Commits, decisions: Decisions) -> Extras:
        owner = self._owner(commits)
        others = [each.branch for each in self._branches(commits.values()) if each != owner]
        unlisted = (
            f"Builds of {other} are not listed here, though its name gives the same address."
            for other in others
        )
        return Extras(
            notices=[following_notice(owner.branch), *unlisted] if owner else [],
            alerts=held_alerts(
                commits, self.select(commits, decisions) if newest_held(commits) else ()
            ),
        )

    def warnings(self, files: Iterable[Placed], commits: Commits) -> set[str]:
        """Warnings for operators if these uploads' branch has the same folder as another."""
        owner, branches = self._owner(commits), self._branches(commits.values())
        sent = {branch for file in files for branch in file.facts.branches}
        if not any(each.branch in sent for each in branches):
            return set()
        others = (each.branch for each in branches if each != owner)
        return {f"{self.name} is shared: {self._why_unlisted(owner, other)}." for other in others}

    def _why_unlisted(self, owner: OneBranch | None, other: str | None) -> str:
        return (
            f"it follows the branch {owner and owner.branch!r}, which uploaded first. "
            f"Rename {other!r} to give it a channel"
        )

    def _branches(self, commits: Iterable[CommitFacts]) -> list[OneBranch]:
        return branches_in(self.name, self.config, commits)

    def _owner(self, commits: Commits) -> OneBranch | None:
        branches = self._branches(commits.values())
        return min(branches, key=lambda each: each.first_upload(commits), default=None)
