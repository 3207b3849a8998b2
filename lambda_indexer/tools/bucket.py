"""Opens an index by its bucket, for the commands that run the indexer in their own process."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from lambda_indexer.config import published_config
from lambda_indexer.errors import ConfigError, StoreError
from lambda_indexer.indexing.index import Index, Silence
from lambda_indexer.rules.account.events import Event
from lambda_indexer.rules.keys import as_prefix, url_path
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.aws import cdn
from lambda_indexer.storage.scheduling import Threads
from lambda_indexer.storage.state.files import COMMITS, NEWS_FILE
from lambda_indexer.storage.store import Headers, Store
from lambda_indexer.tools.terminal import warn
from lambda_indexer.tools.webhook import webhook_sender

_ROOT = "index.json"


def stored_config(store: Store, warn: Callable[[str], object] | None = None) -> Config | None:
    """The config that the index publishes, if it has yet. With `warn`, unknown keys only warn."""
    head = store.head(_ROOT)
    if not (head and head.is_ours and (blob := store.get(_ROOT))):
        return None
    with suppress(ValueError, RecursionError):
        if found := published_config(msgspec.json.decode(blob.body, type=dict[str, Any]), warn):
            return found
    raise ConfigError("The config published in index.json is unreadable: pass --config.")


def config_in_force(store: Store, warn: Callable[[str], object] | None = None) -> Config:
    """The config to use where none is given, so that forgetting --config rewrites nothing."""
    if config := stored_config(store, warn):
        return config
    if next(store.entries(COMMITS, most=1), None):
        raise ConfigError("This index has not published its config yet: pass --config.")
    return Config()


def following(index: Index) -> Index:
    """For an index whose config was read from its bucket: one that cannot publish it over a newer.

    Otherwise a job that began before `private` was set could end after it, and take it back.
    """
    return replace(index, store=cast(Store, _KeepingConfig(index.store, index.config)))


class ConfigChangedError(StoreError):
    """The index published another config while a job ran."""


class _KeepingConfig:
    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def put(self, key: str, body: bytes, expect: str | None, headers: Headers) -> str:
        if key == _ROOT and stored_config(self._store, lambda _: None) not in (None, self._config):
            raise ConfigChangedError("The index's config changed meanwhile. Run this again.")
        return self._store.put(key, body, expect, headers)


def terminal_index(store: Store, config: Config, distribution: str | None = None) -> Index:
    """An index that warns on the terminal. It invalidates changed files in a given distribution."""
    path = os.environ.get("WHEEL_INDEX_CDN_PATH", "").strip()
    distribution = distribution or os.environ.get("WHEEL_INDEX_DISTRIBUTION_ID")
    invalidate = (
        partial(cdn.invalidate, cdn.site(distribution, path))
        if distribution
        else partial(_warn_of_cdn, path)
    )
    return Index(
        store, config, Threads(), _Warnings(), invalidate, webhook_sender() or handing_on(store)
    )


def handing_on(store: Store) -> Callable[[Sequence[Event]], bool] | None:
    """For a process with no webhook: leaves events to the server or function that sends them."""
    return (lambda _: False) if store.head(NEWS_FILE.key) else None


def _warn_of_cdn(path: str, keys: Iterable[str]) -> None:
    paths = " ".join(f"/{as_prefix(path)}{url_path(key)}" for key in keys)
    warn(
        f"A CDN may go on serving the old bytes of {paths}. Invalidate them there; "
        "for CloudFront, setting WHEEL_INDEX_DISTRIBUTION_ID does so."
    )


class _Warnings(Silence):
    def warn(self, message: str, **fields: object) -> None:
        warn(message)
