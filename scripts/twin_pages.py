"""Keeps pages that scripts made within reach of pip and uv.

Inside a channel those clients are sent to index.json. Where a folder has only an index.html, this
copies it to index.json as text/html, which they read by its type and not its name.
"""

import argparse
import sys
from collections.abc import Iterator

from lambda_indexer.errors import ConflictError, WheelIndexError
from lambda_indexer.rules.keys import folder_of, is_page, parse_location, url_path
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.aws.clients import client
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.storage.store import Head, Headers, Store
from lambda_indexer.tools.serve.cloudfront_function import CloudFrontFunction, Fetch
from lambda_indexer.tools.serve.edge import edge_code

_AS_PIP = {"Accept": "application/vnd.pypi.simple.v1+json"}
# Without the indexer's mark, a twin stays until a planned page replaces it.
_HEADERS = Headers("text/html; charset=utf-8", metadata={})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bucket", metavar="BUCKET[/PREFIX]")
    parser.add_argument("--dry-run", action="store_true", help="only list the twins")
    arguments = parser.parse_args()
    try:
        store = S3Store(client("s3"), *parse_location(arguments.bucket))
        for page in _lone_pages(store):
            twin = f"{folder_of(page.entry.key)}index.json"
            if arguments.dry_run or _copy(store, page, twin):
                print(url_path(twin))
    except WheelIndexError as error:
        sys.exit(str(error))


def _lone_pages(store: Store) -> Iterator[Head]:
    edge = CloudFrontFunction(edge_code(Config(), {}))
    pages = {entry.key for entry in store.entries("") if is_page(entry.key)}
    for folder in sorted(set(map(folder_of, pages))):
        target = edge("GET", f"/{url_path(folder)}", _AS_PIP)
        needs_json = isinstance(target, Fetch) and target.uri.endswith("index.json")
        if needs_json and f"{folder}index.json" not in pages:
            head = store.head(f"{folder}index.html")
            if head and not head.is_ours:
                yield head


def _copy(store: Store, page: Head, twin: str) -> bool:
    try:
        store.copy(page.entry.key, page.entry.etag, twin, None, _HEADERS, page.entry.size)
    except ConflictError:
        return False  # the indexer has taken the folder over meanwhile
    return True


if __name__ == "__main__":
    main()
