"""Summaries of a channel's parts, so that folder and landing pages need not read the parts."""

from msgspec import Struct

from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.account.feed import FeedEntry
from lambda_indexer.rules.channels.highlights import Highlight


class VariantLink(Struct, frozen=True):
    name: str
    default: bool


class Outline(Struct, frozen=True, omit_defaults=True):
    """What a channel's folder pages say of one project."""

    project: str
    variants: tuple[VariantLink, ...]
    # Each variant that has a page -> the variant that installers get there, or None if every file
    # is yanked. The root, and a default with no name, are "".
    pages: dict[str, str | None]
    lost: dict[str, str] = {}  # the same keys -> the machines that a yank has left with no wheel


class Summary(Struct, frozen=True, omit_defaults=True):
    outlines: tuple[Outline, ...]
    highlights: tuple[Highlight, ...]
    notices: tuple[str, ...] = ()
    variants_files: frozenset[str] = frozenset()  # their digests; the files are put first
    alerts: tuple[Alert, ...] = ()
    entries: tuple[FeedEntry, ...] = ()  # only where the feed needs other parts' too
