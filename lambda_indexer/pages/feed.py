"""The Atom feed of nightly or of stable."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from html import escape

from lambda_indexer.memo import cached
from lambda_indexer.pages.document import Document, html_bytes
from lambda_indexer.pages.site import site_name
from lambda_indexer.rules.account.feed import FeedEntry
from lambda_indexer.rules.channels.commit import SHORT_COMMIT
from lambda_indexer.rules.channels.kind import Channel
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.layout import FEED
from lambda_indexer.text import printable

ATOM = "application/atom+xml"


@cached(2)  # for the closing pass
def render_feed(channel: Channel, entries: tuple[FeedEntry, ...]) -> dict[str, Document]:
    """The feed by its key, if there is any entry. A rolling channel's has one for each commit."""
    if not entries:
        return {}
    if len({entry.project for entry in entries}) > 1:  # whose versions do not compare
        entries = tuple(sorted(entries, key=lambda entry: entry.first, reverse=True))
    groups: dict[str, list[FeedEntry]] = defaultdict(list)
    for entry in entries:
        groups[entry.commit if channel.moves_on else f"{entry.project} {entry.version}"].append(
            entry
        )
    site, root = site_name(channel.config), channel.config.url or ".."
    body = (
        '<?xml version="1.0" encoding="utf-8"?>\n<feed xmlns="http://www.w3.org/2005/Atom">\n'
        f"<id>{_id(site, root, channel.name)}</id><title>{_text(site)}: {channel.name}</title>"
        f"<author><name>{_text(site)}</name></author>"
        f"<updated>{max(entry.last for entry in entries)}</updated>"
        f'<link href="{_text(root)}/{channel.name}/"/>'
        f'<link rel="self" href="{_text(root)}/{channel.name}/{FEED}"/>\n'
        f"{''.join(_entry(channel, root, name, own) for name, own in groups.items())}</feed>\n"
    )
    return {f"{channel.name}/{FEED}": Document(html_bytes(body), ATOM)}


def _entry(channel: Channel, root: str, name: str, builds: Sequence[FeedEntry]) -> str:
    commit, yanks = builds[0].commit, [text for build in builds for text in build.yanks]
    title = ", ".join(f"{build.project} {build.version}" for build in builds)
    variants = ", ".join(sorted({variant for build in builds for variant in build.variants}))
    summary = " ".join([f"Commit {commit[:SHORT_COMMIT]}, for {variants}.", *yanks])
    folder = commit if channel.moves_on else url_path(builds[0].version)
    # The id has nothing of the address, so that a move to another domain repeats no entry.
    return (
        f"<entry><id>{_id(channel.name, name)}</id>"
        f"<title>{_text(title)}{' (has yanked files)' if yanks else ''}</title>"
        f'<link href="{_text(root)}/{folder}/"/>'
        f"<published>{min(build.first for build in builds)}</published>"
        f"<updated>{max(build.last for build in builds)}</updated>"
        f"<summary>{_text(summary)}</summary></entry>\n"
    )


def _id(*names: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, " ".join(("wheel-index", *names))).urn


def _text(text: str) -> str:
    """XML has no way to write most control characters."""
    return escape(text if text.isprintable() else printable(text))
