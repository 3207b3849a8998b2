"""The index that a server hosts: its bucket, its config of the moment, and its read tokens."""

import math
import threading
import time
from collections.abc import Container, Mapping

from lambda_indexer.indexing.index import OWN_ETAGS_KEPT, Index
from lambda_indexer.memo import Memo
from lambda_indexer.rules.keys import parse_location
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.aws.clients import client
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.storage.scheduling import Threads
from lambda_indexer.tools.bucket import config_in_force, following, handing_on, stored_config
from lambda_indexer.tools.serve.log import Log
from lambda_indexer.tools.serve.web import Origin, Served, Web
from lambda_indexer.tools.tokens.in_bucket import BucketTokens
from lambda_indexer.tools.webhook import webhook_sender

_KEPT_SECONDS = 5  # the config and the tokens


class Hosted:
    def __init__(
        self,
        location: str,
        config: Config | None,
        log: Log,
        *,
        endpoint_url: str | None = None,
        redirects: bool = False,
    ) -> None:
        """With no `config`, it follows the one that the index publishes."""
        self.log, self.endpoint_url, self._given = log, endpoint_url, config
        s3 = client("s3", endpoint_url, signature_version="s3v4")
        self.origin = Origin(s3, *parse_location(location), redirects)
        self.store = S3Store(s3, self.origin.bucket, self.origin.prefix)
        self.stopping = threading.Event()
        self._send_events = webhook_sender()
        self._tokens = _KnownTokens(BucketTokens(self.store))
        self._own_etags = Memo[str](OWN_ETAGS_KEPT)
        self._configs: tuple[Config, Mapping[str, Config]] | None = None
        self._lock, self._followed = threading.Lock(), -math.inf
        self._follow_config()

    def respond(self, method: str, path: str, headers: Mapping[str, str]) -> Served:
        """Answer by a config that is seconds old at most, since the index may turn private."""
        self._follow_config(_KEPT_SECONDS)
        return self._web.respond(method, path, headers)

    def _follow_config(self, unless_within: float = 0) -> None:
        with self._lock:
            if (now := time.monotonic()) < self._followed + unless_within:
                return
            config = self._given or config_in_force(self.store)
            nested = {name: self._nested_config(name) for name in config.nested}
            if (config, nested) != self._configs:
                self._configs, self.config = (config, nested), config
                self._web = Web(self.origin, config, nested, self._tokens)
            self._followed = now

    def index(self) -> Index:
        """The index for one job. The pages are served by the same config from now on."""
        self._follow_config()
        config = self.config
        scheduler = _UntilStopped(self.stopping)
        send = self._send_events or handing_on(self.store)
        index = Index(
            self.store, config, scheduler, self.log, send_events=send, own_etags=self._own_etags
        )
        return index if self._given else following(index)

    def _nested_config(self, folder: str) -> Config:
        """One that has published no config yet counts as private, since it may prove to be."""
        store = S3Store(self.origin.s3, self.origin.bucket, f"{self.origin.prefix}{folder}/")
        return stored_config(store, lambda _: None) or Config(private=True)


class _UntilStopped(Threads):
    """Runs out of time when the server stops, so that work ends at its next safe point."""

    def __init__(self, stopping: threading.Event) -> None:
        super().__init__()
        self._stopping = stopping

    def seconds_left(self) -> float:
        return 0 if self._stopping.is_set() else math.inf


class _KnownTokens:
    """The hashes of the read tokens. A new one counts at once, and a revoked one for seconds."""

    def __init__(self, tokens: BucketTokens) -> None:
        self._tokens, self._lock = tokens, threading.Lock()
        self._digests: Container[str] = ()
        self._read = -math.inf

    def __contains__(self, digest: object) -> bool:
        asked = time.monotonic()
        if asked < self._read + _KEPT_SECONDS and digest in self._digests:
            return True
        with self._lock:  # those that wait here share the next read
            if self._read < asked:
                began = time.monotonic()
                self._digests, self._read = self._tokens.read(), began
            return digest in self._digests
