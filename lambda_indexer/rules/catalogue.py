"""What the catalogue says of one commit, and where in it the commit stands."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct, json

from lambda_indexer.rules.account.commit import (
    account_of,
    channels_of,
    listed_alone,
    time_of_commit,
)
from lambda_indexer.rules.account.yanks import newest_alerts
from lambda_indexer.rules.channels.rolling.ranks import reversed_hex
from lambda_indexer.rules.channels.routing import (
    ON_LANDING_PAGE,
)
from lambda_indexer.rules.layout import BUILDS
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, names_among, per_commit
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.model.times import digits_of_time, time_of_digits
from lambda_indexer.rules.settings import Config

BUILDS_PER_PAGE = 40  # on average
_MARK = re.compile(r"[6-9a-f]{6}/[6-9a-f]{11}-[0-9a-f]{40}([0-9a-f]{24})?\.[0-9a-f]{16}")
_FOLDER = re.compile(BUILDS + r"/([0-9]{4})-([0-9]{2})/([0-9]{11})-([0-9a-f]{40,64})")


class CatalogueEntry(Struct, frozen=True):
    commit: str
    version: str | None  # the highest public one of its main wheels
    branch: str | None  # if several sent files, one of nightly's is preferred
    time: str  # its commit-time, else its first upload
    variants: dict[str, list[str]]  # "" for a default with no name -> its platforms
    default: str | None  # the default variant's name, if it has that variant
    projects: list[str]  # the main ones
    channels: list[str]  # its version's and its branch's, unless it is kept out of them
    # Variant -> a wheel's platforms, with spaces between -> the number and bytes of such wheels.
    wheels: dict[str, dict[str, tuple[int, int]]]
    held: int  # how many of its files
    yanked: int
    yank_reason: str | None
    excluded: dict[str, str]  # nightly or releases -> the reason
    pinned: str | None  # the reason
    yanks: list[str] = []  # a sentence for each


class Position(NamedTuple):
    """A commit's place in the catalogue. A newer one is greater."""

    time: str
    commit: str

    @property
    def starts_page(self) -> bool:
        """Whether a page starts here. The hash decides, so upload order does not matter."""
        return zlib.crc32(self.commit.encode()) % BUILDS_PER_PAGE == 0

    @property
    def month(self) -> str:
        return f"{BUILDS}/{self.time[:7]}"

    @property
    def folder(self) -> str:
        """The folder of the page that starts here. These sort oldest first."""
        return f"{self.month}/{digits_of_time(self.time)[6:]}-{self.commit}"

    @property
    def mark(self) -> str:
        """The prefix of this position's marks. These sort newest first."""
        # A folder for each month, since a server on a file system lists a folder by reading it all.
        digits = digits_of_time(self.time)
        return reversed_hex(f"{digits[:6]}/{digits[6:]}-{self.commit}")

    @classmethod
    def of_folder(cls, folder: str) -> "Position | None":
        match = _FOLDER.fullmatch(folder)
        return cls(time_of_digits(match[1] + match[2] + match[3]), match[4]) if match else None

    @classmethod
    def of_mark(cls, name: str) -> "Position":
        digits, _, commit = reversed_hex(name.partition(".")[0]).partition("-")
        return cls(time_of_digits(digits_of_time(digits)), commit)


def is_catalogue_mark(name: str) -> bool:
    return _MARK.fullmatch(name) is not None


def is_catalogue_folder(folder: str) -> bool:
    """Whether a folder is the catalogue's: its front page's, a month's or an older page's."""
    return bool(
        re.fullmatch(BUILDS + r"(/[0-9]{4}-[0-9]{2})?", folder) or _FOLDER.fullmatch(folder)
    )


def fields_of_entry(entry: CatalogueEntry) -> dict[str, Any]:
    """An entry's fields, without any that a subclass such as `BuildRow` adds."""
    return {name: getattr(entry, name) for name in CatalogueEntry.__struct_fields__}


def mark_of(entry: CatalogueEntry) -> str:
    """The name of an entry's mark. Its digest tells whether a stored page has this very entry."""
    digest = hashlib.sha256(json.encode(fields_of_entry(entry))).hexdigest()[:16]
    return f"{Position(entry.time, entry.commit).mark}.{digest}"


def entry_of(
    commit: str, facts: CommitFacts, config: Config, decisions: Decisions
) -> CatalogueEntry | None:
    """A commit's catalogue entry. None if it has no files, or is being pruned."""
    if (time := time_of_commit(facts.files)) is None or commit in decisions.hidden_commits:
        return None
    return _entry(facts, commit, time, config, decisions)


@per_commit
def _entry(
    facts: CommitFacts, commit: str, time: str, config: Config, decisions: Decisions
) -> CatalogueEntry:
    account = account_of(commit, facts, config, decisions)
    wheels = [f for f in account.placed if f.name.runs_on and not f.external]
    mains = [file for file in wheels if file.is_main]
    names = [file.name for file in mains] or names_among(file.key for file in facts.files)
    channels = channels_of(commit, facts, config, decisions) - set(ON_LANDING_PAGE)
    listed = listed_alone(channels, commit, facts, config, decisions)
    sizes = _sizes(mains or wheels)
    return CatalogueEntry(
        commit=commit,
        version=str(max(name.public for name in names)) if names else None,
        branch=next(iter(account.branches), None),
        time=time,
        variants={v: sorted({p for key in own for p in key.split()}) for v, own in sizes.items()},
        default=next((file.variant for file in mains if file.is_default and file.variant), None),
        projects=sorted({file.name.project for file in mains}),
        channels=[name for name, files in listed.items() if files],
        wheels=sizes,
        held=len(account.held),
        yanked=sum(len(yank.paths) for yank in account.yanks),
        yank_reason=min((yank.reason for yank in account.yanks), default=None),
        excluded=account.excluded,
        pinned=account.pinned,
        yanks=[alert.text for alert in newest_alerts(account.yanks)],
    )


def _sizes(wheels: Sequence[Placed]) -> dict[str, dict[str, tuple[int, int]]]:
    sizes: dict[tuple[str, str], list[int]] = defaultdict(list)
    for file in wheels:
        platforms = " ".join(sorted({each.platform for each in file.name.runs_on}))
        sizes[file.variant or "", platforms].append(file.facts.size)
    by_variant: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for (variant, platforms), each in sorted(sizes.items()):
        by_variant[variant][platforms] = (len(each), sum(each))
    return dict(by_variant)
