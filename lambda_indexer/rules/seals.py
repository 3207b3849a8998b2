"""Seals: the copies under `_sealed/` to which a release's pages link, and which CI cannot change.

A seal's key is `_sealed/<commit>/<SHA-256>/<path under the commit>`, so it names its bytes.
"""

import re

from msgspec.structs import replace

from lambda_indexer.rules.keys import parse_key
from lambda_indexer.rules.layout import SEALED
from lambda_indexer.rules.model.facts import CommitFacts, FileFacts, per_commit

LOST = "its seal is gone, and the upload no longer has those bytes."
_SEAL = re.compile(SEALED + r"([0-9a-f]{40}|[0-9a-f]{64})/([0-9a-f]{64}|unhashed)/(.+)")


def seal_key(file: FileFacts) -> str:
    """Where these bytes of an upload are sealed. Only a dry run has files with no hash."""
    upload = parse_key(file.key)
    assert upload is not None
    return f"{SEALED}{upload.commit}/{file.sha256 or 'unhashed'}/{upload.path}"


def served_key(file: FileFacts) -> str:
    """The object that has a file's bytes: its seal, or else the upload."""
    return seal_key(file) if file.is_sealed else file.key


def upload_key(key: str) -> str:
    """For a seal, the key of the upload that it was copied from. Any other key as it is."""
    seal = _SEAL.fullmatch(key)
    return f"{seal[1]}/{seal[3]}" if seal else key


def hash_in(key: str) -> str | None:
    seal = _SEAL.fullmatch(key)
    return seal[2] if seal else None


@per_commit
def as_released(facts: CommitFacts) -> CommitFacts:
    """A commit's facts with each seal in place of its upload.

    The branches and their times stay the upload's, since a seal does not decide a version's owner.
    """
    seals = {seal.key: seal for seal in facts.seals}
    files = (_in_place_of(seals[f.key], f) if f.key in seals else f for f in facts.files)
    return CommitFacts(tuple(files), facts.claims)


def differences(facts: CommitFacts) -> dict[str, str]:
    """How each upload that is not what its release has differs from that, by key."""
    uploads, found = {file.key: file for file in facts.files}, {}
    for seal in facts.seals:
        upload = uploads[seal.key]
        if seal.problem:
            found[seal.key] = f"its sealed copy cannot be listed: {seal.problem}"
        elif upload.sha256 != seal.sha256 or upload.size != seal.size:
            found[seal.key] = (
                f"the upload differs from the release, whose SHA-256 stays {seal.sha256}."
            )
    return found


def _in_place_of(seal: FileFacts, upload: FileFacts) -> FileFacts:
    if not upload.was_read:  # whoever sent a broken file has no say in the release
        upload = replace(upload, branch=None, branch_since=None, other_branches=())
    since = upload.branches[upload.branch]
    return replace(
        seal,
        branch=upload.branch,
        branch_since=None if since == seal.uploaded else since,
        other_branches=upload.other_branches,
        all_pins=upload.all_pins if upload.sha256 == seal.sha256 else seal.all_pins,
    )
