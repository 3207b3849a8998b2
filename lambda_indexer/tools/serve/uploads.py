"""Takes a file from PyPI's upload form, with the checks that `wheel-upload` makes."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from urllib.parse import parse_qsl

import msgspec

from lambda_indexer.errors import RequestError, shown, unknown_name
from lambda_indexer.rules.files.attestations import suffix_of
from lambda_indexer.rules.files.kinds import is_upload, why_ignored
from lambda_indexer.rules.keys import commit_of
from lambda_indexer.rules.limits import MAX_FILENAME_LENGTH
from lambda_indexer.rules.model.facts import CommitFacts
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.settings import Config, is_unmerged
from uploader.attestations import read_attestations, send_attestations
from uploader.bucket import Bucket
from uploader.build import Provenance, as_metadata
from uploader.check import refuse_project_as_variant
from uploader.files import WheelFile, read_file
from uploader.options import commit_time_of, variant_of
from uploader.send import send_one

_PARAMETERS = ("branch", "commit-time")


@dataclass(frozen=True)
class Destination:
    """What an upload's URL says."""

    build: Provenance
    variant: str | None

    @classmethod
    def of(cls, path: str, query: str) -> "Destination":
        """`path` is `<commit>/[<variant>/]`."""
        folder, _, variant = path.removesuffix("/").partition("/")
        if not (commit := commit_of(folder)):
            raise RequestError(
                f"{shown(folder)} is not a commit. Upload to /_upload/<commit>/, with the full 40 "
                "or 64 hex digits."
            )
        given = _parameters(query)
        branch = as_metadata(given["branch"]) if "branch" in given else ""
        time = (
            commit_time_of(given["commit-time"], "commit-time") if "commit-time" in given else None
        )
        build = Provenance(commit, branch, time, "the URL", is_unmerged(branch))
        return cls(build, variant_of(variant, "The folder") if variant else None)


@dataclass(frozen=True)
class Form:
    filename: str
    content: BinaryIO
    sha256: str
    attestations: str  # a JSON list


def take(form: Form, to: Destination, bucket: Bucket, config: Config) -> str:
    """Check the file, store it with its attestations, and return its key."""
    _check_name(form.filename, config)
    with tempfile.TemporaryDirectory(prefix="wheel-index-") as folder:
        path = Path(folder, form.filename)
        with form.content as content, path.open("wb") as copy:
            shutil.copyfileobj(content, copy)
        file = read_file(path, to.build, to.variant)
        _check_file(file, form, to, config)
        attestations = read_attestations(_save_attestations(form, path), [file])
        if not send_one(bucket, file, to.build, config):
            # PyPI's words, by which twine knows a file to skip.
            raise RequestError(
                f"File already exists ({form.filename!r}, with other bytes). "
                "Only `wheel-upload --force` replaces it."
            )
        list(send_attestations(bucket, attestations, force=False))
    return file.facts.key


def _parameters(query: str) -> Mapping[str, str]:
    given: dict[str, str] = {}
    # A plus is a time zone's or a branch's own: neither can have a space.
    for name, value in parse_qsl(query.replace("+", "%2B"), keep_blank_values=True):
        if name not in _PARAMETERS:
            raise RequestError(unknown_name("parameter", name, _PARAMETERS))
        if name in given:
            raise RequestError(f"The URL gives {name} twice.")
        if not value.strip():  # a wheel with no branch may enter nightly
            raise RequestError(f"The URL's {name} is empty. Is a variable unset?")
        given[name] = value.strip()
    return given


def _check_name(name: str, config: Config) -> None:
    is_plain = name.isprintable() and not {*"/\\"} & {*name}
    if not (is_plain and is_upload(name) and len(name.encode()) <= MAX_FILENAME_LENGTH):
        raise RequestError(f"{shown(name)} is not the name of a wheel or a source archive.")
    if why := why_ignored(name, config):
        raise RequestError(f"{name} would be held: {why}")


def _check_file(file: WheelFile, form: Form, to: Destination, config: Config) -> None:
    if file.facts.sha256 and form.sha256 not in ("", file.facts.sha256):
        raise RequestError(
            f"{form.filename} does not have the form's sha256_digest. Send it again."
        )
    verdicts = classify(CommitFacts((file.facts,)), config)
    refuse_project_as_variant(verdicts.placed, to.variant, "The folder")
    for held in verdicts.held:
        raise RequestError(f"{form.filename} would be held: {held.reason}")


def _save_attestations(form: Form, beside: Path) -> list[Path]:
    try:
        bodies = msgspec.json.decode(form.attestations or "[]", type=list[msgspec.Raw])
    except (ValueError, RecursionError) as error:
        raise RequestError("The form's attestations are not a JSON list.") from error
    paths = {Path(f"{beside}{suffix_of(bytes(body))}"): bytes(body) for body in bodies}
    if len(paths) < len(bodies):
        raise RequestError("The form has two attestations of one kind.")
    for path, body in paths.items():
        path.write_bytes(body)
    return list(paths)
