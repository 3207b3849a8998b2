"""The interface of a kind of uploaded file: how it is named, read and listed."""

import re
from collections.abc import Callable
from typing import TypeAlias

from msgspec import Struct

from lambda_indexer.rules.model.names import FileName
from lambda_indexer.rules.settings import Config

ReadRange: TypeAlias = Callable[[int, int], bytes]  # gives a file's bytes from a start to an end


class ExternalFile(Struct, frozen=True, omit_defaults=True):
    """One line of a `links.txt`."""

    url: str  # without its fragment; the line itself if it has a problem
    sha256: str | None = None
    problem: str | None = None


class Contents(Struct, frozen=True):
    metadata: bytes = b""
    requires_python: str | None = None
    is_renamed: bool = False  # only its file name has its local version
    links: tuple[ExternalFile, ...] = ()
    description: str | None = None  # a wheel variant's, as JSON
    pins: tuple[str, ...] | None = None  # a wheel's
    warnings: tuple[str, ...] = ()


class UnusableError(Exception):
    """Raised for a file that must be held. The message is the reason."""


class FileKind(Struct, frozen=True):
    suffix: str  # the bucket's event filter must let it through
    # Raises ValueError. None for a kind that only names other files, and is not listed itself.
    parse_name: Callable[[str], FileName] | None
    # Takes the file's name and size. Raises UnusableError.
    read: Callable[[str, int, ReadRange], Contents]
    # Why the config has no use for a file of this name. A built one is then held. Any other is
    # left alone, as any other object under a commit is.
    why_ignored: Callable[[str, Config], str | None] = lambda *_: None
    # A built file competes in slots, claims releases, and has a .metadata file and an entry in
    # `metadata.json`, to which this function gives its own fields.
    built_fields: Callable[[FileName], dict[str, str | None]] | None = None
    only_names: re.Pattern[str] | None = None  # set if a later kind has the same suffix

    def takes(self, key: str) -> bool:
        filename = key.rpartition("/")[2]
        is_named = self.only_names is None or self.only_names.fullmatch(filename)
        return f"/{key}".endswith(self.suffix) and bool(is_named)

    @property
    def is_built(self) -> bool:
        return self.built_fields is not None
