"""The page that lists every branch's channel."""

import re
from collections.abc import Collection

from lambda_indexer.pages.captions import numerically
from lambda_indexer.pages.document import Document, html_document
from lambda_indexer.pages.site import site_values
from lambda_indexer.rules.layout import BRANCH
from lambda_indexer.rules.settings import Config

BRANCHES_PAGE = f"{BRANCH}/index.html"
_ITEM = re.compile(rb'<li><a href="([a-z0-9.-]+)/">')


def render_branches(channels: Collection[str], config: Config) -> dict[str, Document]:
    """The page by its key, if the index follows any branch."""
    if not (channels and config.branches.match):
        return {}
    names = sorted((name.removeprefix(f"{BRANCH}/") for name in channels), key=numerically)
    return {
        BRANCHES_PAGE: html_document("branches.html", **site_values(config, "../"), names=names)
    }


def branches_on(page: bytes) -> set[str]:
    return {f"{BRANCH}/{name.decode()}" for name in _ITEM.findall(page)}
