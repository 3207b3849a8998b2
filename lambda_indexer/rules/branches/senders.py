"""Which branches sent a file, and from what commit time, as the upload's metadata says."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.rules.limits import (
    MAX_BRANCHES_PER_FILE,
    MAX_FIELD_LENGTH,
)
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.rules.model.times import parse_time

# Upload metadata by which `wheel-upload` hands on the branches of the object that it replaces.
EARLIER_BRANCHES = "earlier-branches"


class UploadMetadata(Struct, frozen=True):
    branches: tuple[str, ...]  # the branches of the uploads it replaced, then its own
    commit_time: str | None
    warnings: tuple[str, ...]


def parse_upload_metadata(metadata: Mapping[str, str]) -> UploadMetadata:
    """Read what `aws s3 cp --metadata` attached, leaving out what is unreadable."""
    values = {key.lower().replace("_", "-"): value.strip() for key, value in metadata.items()}
    warnings = []
    branch = values.get("branch", "").removeprefix("refs/heads/").removeprefix("refs/tags/")
    if "branch" in values and not branch:
        warnings.append("its branch is empty, and is left out.")
    commit_time = parse_time(values.get("commit-time", ""))
    if "commit-time" in values and commit_time is None:
        shown = values["commit-time"][:MAX_FIELD_LENGTH]
        warnings.append(f"its commit-time {shown!r} is not ISO 8601 or epoch seconds: left out.")
    # An overlong branch is cut, not dropped: a wheel with no branch may enter nightly.
    sent = (*values.get(EARLIER_BRANCHES, "").split(), branch)
    branches = dict.fromkeys(each[:MAX_FIELD_LENGTH] for each in sent if each)
    return UploadMetadata(tuple(branches), commit_time, tuple(warnings))


def with_branches(file: FileFacts, branches: Mapping[str | None, str]) -> FileFacts:
    """The file with these branches and their times. None is dropped once a branch is known."""
    named = [(branch, since) for branch, since in branches.items() if branch]
    first, since = named[0] if named else (None, file.uploaded)
    return replace(
        file,
        branch=first,
        branch_since=None if since == file.uploaded else since,
        other_branches=tuple(named[1:MAX_BRANCHES_PER_FILE]),
    )
