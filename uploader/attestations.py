"""Sends the PEP 740 attestations that stand beside the uploaded files."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lambda_indexer.rules.files.attestations import MAX_BYTES, SUFFIXES, why_not_of
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.tools.terminal import warn
from uploader.errors import UploadError, UsageError
from uploader.files import WheelFile, unreadable

if TYPE_CHECKING:
    from uploader.bucket import Bucket


@dataclass(frozen=True)
class Attestation:
    file: WheelFile
    subject: FileFacts  # the upload that it attests


def read_attestations(paths: Sequence[Path], files: Sequence[WheelFile]) -> list[Attestation]:
    """Pair each attestation with the file beside it. One of other bytes is an error."""
    places = {
        Path(f"{file.path}{suffix}").absolute(): (file.facts, suffix)
        for file in files
        for suffix in SUFFIXES
    }
    found = []
    for path in paths:
        if path.absolute() not in places:
            names = " or ".join(f"<file>{suffix}" for suffix in SUFFIXES)
            warn(f"Passing over {path.name}: it is not {names} of a file that is uploaded.")
            continue
        subject, suffix = places[path.absolute()]
        try:
            with path.open("rb") as opened:
                body = opened.read(MAX_BYTES + 1)
        except OSError as error:
            raise unreadable(error) from error
        if why := why_not_of(body, subject.sha256):
            raise UsageError(
                f"{path.name} cannot go with its file: {why}. Sign again, or remove it."
            )
        sha256 = hashlib.sha256(body).hexdigest()
        facts = FileFacts(subject.key + suffix, len(body), "", subject.uploaded, sha256=sha256)
        found.append(Attestation(WheelFile(path, facts), subject))
    return found


def send_attestations(
    bucket: "Bucket", found: Sequence[Attestation], *, force: bool
) -> Iterator[str]:
    """Upload each attestation, unless its key holds one of the same file. Yield what was done."""
    for each in found:
        key = each.file.facts.key
        stored, where = bucket.look(each.file.facts, lambda _: None), bucket.location.uri(key)
        # Each signing gives other bytes, so a job's second run must not be a conflict.
        is_kept = stored and (
            stored.has_same_bytes
            or not (force or why_not_of(bucket.start_of(key, stored), each.subject.sha256))
        )
        if is_kept:
            yield f"Already there: {where}"
        elif (rival := bucket.put(each.file, {}, stored, lambda _: None)) and (
            not rival.has_same_bytes
        ):
            raise UploadError(f"{where} is being written by others. Try again.")
        else:
            yield f"{'Replaced' if stored else 'Uploaded'} {where}"
