"""Reads the file links of a page that is in the bucket, whoever wrote it."""

from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

from msgspec import Struct

from lambda_indexer.rules.files.kinds import is_upload
from lambda_indexer.rules.keys import parse_key, url_path
from lambda_indexer.rules.seals import upload_key


class PageLink(Struct, frozen=True):
    key: str  # the upload's, also where the link leads to its seal
    is_yanked: bool

    @property
    def filename(self) -> str:
        return self.key.rpartition("/")[2]


def file_links(page_key: str, body: bytes) -> list[PageLink]:
    parser = _Anchors(f"https://index.invalid/{url_path(page_key)}")
    with suppress(AssertionError):  # how html.parser gives up on broken markup
        parser.feed(body.decode(errors="replace"))
    return parser.links


def commits_on_page(page_key: str, body: bytes) -> set[str]:
    uploads = (parse_key(link.key) for link in file_links(page_key, body))
    return {upload.commit for upload in uploads if upload}


class _Anchors(HTMLParser):
    def __init__(self, base: str) -> None:
        super().__init__()
        self.base = base
        self.links: list[PageLink] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        with suppress(ValueError):
            key = unquote(urlsplit(urljoin(self.base, values.get("href") or "")).path[1:])
            if tag == "a" and is_upload(key) and "data-linked" not in values:
                self.links.append(PageLink(upload_key(key), "data-yanked" in values))
