"""The builds of one branch name, within a channel that several names may lead to."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from lambda_indexer.memo import cached
from lambda_indexer.rules.branches.names import branch_channel
from lambda_indexer.rules.channels.recall import Recall
from lambda_indexer.rules.channels.rolling.channel import ALL_PROJECTS, RollingChannel
from lambda_indexer.rules.channels.rolling.ranks import branch_tag
from lambda_indexer.rules.channels.rolling.recall import RollingRecall
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.settings import Config


@dataclass(frozen=True)
class OneBranch(RollingChannel):
    """Lists the builds of one branch name as nightly would, but by commit time."""

    branch: str

    exclusion_scope = None

    def part_of(self, project: str) -> str:
        return ALL_PROJECTS

    def refusal(self, file: Placed) -> str | None:
        return None if self.branch in file.facts.branches else "it is of another branch"

    @property
    def recall(self) -> Recall:
        return RollingRecall(self.config, None, self.part_of, lane_prefix=f"{self.tag}~")

    @property
    def tag(self) -> str:
        return branch_tag(self.branch)

    def own(self, commits: Commits) -> Commits:
        return {commit: own for commit, facts in commits.items() if (own := self.admit(facts))}

    def first_upload(self, commits: Commits) -> str:
        """`<time>~<commit>` of the branch's oldest upload in these commits; empty if none."""
        own = self.own(commits).values()
        placed = (file for facts in own for file in classify(facts, self.config).placed)
        mains = (file for file in placed if file.is_main and not self.refusal(file))
        return min((f"{f.facts.branches[self.branch]}~{f.commit}" for f in mains), default="")


def following(channel: str, config: Config, branch: str) -> OneBranch:
    return OneBranch(channel, _by_time(config), branch)


def branches_in(channel: str, config: Config, commits: Iterable[CommitFacts]) -> list[OneBranch]:
    """Each branch whose name gives this channel, and that sent a build among these files."""
    found: dict[str, OneBranch] = {}
    for facts in commits:
        mains = (file for file in classify(facts, config).placed if file.is_main)
        for name in {b or "" for file in mains for b in file.facts.branches} - found.keys():
            if branch_channel(name, config) == channel:
                branch = following(channel, config, name)
                found |= {name: branch} if branch.admit(facts) else {}
    return [found[name] for name in sorted(found)]


@cached(8)
def _by_time(config: Config) -> Config:
    """The config under which a rolling channel follows the newest commit, and waits for nothing."""
    ungated = replace(config.nightly, architectures={}, projects=())
    nightly = replace(ungated, keep=config.branches.keep, order="commit-time")
    return replace(config, nightly=nightly)
