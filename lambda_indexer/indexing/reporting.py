"""Tells operators what became of the uploads that a reconcile saw for the first time."""

from collections.abc import Collection, Iterable, Iterator

from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.indexing.targets.channel.planning import ChannelPlan
from lambda_indexer.indexing.targets.channel.target import ChannelTarget
from lambda_indexer.pages.changes import swapped_companions
from lambda_indexer.rules.branches.channel import BranchChannel
from lambda_indexer.rules.channels.release.channel import own_releases
from lambda_indexer.rules.channels.rolling.channel import RollingChannel
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.model.placed import Held, Placed
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.rules.seals import differences


def report_held(index: Index, files: Iterable[Held]) -> None:
    for held in files:
        index.observer.warn(held.message, key=held.facts.key)
        index.observer.count(Metric.HELD)


def report_differing(index: Index, commits: Iterable[CommitFacts], fresh: Collection[str]) -> None:
    """Log and count the new uploads that are not what their release has."""
    for key, how in (pair for facts in commits for pair in differences(facts).items()):
        if key in fresh:
            index.observer.warn(f"{key.rpartition('/')[2]}: {how}", key=key)
            index.observer.count(Metric.DIFFERING)


def report_listed(
    index: Index,
    files: Collection[Placed],
    commits: Commits,
    channels: Iterable[ChannelTarget],
    *,
    is_live: bool,
) -> None:
    """Log and count new files. Delays are measured only for events (`is_live`)."""
    observer, fresh = index.observer, {file.commit: commits[file.commit] for file in files}
    for file in files:
        fields = {"key": file.facts.key, "variant": file.variant, "default": file.is_default}
        observer.info(f"{file.name.filename} is indexed.", **fields)
        observer.count(Metric.INDEXED)
        if is_live:
            seconds = seconds_between(file.facts.uploaded, index.scheduler.now())
            observer.count(Metric.UPLOAD_TO_LISTED, max(seconds, 0))
    for target in channels:
        if (plan := target.listed) is None:
            continue
        if is_live and isinstance(target.channel, RollingChannel):
            for lag in target.channel.lags(files, plan.commits, plan.decisions):
                observer.count(Metric.NIGHTLY_LAG, lag)
        if isinstance(target.channel, BranchChannel):
            for warning in sorted(target.channel.warnings(files, plan.commits)):
                observer.warn(warning)
        for clash in _clashes(target, plan, fresh):
            observer.warn(f"Release clash: {clash}")
            observer.count(Metric.CLASHES)


def _clashes(target: ChannelTarget, plan: ChannelPlan, fresh: Commits) -> Iterator[str]:
    channel, decisions = target.channel, plan.decisions
    late = {c: channel.admit(facts) for c, facts in fresh.items() if c not in plan.commits}
    for release in own_releases(channel, {**plan.commits, **late}, decisions):
        if fresh.keys() & {*release.clashing, *([release.commit] if release.is_clash else [])}:
            yield (
                f"{release.commit} owns {release.project} {channel.name}, which was also built by "
                f"{', '.join(release.clashing[:10])}. Use the release action to name another."
            )
    before, after = (target.first_seen or {}, decisions), (plan.commits, decisions)
    for old, new in swapped_companions(channel, before, after):
        if old.facts.key in {f.key for f in plan.commits.get(old.commit, CommitFacts()).files}:
            yield (
                f"{old.name.filename} in {channel.name} has changed its hash: it is now that of "
                f"{new.commit}, not of {old.commit}. Exclude one of them to choose."
            )
