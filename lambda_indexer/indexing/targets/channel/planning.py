"""Works out the project pages, summaries and copies that a pooled channel's parts call for."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from lambda_indexer.indexing.variants_files import variants_files_of
from lambda_indexer.memo import cached
from lambda_indexer.pages.document import Document
from lambda_indexer.pages.plan import Page, ProjectPage, builds_on, outlines_of, plan_projects
from lambda_indexer.pages.render import render
from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.account.feed import FeedEntry, feed_entries
from lambda_indexer.rules.account.yanks import newest_alerts, yanks_among
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.channels.rolling.channel import ALL_PROJECTS
from lambda_indexer.rules.channels.summaries import Summary
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits, FileFacts, merged
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.storage.state.files import Part


class ChannelPlan(Struct, frozen=True):
    """What a channel lists, with its projects' pages already rendered."""

    commits: Commits
    decisions: Decisions
    summaries: dict[str, Summary]
    pages: list[Page]
    documents: Mapping[str, Document]
    copies: Mapping[str, FileFacts]
    entries: Mapping[str, tuple[FeedEntry, ...]]  # by part


class _PartPlan(NamedTuple):
    summary: Summary
    pages: list[ProjectPage]
    copies: Mapping[str, FileFacts]
    entries: tuple[FeedEntry, ...]


def plan_parts(
    channel: PooledChannel,
    parts: Mapping[str, Part],
    decisions: Decisions,
    siblings: tuple[Placed, ...],
    stale: Mapping[str, tuple[Alert, ...]],
) -> ChannelPlan:
    """`siblings` are other projects' releases to list too. With any, there is only one part."""
    planned = {
        name: _plan_part(
            channel,
            tuple(sorted(part.commits.items())),
            decisions,
            siblings if name == ALL_PROJECTS else (),
            stale.get(name, ()),
        )
        for name, part in parts.items()
    }
    pages: list[Page] = [page for each in planned.values() for page in each.pages]
    summaries = {name: each.summary for name, each in planned.items()}
    copies = {key: file for each in planned.values() for key, file in each.copies.items()}
    commits = merged(part.commits for part in parts.values())
    entries = {name: each.entries for name, each in planned.items()}
    return ChannelPlan(commits, decisions, summaries, pages, render(pages), copies, entries)


@cached(32)  # for the closing pass, and for an event that changes nothing
def _plan_part(
    channel: PooledChannel,
    pairs: tuple[tuple[str, CommitFacts], ...],
    decisions: Decisions,
    siblings: tuple[Placed, ...],
    stale: tuple[Alert, ...],
) -> _PartPlan:
    commits = dict(pairs)
    files, extras = channel.select(commits, decisions), channel.extras(commits, decisions)
    yanks = yanks_among([*files, *siblings], decisions)
    alerts = (*extras.alerts, *stale, *newest_alerts(yanks))
    pages = plan_projects(channel, [*files, *siblings], decisions, alerts)
    entries = feed_entries(files, yanks) if channel.has_feed else ()
    summary = Summary(
        outlines_of(pages),
        builds_on(pages) if channel.names_builds else tuple(extras.highlights),
        tuple(extras.notices),
        frozenset(file.digest for file in variants_files_of(pages)),
        alerts,
        entries if channel.has_several_parts else (),
    )
    return _PartPlan(summary, pages, extras.copies, entries)
