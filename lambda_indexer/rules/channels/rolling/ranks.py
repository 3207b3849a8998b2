"""Spells a build's rank so that the best build sorts first, as S3 lists keys."""

import hashlib

from packaging.version import Version

from lambda_indexer.memo import cached
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.rules.model.names import parse_version
from lambda_indexer.rules.model.times import digits_of_time, parse_time, time_of_digits

_REVERSED = str.maketrans("0123456789abcdef", "fedcba9876543210")


def reversed_hex(text: str) -> str:
    """Text whose hex digits sort the other way round. It is its own inverse."""
    return text.translate(_REVERSED)


def rank_name(version: Version, time: str, commit: str, *, is_by_time: bool = False) -> str:
    """The name of a build's mark. It ends with the full version, to which exclusions apply."""
    fields = [_ascending(version), digits_of_time(time)]
    rank = "-".join((*(reversed(fields) if is_by_time else fields), commit))
    return f"{reversed_hex(rank)}-{version}"


def parse_rank_name(name: str) -> tuple[Version, str]:
    """The full version and the commit in a mark's name."""
    *_, commit, version = name.split("-")
    return parse_version(version), reversed_hex(commit)


def is_rank_name(name: str, *, is_by_time: bool) -> bool:
    """Whether `rank_name` could have produced this name."""
    try:
        time = time_in(name, is_by_time=is_by_time)
        version, commit = parse_rank_name(name)
    except (ValueError, IndexError):
        return False
    is_possible = parse_time(time) == time and commit_of(commit) == commit
    return is_possible and name == rank_name(version, time, commit, is_by_time=is_by_time)


def time_in(name: str, *, is_by_time: bool) -> str:
    return time_of_digits(reversed_hex(name.split("-")[0 if is_by_time else 1]))


def branch_tag(branch: str) -> str:
    """A short hash that stands for a branch in a lane's name."""
    return hashlib.sha256(branch.encode()).hexdigest()[:16]


def past_its_version(name: str) -> str:
    """Text that sorts after every name of this public version, and before those of older ones."""
    return f"{name.partition('-')[0]}~"


@cached(256)
def _ascending(version: Version) -> str:
    """Hex digits that sort as PEP 440 sorts public versions."""

    def number(value: int) -> str:
        return f"{len(str(value)):02x}{value}"

    release = list(version.release)
    while release and not release[-1]:
        release.pop()
    if version.pre:
        stage = str(("a", "b", "rc").index(version.pre[0]) + 1) + number(version.pre[1])
    else:
        stage = "0" if version.post is None and version.dev is not None else "4"
    post = "0" if version.post is None else f"1{number(version.post)}"
    dev = "1" if version.dev is None else f"0{number(version.dev)}"
    return f"{''.join(map(number, (version.epoch, *release)))}00{stage}{post}{dev}"
