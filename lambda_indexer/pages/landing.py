"""The index's front page, the config published beside it, and the page for a missing address."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from lambda_indexer.config import config_as_data
from lambda_indexer.memo import cached
from lambda_indexer.pages.captions import (
    hardware_caption,
    platform_caption,
    pythons_caption,
    time_caption,
)
from lambda_indexer.pages.commands import UNKNOWN_URL, Commands, newest_commands
from lambda_indexer.pages.document import SIMPLE_JSON, Document, html_document
from lambda_indexer.pages.picker import default_variants, picker_data
from lambda_indexer.pages.simple import META, SimpleFolder, json_document
from lambda_indexer.pages.site import site_values
from lambda_indexer.rules.channels.highlights import Highlight, Offer
from lambda_indexer.rules.channels.summaries import Summary
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.layout import MISSING_PAGE, NIGHTLY, STABLE
from lambda_indexer.rules.settings import OWN_ADDRESS, Config

_Row = tuple[object, ...]


def render_landing(
    summaries: Mapping[str, Sequence[Summary]], config: Config
) -> dict[str, Document]:
    """`summaries` are those of nightly's and of stable's parts."""
    nightly, releases = (
        [each for summary in summaries[name] for each in summary.highlights]
        for name in (NIGHTLY, STABLE)
    )
    shown = {each.commit for each in releases}
    alerts = [a for summary in summaries[STABLE] for a in summary.alerts if a.commit in shown]
    alerts += (alert for summary in summaries[NIGHTLY] for alert in summary.alerts)
    outlines = [each for summary in summaries[NIGHTLY] for each in summary.outlines]
    html = html_document(
        "landing.html",
        **site_values(config, "./"),
        address=config.url or UNKNOWN_URL,
        names_projects=len({each.project for each in (*nightly, *releases)}) > 1,
        feeds=[name for name, own in ((NIGHTLY, nightly), (STABLE, releases)) if own],
        alerts=list(dict.fromkeys(alerts)),
        nightly=_nightly_rows(nightly),
        releases=[_release_row(release) for release in releases],
        examples=_examples({STABLE: releases, NIGHTLY: nightly}, config),
        picker=picker_data(releases, nightly, outlines, config),
    )
    return {"index.html": html, **_pages_of_config(config)}


@cached(8)
def _pages_of_config(config: Config) -> dict[str, Document]:
    settings = config_as_data(config)
    simple = SimpleFolder(META, [], settings=settings)
    # The 404 page is served at any depth, so no link on it may be relative.
    missing = html_document(
        "missing.html",
        **site_values(config, f"{urlsplit(config.url or '').path}/"),
        home=f"{config.url or ''}/",
        nested=config.nested,
        names=[*(n for n in config.aliases if n != OWN_ADDRESS), *config.nested],
    )
    return {"index.json": json_document(simple, SIMPLE_JSON), MISSING_PAGE: missing}


def _nightly_rows(builds: Sequence[Highlight]) -> list[_Row]:
    """For each project and variant, a row for each build that leads. The default comes first."""
    defaults = default_variants(builds)
    variants: dict[tuple[str, bool, str], list[_Row]] = defaultdict(list)
    for build in builds:
        for offer in build.offers:
            is_other = defaults.get(build.project) != offer.variant
            row = (_machines(offer), offer.version, build.commit, time_caption(build.uploaded))
            variants[build.project, is_other, offer.variant].append(row)
    return [
        (project, variant, hardware_caption(variant), not is_other, rows)
        for (project, is_other, variant), rows in sorted(variants.items())
    ]


def _machines(offer: Offer) -> list[tuple[str, str]]:
    """The platforms that have the same Pythons, and those Pythons."""
    platforms: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for platform, pythons in offer.leads.items():
        platforms[pythons].append(platform_caption(platform))
    return [(", ".join(names), pythons_caption(pythons)) for pythons, names in platforms.items()]


def _release_row(release: Highlight) -> _Row:
    return (
        release.project,
        release.version,
        url_path(release.version),
        sorted({offer.variant for offer in release.offers}),
        release.commit,
        time_caption(release.uploaded),
    )


def _examples(
    channels: Mapping[str, Sequence[Highlight]], config: Config
) -> list[tuple[str, str, Commands]]:
    """For a reader without JavaScript: each channel's default build, or else any that it has."""
    examples = []
    for channel, builds in channels.items():
        if offers := [(build.project, offer) for build in builds for offer in build.offers]:
            project, offer = max(offers, key=lambda each: each[1].is_default)
            commands = newest_commands(project, config.url or UNKNOWN_URL, channel, offer.variant)
            examples.append((channel, offer.variant or "default", commands))
    return examples
