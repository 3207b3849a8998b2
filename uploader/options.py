"""Parses and checks the command line of `wheel-upload`."""

import argparse
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from lambda_indexer import __version__
from lambda_indexer.rules.keys import as_prefix, commit_of, parse_location
from lambda_indexer.rules.model.times import parse_time
from lambda_indexer.rules.settings import VARIANT_NAME, normalise_variant
from lambda_indexer.tools.client.credentials import without_tokens
from lambda_indexer.tools.client.http import Site, SiteError
from uploader.errors import UsageError

BASE_TIMEOUT, TIMEOUT_PER_GB = 300, 45  # seconds; the indexer may have to hash and copy each byte
_BUCKET_NAME = re.compile(r"[A-Za-z0-9._-]{3,255}")


@dataclass(frozen=True)
class Location:
    """Where an index is stored: a bucket, and a key prefix in it."""

    bucket: str
    prefix: str

    def uri(self, key: str) -> str:
        return f"s3://{self.bucket}/{self.prefix}{key}"


@dataclass(frozen=True)
class Options:
    wheels: Sequence[str]
    location: Location | None  # None with --check
    site: Site | None
    config: Path | None
    variant: str | None
    commit: str | None
    branch: str | None
    commit_time: str | None
    force: bool
    index: bool
    wait: bool
    timeout: float | None  # seconds; None leaves it to the files' size


def parse_options(argv: Sequence[str] | None, environment: Mapping[str, str]) -> Options:
    given = _parser().parse_intermixed_args(argv)
    for name, value in vars(given).items():
        # An unset variable must not turn a variant's wheel into the default, or a branch into none.
        if isinstance(value, str) and not value.strip():
            raise UsageError(f"--{name.replace('_', '-')} is empty. Is a variable unset?")
    if given.check and (given.wait or given.index):
        other = "--wait" if given.wait else "--index"
        raise UsageError(f"--check uploads nothing, so it cannot go with {other}.")
    if given.timeout is not None and not given.wait:
        raise UsageError("--timeout goes with --wait.")
    return Options(
        wheels=given.wheels,
        location=None if given.check else _location(given.bucket, environment),
        site=_site(given.url or environment.get("WHEEL_INDEX_URL", "").strip()),
        config=Path(given.config) if given.config else None,
        variant=given.variant and variant_of(given.variant, "--variant"),
        commit=given.commit and given.commit.strip(),
        branch=given.branch and given.branch.strip(),
        commit_time=given.commit_time and commit_time_of(given.commit_time, "--commit-time"),
        force=given.force,
        index=given.index,
        wait=given.wait,
        timeout=given.timeout and _timeout(given.timeout),
    )


def _location(flag: str | None, environment: Mapping[str, str]) -> Location:
    text = (flag or environment.get("WHEEL_INDEX_BUCKET", "")).strip()
    if not text:
        raise UsageError("Give --bucket NAME (or set WHEEL_INDEX_BUCKET), or --check.")
    bucket, prefix = parse_location(text)
    if not _BUCKET_NAME.fullmatch(bucket) or not prefix.isprintable():
        shown = without_tokens(text)
        raise UsageError(f"{shown!r} is not a bucket. Give NAME, NAME/PREFIX or s3://NAME/PREFIX.")
    if any(map(commit_of, prefix.split("/"))):
        raise UsageError(f"{text!r} names a commit. Leave it out: it is added for you.")
    if not flag and not prefix:  # the pair of variables that the function reads
        prefix = environment.get("WHEEL_INDEX_PREFIX", "").strip()
    return Location(bucket, as_prefix(prefix))


def _site(url: str) -> Site | None:
    try:
        return Site.at(url) if url else None
    except SiteError as error:
        raise UsageError(str(error)) from None


def variant_of(text: str, source: str) -> str:
    variant = normalise_variant(text)
    if not VARIANT_NAME.fullmatch(variant):
        raise UsageError(f"{source} {text!r} is not a variant's name, such as cpu or cu129.")
    return variant


def commit_time_of(text: str, source: str) -> str:
    if time := parse_time(text):
        return time
    raise UsageError(f"{source} {text!r} is not ISO 8601 or epoch seconds.")


def _timeout(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise UsageError(f"--timeout must be 0 or more seconds, not {seconds:g}.")
    return seconds


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{without_tokens(message)}. See wheel-upload --help.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "wheel-upload",
        usage="%(prog)s [options] WHEEL...",
        description="Check wheels by the index's own rules, then upload them.",
        epilog="Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a wheel is held, "
        "4 other bytes are under its key, 5 not listed in time.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("wheels", nargs="+", metavar="WHEEL", help="a wheel, or a glob such as 'dist/*.whl'")
    add("-V", "--version", action="version", version=__version__)
    add("--check", action="store_true", help="say where each wheel would go, and upload nothing")
    add("--force", action="store_true", help="replace other bytes under the same key")
    add("--index", action="store_true", help="write the pages too, where no Lambda or server does")
    add("--wait", action="store_true", help="wait until listed, then print how to install")
    default = f"{BASE_TIMEOUT}, and {TIMEOUT_PER_GB} more for each GB"
    add("--timeout", type=float, metavar="SECONDS", help=f"for --wait (default: {default})")
    add = parser.add_argument_group("the index").add_argument
    add("--bucket", metavar="NAME[/PREFIX]", help="its bucket (default: $WHEEL_INDEX_BUCKET)")
    add("--url", help="its URL, with NAME:TOKEN@ if it is private (default: $WHEEL_INDEX_URL)")
    add("--config", metavar="FILE", help="its config (default: the one published at --url)")
    add = parser.add_argument_group("the build").add_argument
    add("--variant", metavar="NAME", help="upload to <commit>/NAME/")
    add("--commit", help="a full hash, or a name that git knows (default: from CI, or git)")
    add("--branch", metavar="NAME", help="(default: from CI, or git)")
    add("--commit-time", metavar="TIME", help="ISO 8601 or epoch seconds (default: from git or CI)")
    return parser
