"""The account of one commit, which its own pages and the catalogue both show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.account.yanks import Yank, newest_alerts, yanks_among
from lambda_indexer.rules.auto.together import awaiting_labels
from lambda_indexer.rules.channels.release.owners import bids_of
from lambda_indexer.rules.channels.routing import channel_named, channels_entered, channels_if_named
from lambda_indexer.rules.model.decisions import EXCLUSION_SCOPES, Decisions
from lambda_indexer.rules.model.facts import CommitFacts, FileFacts
from lambda_indexer.rules.model.placed import Held, Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.prune.retention import last_day
from lambda_indexer.rules.seals import differences
from lambda_indexer.rules.settings import Config


class Account(Struct, frozen=True):
    commit: str
    branches: tuple[str, ...]  # nightly's first
    time: str | None
    placed: tuple[Placed, ...]
    listed: tuple[Placed, ...]  # those of them that wait for nothing
    held: tuple[Held, ...]
    waiting: tuple[Held, ...]  # wheel variants whose version lacks a label
    yanks: tuple[Yank, ...]
    excluded: dict[str, str]  # nightly or releases -> the reason, after any project's name
    differences: tuple[str, ...]  # between its uploads and its release
    pinned: str | None  # the reason
    kept_until: str | None  # a day, if the schedule may prune it
    # Not whether it is sealed: another commit's event can do that, and may die before this page.
    bids_for_release: bool

    @property
    def alerts(self) -> list[Alert]:
        scopes: dict[str, list[str]] = defaultdict(list)
        for scope, reason in self.excluded.items():
            scopes[reason].append(scope)
        texts = (f"It is excluded from {' and '.join(s)}: {why}" for why, s in scopes.items())
        return [*(Alert("excluded", t, self.commit) for t in texts), *newest_alerts(self.yanks)]

    @property
    def builds(self) -> list[str]:
        """`<project>==<version>` of each main wheel."""
        return sorted({f"{f.name.project}=={f.name.version}" for f in self.placed if f.is_main})

    @property
    def keeping(self) -> str:
        """How long its files stay."""
        if self.pinned is not None:
            return f"It is pinned, and kept until it is unpinned: {self.pinned}"
        if self.bids_for_release:
            return "It built a release. No prune takes it, unless another commit did so first."
        if self.kept_until:
            return (
                f"It is kept until {self.kept_until} (UTC), and after that until it is superseded."
            )
        return "It is kept until an operator prunes it."


def account_of(commit: str, facts: CommitFacts, config: Config, decisions: Decisions) -> Account:
    verdicts = classify(facts, config)
    awaited = awaiting_labels(verdicts.placed, config)
    branches = {branch for file in facts.files for branch in file.branches if branch}
    bids = bids_of(facts, config).values()
    return Account(
        commit=commit,
        branches=tuple(sorted(branches, key=lambda b: (bool(config.nightly.refusal(b)), b))),
        time=time_of_commit(facts.files),
        placed=verdicts.placed,
        listed=tuple(f for f in verdicts.placed if f not in awaited)
        if awaited
        else verdicts.placed,
        held=verdicts.held,
        waiting=tuple(Held(f.facts, f"its version waits for {w}.") for f, w in awaited.items()),
        yanks=tuple(yanks_among(verdicts.placed, decisions)),
        excluded={s: why for s in EXCLUSION_SCOPES if (why := _exclusion(commit, s, decisions))},
        differences=tuple(
            f"{key.lstrip('/').partition('/')[2]}: {how}" for key, how in differences(facts).items()
        ),
        pinned=decisions.pinned.get(commit),
        kept_until=last_day(facts.files, config),
        bids_for_release=bool(decisions.versions_named(commit)) or any(bid.time for bid in bids),
    )


def time_of_commit(files: Sequence[FileFacts]) -> str | None:
    """Its commit-time, else its first upload."""
    stated = (file.time for file in files if file.time == file.commit_time)
    return min(stated, default=None) or min((file.uploaded for file in files), default=None)


def channels_of(commit: str, facts: CommitFacts, config: Config, decisions: Decisions) -> set[str]:
    """The pooled channels that the commit's main wheels may enter."""
    mains = [file.facts for file in classify(facts, config).placed if file.is_main]
    versions = decisions.versions_named(commit)
    named = channels_if_named((file.key for file in mains), config) if versions else {}
    return channels_entered(mains, config).union(*(named.get(each, ()) for each in versions))


def listed_alone(
    names: Iterable[str], commit: str, facts: CommitFacts, config: Config, decisions: Decisions
) -> dict[str, list[Placed]]:
    """The main wheels that each of these channels would list if it had no other commit.

    Only the decisions that name the commit count, since no other has it looked at again.
    """
    own, found = _naming(commit, decisions), {}
    for channel in (channel_named(name, config) for name in sorted(names)):
        admitted = channel.admit(facts)
        files = channel.select({commit: admitted}, own) if admitted else []
        found[channel.name] = [file for file in files if file.is_main and file.is_readable]
    return found


def _naming(commit: str, decisions: Decisions) -> Decisions:
    def owned(releases: dict[str, str]) -> dict[str, str]:
        return {version: owner for version, owner in releases.items() if owner == commit}

    projects = {
        name: replace(
            own,
            releases=owned(own.releases),
            excluded={scope: replace(each, versions={}) for scope, each in own.excluded.items()},
        )
        for name, own in decisions.by_project.items()
    }
    return replace(
        decisions,
        excluded_versions={},
        excluded_from={s: replace(e, versions={}) for s, e in decisions.excluded_from.items()},
        releases=owned(decisions.releases),
        retired=(),
        by_project=projects,
    )


def _exclusion(commit: str, scope: str, decisions: Decisions) -> str | None:
    reasons = (
        (p, own.exclusions(scope).commits.get(commit)) for p, own in decisions.by_project.items()
    )
    by_project = "; ".join(f"{project}: {why}" for project, why in sorted(reasons) if why)
    return decisions.exclusions(scope).commits.get(commit) or by_project or None
