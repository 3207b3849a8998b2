"""Where the index will list each wheel, found by running its own rules on this build."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from lambda_indexer.pages.plan import ProjectPage, plan_commit, plan_projects
from lambda_indexer.rules.account.commit import account_of
from lambda_indexer.rules.channels.commit import CommitChannel
from lambda_indexer.rules.channels.reasons import standings
from lambda_indexer.rules.channels.routing import channel_named, channels_entered, channels_touched
from lambda_indexer.rules.model.decisions import NO_DECISIONS
from lambda_indexer.rules.model.facts import CommitFacts, Commits, FileFacts
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.settings import Config


@dataclass(frozen=True)
class Forecast:
    """What the index will do with one file."""

    file: Placed
    folders: tuple[str, ...]  # the index URLs that will offer it, less the base
    permanent_channels: tuple[str, ...]
    why: str
    awaits: str | None  # what it waits for, if not even its commit will list it yet
    defeat: str | None  # how it loses to what the index lists already, if it does


def forecast(
    files: Sequence[FileFacts], config: Config, rivals: Commits | None = None
) -> list[Forecast]:
    """Predict where each file that is not held will be listed, operators' decisions aside."""
    facts = CommitFacts(tuple(files))
    placed = classify(facts, config).placed
    if not placed:
        return []
    commit, contested = placed[0].commit, _remembered(facts, config, rivals or {})
    account = account_of(commit, facts, config, NO_DECISIONS)
    pages = plan_commit(CommitChannel(commit, config), account, NO_DECISIONS)
    for name in contested:
        channel = channel_named(name, config)
        pages += plan_projects(channel, channel.select(contested[name], NO_DECISIONS), NO_DECISIONS)
    folders: dict[tuple[str, str], list[str]] = defaultdict(list)
    for page in (page for page in pages if isinstance(page, ProjectPage)):
        for link in (link for link in page.links if link.yanked is None):
            folders[link.file.identity].append(page.folder.removesuffix(f"{page.project}/"))
    defeats = _defeats(facts, config, rivals) if rivals else {}
    return [
        Forecast(
            each.file,
            tuple(folders[each.file.identity]),
            each.channels,
            each.why,
            each.awaits,
            defeats.get(each.file),
        )
        for each in standings(facts, contested, config, NO_DECISIONS)
    ]


def _defeats(facts: CommitFacts, config: Config, rivals: Commits) -> dict[Placed, str]:
    """Why each file would lose to the listed builds, even once other jobs complete its build."""
    ungated = replace(
        config,
        wheel_labels=(),
        nightly=replace(config.nightly, architectures={}, projects=()),
        releases=replace(config.releases, architectures={}, projects=()),
    )
    alone, contested = (
        standings(facts, _remembered(facts, ungated, others), ungated, NO_DECISIONS)
        for others in ({}, rivals)
    )
    pairs = zip(alone, contested, strict=True)
    return {each.file: each.why for hoped, each in pairs if each.why != hoped.why}


def _remembered(facts: CommitFacts, config: Config, rivals: Commits) -> dict[str, Commits]:
    """The commits that each channel would choose among: this build, and its rivals there."""
    commit = classify(facts, config).placed[0].commit
    return {
        name: {c: own for c, own in rivals.items() if name in _contested(own, config)}
        | {commit: channel_named(name, config).admit(facts)}
        for name in sorted(channels_entered(facts.files, config))
    }


def _contested(rival: CommitFacts, config: Config) -> set[str]:
    """The channels that a listed build competes in. No branch's own: its branch is a guess."""
    return channels_touched((file.key for file in rival.files), config, rival.files[0].branch)
