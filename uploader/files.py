"""Finds the wheels on disk, and reads the facts that the indexer will read."""

import glob
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from lambda_indexer.rules.files.attestations import SUFFIX as ATTESTATION
from lambda_indexer.rules.files.kind import UnusableError
from lambda_indexer.rules.files.kinds import SUFFIXES, is_indexed, kind_of
from lambda_indexer.rules.files.sdist import SDIST
from lambda_indexer.rules.limits import MAX_FILES_PER_COMMIT
from lambda_indexer.rules.model.facts import FileFacts, problem_before_reading
from lambda_indexer.rules.model.times import stamp
from lambda_indexer.rules.settings import Config
from lambda_indexer.tools.progress import Report, in_parallel
from lambda_indexer.tools.terminal import count, say
from uploader.build import Provenance
from uploader.errors import UploadError, UsageError

# Stands in for the commit when --check finds none.
NO_COMMIT = "0" * 40
_CHUNK_BYTES = 1 << 20
_EVERY_KIND = Config(sdists=True, link_hosts=("any",))


@dataclass(frozen=True)
class WheelFile:
    """A file to upload: a wheel, a source archive, a links.txt or an attestation."""

    path: Path
    facts: FileFacts
    warnings: tuple[str, ...] = ()


def find_files(arguments: Sequence[str]) -> tuple[list[Path], list[Path]]:
    """The files for the index to list, and the attestations."""
    named = dict.fromkeys(path for text in arguments for path in _expand(text))
    paths = [path for path in named if not path.name.endswith(ATTESTATION)]
    if not paths:
        raise UsageError("An attestation is uploaded with its wheel. Name both, as in 'dist/*'.")
    if len(paths) > MAX_FILES_PER_COMMIT:
        raise UsageError(
            f"{len(paths):,} wheels are past the limit of {MAX_FILES_PER_COMMIT:,} for a commit."
        )
    return paths, [path for path in named if path.name.endswith(ATTESTATION)]


def without_unlisted_sdists(paths: Sequence[Path], config: Config) -> list[Path]:
    """Pass over source archives unless the index lists them, as a build leaves one in dist/.

    With nothing else to upload they stay, so that the check refuses them.
    """
    others = [path for path in paths if config.sdists or kind_of(path.name) is not SDIST]
    if not others:
        return list(paths)
    for path in paths:
        if path not in others:
            say(
                f"Passing over {path.name}: source archives are uploaded only with `sdists = true`."
            )
    return others


def read_files(paths: Sequence[Path], build: Provenance, variant: str | None) -> list[WheelFile]:
    now = stamp(datetime.now(UTC))

    def read(path: Path, report: Report) -> WheelFile:
        return read_file(path, build, variant, report, now)

    try:
        sizes = {path: path.stat().st_size for path in paths}
        files = dict(in_parallel(f"Checking {count(len(sizes), 'wheel')}", sizes, read))
    except OSError as error:
        raise unreadable(error) from error
    return _one_per_key([files[path] for path in paths])


def read_file(
    path: Path,
    build: Provenance,
    variant: str | None,
    report: Report = lambda _: None,
    now: str = "",
) -> WheelFile:
    """`now` stands in for the time of its upload."""
    key = "/".join(filter(None, (build.commit or NO_COMMIT, variant, path.name)))
    now = now or stamp(datetime.now(UTC))
    facts = FileFacts(key, path.stat().st_size, "", now, build.branch or None, build.commit_time)
    with path.open("rb") as file:
        return _inspect(WheelFile(path, facts), file, report)


def unreadable(error: OSError) -> UploadError:
    return UploadError(f"Cannot read {error.filename or 'a wheel'}: {error.strerror}.")


def _expand(text: str) -> list[Path]:
    """The files that an argument names. Windows expands no glob, and no shell an empty one."""
    names = [text] if os.path.lexists(text) else sorted(glob.glob(text, recursive=True))
    if not names:
        raise UsageError(f"No file matches {text!r}. Was the wheel built, and into that folder?")
    for name in names:
        if os.path.isdir(name):
            pattern = os.path.join(name, f"*{SUFFIXES[0]}")
            raise UsageError(f"{name!r} is a folder. Name its wheels, as in {pattern!r}.")
        if not (is_indexed(os.path.basename(name), _EVERY_KIND) or name.endswith(ATTESTATION)):
            raise UsageError(
                f"{name!r} is not a wheel, a source archive, a links.txt or an attestation."
            )
        if not os.path.isfile(name):
            raise UsageError(f"{name!r} is a broken link, or not a regular file.")
    return [Path(name) for name in names]


def _inspect(wheel: WheelFile, file: BinaryIO, report: Report) -> WheelFile:
    def read(start: int, end: int) -> bytes:
        file.seek(start)
        return file.read(end - start)

    facts = wheel.facts
    if problem := problem_before_reading(facts.key, facts.size):
        return WheelFile(wheel.path, replace(facts, problem=problem))
    try:
        found = kind_of(facts.key).read(facts.filename, facts.size, read)
    except UnusableError as error:
        return WheelFile(wheel.path, replace(facts, problem=str(error)))
    digest = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(_CHUNK_BYTES):
        digest.update(chunk)
        report(file.tell())
    facts = replace(
        facts,
        sha256=digest.hexdigest(),
        is_renamed=found.is_renamed,
        links=found.links,
        description=found.description,
    )
    return WheelFile(wheel.path, facts, found.warnings)


def _one_per_key(files: Sequence[WheelFile]) -> list[WheelFile]:
    by_key: dict[str, WheelFile] = {}
    for file in files:
        first = by_key.setdefault(file.facts.key, file)
        if first.facts != file.facts:
            raise UsageError(
                f"{first.path} and {file.path} have one name but other bytes. "
                "Upload each on its own, with its --variant."
            )
    return list(by_key.values())
