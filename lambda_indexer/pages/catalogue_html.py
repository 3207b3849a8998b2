"""One page of the catalogue, for a browser. Its script takes rows from the other pages too."""

import re
from collections import defaultdict

from lambda_indexer.pages.captions import platform_caption, time_caption
from lambda_indexer.pages.catalogue import BuildRow, CataloguePage
from lambda_indexer.pages.document import Document, html_document
from lambda_indexer.pages.site import site_values
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.settings import Config
from lambda_indexer.text import size_caption

_UNNAMED = "default"
_PRE_RELEASE = re.compile(r"[0-9!.]+(a|b|rc)[0-9]+(\.post[0-9]+)?")


def catalogue_html(page: CataloguePage, root: str, config: Config) -> Document:
    """Render a catalogue page. `root` is the relative path to the top of the index."""
    return html_document(
        "catalogue.html",
        **site_values(config, root),
        is_front=root == "../",
        rows=[_row(build) for build in page.builds],
        ranges=page.excluded_versions,
        older=page.next and page.next.removesuffix("index.json"),
    )


def _row(build: BuildRow) -> tuple[object, ...]:
    variants = {name or _UNNAMED: platforms for name, platforms in build.variants.items()}
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, platforms in variants.items():
        alike[tuple(platforms)].append(name)
    # What the filters go by.
    facts = {
        "commit": build.commit,
        "date": build.time[:10],
        "version": build.version or "",
        "branch": build.branch or "",
        "projects": " ".join(build.projects),
        "wheels": " ".join(f"{name}/{each}" for name, own in variants.items() for each in own),
        "states": " ".join(_states(build)),
    }
    return (
        build,
        {f"data-{name}": value for name, value in facts.items()},
        time_caption(build.time),
        [(names, ", ".join(map(platform_caption, own))) for own, names in alike.items()],
        [(name, url_path(name)) for name in build.channels],
        size_caption(build.size),
        _change_caption(build.size_change),
    )


def _states(build: BuildRow) -> list[str]:
    versions = (build.version or "", *build.channels)
    states = {
        "held": build.held,
        "yanked": build.yanked,
        "excluded": build.excluded,
        "pinned": build.pinned is not None,
        "pre-release": any(map(_PRE_RELEASE.fullmatch, versions)),
    }
    return [name for name, applies in states.items() if applies]


def _change_caption(change: int | None) -> str | None:
    if not change:
        return None if change is None else "same size"
    return ("+" if change > 0 else "\N{MINUS SIGN}") + size_caption(abs(change))
