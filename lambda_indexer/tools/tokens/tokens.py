"""Makes and revokes read tokens. Only a token's hash is stored."""

import hashlib
import re
import secrets
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Protocol, TypeAlias

import msgspec

from lambda_indexer.errors import RequestError, unknown_name

# It lets a secret scanner know a token, and this command tell one from a name.
PREFIX = "wheelindex_"
_NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")


class Record(msgspec.Struct, frozen=True):
    """A token's name and age."""

    name: str
    created: str | None = None


Records: TypeAlias = Mapping[str, Record]  # by the token's hash


class TokenStore(Protocol):
    def read(self) -> Records: ...

    def update(self, change: Callable[[Records], Records]) -> None:
        """Store what `change` makes of the records. It may run again, even on its own result."""


def add_token(store: TokenStore, name: str) -> str:
    """Make a token and return it. It cannot be shown again."""
    name = name.strip().lower()
    if not _NAME.fullmatch(name) or PREFIX in name:  # not echoed: it may be a token
        raise RequestError(
            "A token's name takes up to 64 letters, digits and any of . _ @ -, starts with a "
            f"letter or digit, and does not contain {PREFIX}."
        )
    token = PREFIX + secrets.token_hex(24)
    record = Record(name, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")

    def add(records: Records) -> Records:
        if any(each.name == name for key, each in records.items() if key != digest(token)):
            raise RequestError(f"There is a token named {name!r}. Revoke it, or use a new name.")
        return {**records, digest(token): record}

    store.update(add)
    return token


def revoke_token(store: TokenStore, name_or_token: str) -> str:
    """Delete a token, given itself or its name, and return its name."""
    given, found = name_or_token.strip().lower(), dict[str, Record]()

    def delete(records: Records) -> Records:
        found.update({k: v for k, v in records.items() if given == v.name or digest(given) == k})
        if not found and PREFIX in given:
            raise RequestError("The store does not have this token. Is it revoked already?")
        if not found:
            raise RequestError(unknown_name("token", given, (v.name for v in records.values())))
        return {key: record for key, record in records.items() if key not in found}

    store.update(delete)
    return next(iter(found.values())).name


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
