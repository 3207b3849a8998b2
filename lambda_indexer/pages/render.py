"""A channel's planned pages as HTML and JSON."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Raw, json

from lambda_indexer.memo import Memo, memoized
from lambda_indexer.pages.browse import folder_html, project_html
from lambda_indexer.pages.document import SIMPLE_JSON, Document
from lambda_indexer.pages.file_rows import build_html, by_commit, variants_html
from lambda_indexer.pages.link import Link, VariantsFile
from lambda_indexer.pages.plan import FolderPage, Page, ProjectPage
from lambda_indexer.pages.simple import (
    META,
    HeldFile,
    SimpleFile,
    SimpleFolder,
    SimpleProject,
    api_version,
    json_document,
)
from lambda_indexer.rules.files.kinds import kind_of
from lambda_indexer.rules.model.placed import Placed

_MOST_BYTES_CACHED = 24 << 20
# An upload changes one build on a few of a channel's pages, and a warm function has the rest.
_last_rendered = Memo[tuple[Page, dict[str, Document]]](_MOST_BYTES_CACHED).forgettable()


class _Fragments(NamedTuple):
    """What one commit's links add to each file of a page."""

    html: bytes
    simple: bytes
    setup: bytes
    versions: tuple[str, ...]
    api_version: str


def render(pages: Iterable[Page]) -> dict[str, Document]:
    """Every file of these pages, by key."""
    documents = {}
    for page in pages:
        last, files = _last_rendered.get(page.folder) or (None, {})
        if last != page:
            files = _project(page) if isinstance(page, ProjectPage) else _folder(page)
            weight = sum(len(document.body) for document in files.values())
            _last_rendered.put(page.folder, (page, files), weight)
        documents.update({page.folder + name: document for name, document in files.items()})
    return documents


def _folder(page: FolderPage) -> dict[str, Document]:
    account = page.account
    held, waiting = (
        tuple(
            HeldFile(h.facts.key, None if h.facts.problem else h.facts.sha256, h.reason)
            for h in files
        )
        for files in ((account.held, account.waiting) if account else ((), ()))
    )
    projects = [{"name": name} for name in page.projects]
    notices = (*(alert.text for alert in page.alerts), *page.notices)
    simple = SimpleFolder(
        META, projects, page.variants, held, waiting, notices, page.alerts, page.builds
    )
    return {"index.html": folder_html(page), "index.json": json_document(simple, SIMPLE_JSON)}


def _project(page: ProjectPage) -> dict[str, Document]:
    root, repository = "../" * page.folder.count("/"), page.channel.config.repository

    def fragments(links: Iterable[Link]) -> list[_Fragments]:
        builds = [_fragments(own, root, repository) for own in by_commit(links)]
        builds += [_variants_fragments(page.variants_files, root)] if page.variants_files else []
        return builds

    # The edge gives pip the JSON. uv, which never takes a yanked variant unasked, gets the HTML.
    builds, safe_links = fragments(page.links), page.safe_links
    safe = builds if len(safe_links) == len(page.links) else fragments(safe_links)
    versions = list(dict.fromkeys(version for each in safe for version in each.versions))
    api = min(each.api_version for each in builds)
    files = _items(each.simple for each in safe)
    return {
        "index.html": project_html(page, api, (each.html for each in builds)),
        "index.json": json_document(
            SimpleProject({"api-version": api}, page.project, versions, files), SIMPLE_JSON
        ),
        "metadata.json": json_document(_items(each.setup for each in builds)),
    }


@memoized(2 * _MOST_BYTES_CACHED, lambda _, made: sum(map(len, made[:3])))
def _fragments(links: tuple[Link, ...], root: str, repository: str | None) -> _Fragments:
    files = [SimpleFile.of(link, root) for link in links]
    offered = [
        _setup_entry(link.file, entry.url, fields(link.file.name))
        for link, entry in zip(links, files, strict=True)
        if not entry.yanked and (fields := kind_of(link.file.facts.key).built_fields)
    ]
    return _Fragments(
        build_html(links, files, root, repository),
        json.encode(files)[1:-1],
        json.encode(offered)[1:-1],
        tuple(str(link.file.name.version) for link in links),
        api_version(files),
    )


def _variants_fragments(variants: Iterable[VariantsFile], root: str) -> _Fragments:
    files = [SimpleFile.of_variants(each, root) for each in variants]
    return _Fragments(variants_html(files), json.encode(files)[1:-1], b"", (), api_version(files))


def _items(fragments: Iterable[bytes]) -> list[Any]:
    """A list that encodes as the items in these fragments."""
    return [Raw(fragment) for fragment in fragments if fragment]


def _setup_entry(file: Placed, url: str, tags: dict[str, str | None]) -> dict[str, str | None]:
    """An entry of the list that vLLM's setup.py reads."""
    name = file.name
    return {
        "package_name": name.filename.partition("-")[0],
        "version": file.version_without_label if file.is_labelled else name.spelt_version,
        **tags,
        "variant": file.stated_variant,
        "filename": name.filename,
        "path": url,
    }
