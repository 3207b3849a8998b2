"""Repeats a channel's pages under each of its aliases."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from lambda_indexer.pages.plan import Page, ProjectPage
from lambda_indexer.rules.channels.aliases import Alias, may_stand_at_the_top
from lambda_indexer.rules.settings import OWN_ADDRESS


def alias_pages(aliases: Iterable[Alias], pages: Iterable[Page]) -> Iterator[Page]:
    for page, alias in ((page, alias) for page in pages for alias in aliases):
        if isinstance(page, ProjectPage) and page.project not in page.channel.config.named_projects:
            page = replace(page, links=page.safe_links)  # the edge gives pip its HTML
            if not page.links:
                continue
        if alias.name == OWN_ADDRESS:  # its folder page is the landing page, so projects only
            if (
                isinstance(page, ProjectPage)
                and page.variant == alias.variant
                and may_stand_at_the_top(page.project, page.channel.config)
            ):
                yield replace(page, home="", variants=())
        elif alias.variant is None:
            yield replace(page, home="/".join(filter(None, (alias.name, page.variant))))
        elif alias.variant == page.variant:
            yield replace(page, home=alias.name, variants=())
