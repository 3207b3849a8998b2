"""What a file's name says, whatever its kind."""

from typing import TypeAlias

from msgspec import Struct
from packaging.version import Version

from lambda_indexer.memo import cached

OsLevel: TypeAlias = tuple[int, ...]  # of macOS or glibc, say; empty where a tag names none
# One object for each spelling, since comparing two that are the same object costs nothing.
parse_version = cached(16384)(Version)


class RunsOn(Struct, frozen=True, order=True, cache_hash=True):
    """What a wheel runs on, less the OS version: a newer manylinux replaces an older one."""

    python: str
    abi: str
    system: str
    architecture: str

    @property
    def platform(self) -> str:
        return "any" if self.system == "any" else f"{self.system}_{self.architecture}"

    def shares_platform(self, other: "RunsOn") -> bool:
        return self.platform == other.platform or "any" in (self.system, other.system)

    def overlaps(self, other: "RunsOn") -> bool:
        """Whether one interpreter may be able to take both."""
        is_broad = not {self.abi, other.abi}.isdisjoint(("abi3", "none"))
        return self.shares_platform(other) and (is_broad or self.abi == other.abi)


class FileName(Struct, frozen=True, cache_hash=True):
    """A parsed file name. `public` is `version` without its local version (after the +)."""

    filename: str
    project: str
    version: Version
    public: Version
    spelt_version: str
    runs_on: tuple[RunsOn, ...] = ()
    os_levels: tuple[OsLevel, ...] = ()  # the lowest for each of `runs_on`
    wheel_label: str = ""  # a wheel variant's (PEP 825)

    def os_level(self, runs_on: RunsOn) -> OsLevel:
        return self.os_levels[self.runs_on.index(runs_on)]


class BadName(Struct, frozen=True):
    reason: str
