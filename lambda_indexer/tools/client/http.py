"""The HTTP client through which both commands read an index."""

import base64
import hashlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import msgspec
import urllib3
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from lambda_indexer import __version__
from lambda_indexer.errors import RequestError, WheelIndexError
from lambda_indexer.tools.client.credentials import Credentials, credentials_for, without_tokens

_SECONDS_PER_READ = 20
_MAX_PAGE_BYTES = 16 << 20
_CHUNK_BYTES = 256 << 10
_MAX_REDIRECTS = 10
_CONNECTIONS_KEPT = 8
_PAUSES_BEFORE_RETRIES: tuple[float, ...] = (0.5, 1.5)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_DEFAULT_PORTS = {"http": 80, "https": 443}

T = TypeVar("T")


class SiteError(WheelIndexError):
    """The index cannot be read, which says nothing about what it holds."""


class UnauthorizedError(SiteError):
    """The index answers 401: it wants a token, or another one."""


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    content_type: str  # without parameters such as the charset
    body: bytes
    server: str = ""  # what the Server header calls it

    def page(self, kind: type[T]) -> T:
        """The body, decoded as a JSON page of this type. Any status but 200 is an error."""
        if self.status != 200:
            raise SiteError(f"{self.url} answers {self.status}.")
        try:
            return msgspec.json.decode(self.body, type=kind)
        except (ValueError, RecursionError) as error:
            raise SiteError(f"{self.url} is no page of a wheel index. Is the URL right?") from error


@dataclass(frozen=True)
class Site:
    """An index's address, and the token that goes with each request to it."""

    url: str  # with no credentials and no final slash
    credentials: Credentials | None = None

    @classmethod
    def at(cls, text: str) -> "Site":
        """The site at a URL as a user gave it. Credentials come from that, or else from netrc."""
        # No message quotes the text: a token in a malformed URL could stand anywhere.
        try:
            url = urlsplit(text.strip())
            is_plain = url.port != 0 and "@" not in url.path + url.query + url.fragment
        except ValueError:
            is_plain = False
        if not (is_plain and url.scheme in _DEFAULT_PORTS and url.hostname):
            raise SiteError(
                "The index's URL must look like https://HOST[/PATH], or "
                "https://NAME:TOKEN@HOST[/PATH] with the token percent-encoded."
            )
        path = re.sub(r"/index\.(html|json)$", "", url.path).rstrip("/")
        return cls(f"{url.scheme}://{url.netloc.rpartition('@')[2]}{path}", credentials_for(url))

    def ask(self, path: str, most: int = _MAX_PAGE_BYTES) -> Reply:
        """The answer at a percent-encoded path, whatever its status, cut at `most` bytes."""
        return self._request(path, {}, lambda body: body.read(most))

    def get(
        self,
        path: str,
        headers: Mapping[str, str] = {},
        most: int = _MAX_PAGE_BYTES,
        *,
        retry: bool = True,
    ) -> Reply:
        """The answer at a percent-encoded path, cut at `most` bytes. A 401 is an error."""
        return self._admitted(self._request(path, headers, lambda body: body.read(most), retry))

    def download(
        self, path: str, target: Path, report: Callable[[int], None] = lambda _: None
    ) -> str:
        """Stream a file to disk, and return its SHA-256. `report` gets the bytes done so far."""

        def save(body: BaseHTTPResponse) -> bytes:
            digest = hashlib.sha256()
            try:
                with target.open("wb") as file:
                    # Undecoded: some servers call a .tar.gz a gzip-encoded tar.
                    while body.status == 200 and (chunk := body.read(_CHUNK_BYTES, False)):
                        file.write(chunk)
                        digest.update(chunk)
                        report(file.tell())
            except OSError as error:  # the disk's, since urllib3 wraps the network's
                raise RequestError(f"Cannot write {target}: {error.strerror}.") from error
            return digest.digest()

        reply = self._admitted(self._request(path, {}, save))
        if reply.status != 200:
            raise SiteError(f"{reply.url} answers {reply.status}.")
        return reply.body.hex()

    def _admitted(self, reply: Reply) -> Reply:
        if reply.status != 401:
            return reply
        if self.credentials:
            raise UnauthorizedError(
                f"{self.url} refuses the token from {self.credentials.source} (401). It is "
                "mistyped or revoked: ask the index's operator for another."
            )
        raise UnauthorizedError(
            f"{self.url} is private (401), and no token was given. Add `machine "
            f"{urlsplit(self.url).hostname} login NAME password TOKEN` to ~/.netrc, or put "
            "NAME:TOKEN@ before the host in the URL."
        )

    def _request(
        self,
        path: str,
        headers: Mapping[str, str],
        read: Callable[[BaseHTTPResponse], bytes],
        retry: bool = True,
    ) -> Reply:
        """GET a path, and again after a passing fault. urllib3 would not retry a broken body."""
        url, pauses = f"{self.url}/{path}", list(_PAUSES_BEFORE_RETRIES if retry else ())
        while True:
            try:
                with self._open(url, headers) as response:
                    if not (pauses and response.status in _PASSING_STATUSES):
                        kind = response.headers.get("Content-Type", "").partition(";")[0]
                        body, server = read(response), response.headers.get("Server", "")
                        return Reply(url, response.status, kind.strip().lower(), body, server)
            except (HTTPError, OSError, ValueError) as error:
                if not pauses:
                    cause = without_tokens(str(error.__cause__ or error))
                    raise SiteError(f"Cannot read {url}: {cause}.") from error
            time.sleep(pauses.pop(0))

    def _open(self, url: str, headers: Mapping[str, str]) -> BaseHTTPResponse:
        """Follow redirects, choosing the proxy and whether to send the token anew for each."""
        for _ in range(_MAX_REDIRECTS):
            sent = {"User-Agent": f"wheel-index/{__version__}", **headers}
            if self.credentials and self._is_own(url):
                sent["Authorization"] = _basic(f"{self.credentials.name}:{self.credentials.token}")
            response = _connections(_proxy_for(url)).request(
                "GET", url, headers=sent, redirect=False, preload_content=False
            )
            if not (location := response.get_redirect_location()):
                return response
            response.close()
            url = urljoin(url, location)
        raise HTTPError("it redirects without end")

    def _is_own(self, url: str) -> bool:
        """Whether a URL has the index's scheme, host and port, or only moves them to https."""
        own, asked = _origin(self.url), _origin(url)
        return asked == own or (own, asked) == (("http", own[1], 80), ("https", own[1], 443))


def _basic(login: str) -> str:
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def _origin(text: str) -> tuple[str | None, str | None, int | None]:
    url = parse_url(text)
    return url.scheme, url.host, url.port or _DEFAULT_PORTS.get(url.scheme or "")


def _proxy_for(text: str) -> str | None:
    """The proxy that the environment names for a URL, since urllib3 does not look there."""
    url = urlsplit(text)
    return None if proxy_bypass(url.netloc) else getproxies().get(url.scheme)


@cache
def _connections(proxy: str | None) -> urllib3.PoolManager:
    """The pool of connections through a proxy, or of direct ones."""
    options: dict[str, Any] = {
        "maxsize": _CONNECTIONS_KEPT,
        "timeout": _SECONDS_PER_READ,
        "retries": False,
    }
    if not proxy:
        return urllib3.PoolManager(**options)
    address = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    login, _, host = address.netloc.rpartition("@")
    headers = {"Proxy-Authorization": _basic(unquote(login))} if login else {}
    return urllib3.ProxyManager(f"{address.scheme}://{host}", proxy_headers=headers, **options)
