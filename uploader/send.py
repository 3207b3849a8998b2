"""Sends a build's wheels, leaving alone those that are there already."""

from collections.abc import Sequence

from lambda_indexer.rules.branches.names import branch_channel
from lambda_indexer.rules.branches.senders import EARLIER_BRANCHES
from lambda_indexer.rules.settings import Config, is_unmerged
from lambda_indexer.tools.progress import Report, in_parallel
from lambda_indexer.tools.terminal import complain, count, say
from uploader.bucket import Bucket, Existing
from uploader.build import DETACHED, UNKNOWN, Provenance
from uploader.errors import Exit, UploadError
from uploader.faults import status_of
from uploader.files import WheelFile

_MOST_BYTES_HANDED_ON = 1500  # S3 takes 2 KB of metadata


def send(
    bucket: Bucket, files: Sequence[WheelFile], build: Provenance, config: Config, *, force: bool
) -> Exit:
    """Upload the files, or none of them if one would replace other bytes without `force`."""
    uri = bucket.location.uri
    sizes = {file: file.facts.size for file in files}
    title = f"Comparing {count(len(sizes), 'wheel')}"
    found = dict(in_parallel(title, sizes, lambda file, report: bucket.look(file.facts, report)))

    # Refused as a whole, so that one commit does not mix the wheels of two builds.
    taken = [f for f in files if (stored := found[f]) and not _may_replace(stored, build, config)]
    if taken and not force:
        for file in taken:
            complain(
                f"{uri(file.facts.key)} already holds other bytes, so nothing was uploaded. "
                "--force replaces them, and breaks lock files that hold their hash."
            )
        return Exit.CONFLICT

    for file in files:
        if (stored := found[file]) and _says_it_all(stored, build, force=force):
            say(f"Already there: {uri(file.facts.key)}")
            del sizes[file]

    def put(file: WheelFile, report: Report) -> Existing | None:
        found[file], rival = _put(bucket, file, found[file], build, config, force, report)
        return rival

    code = Exit.OK
    for file, rival in in_parallel(f"Uploading {count(len(sizes), 'wheel')}", sizes, put):
        stored, where = found[file], uri(file.facts.key)
        if rival and not rival.has_same_bytes:
            complain(f"Another build put other bytes at {where} first. They stay.")
            code = Exit.CONFLICT
        elif rival:
            say(f"Already there: {where}")
        elif stored and stored.has_same_bytes and build.branch not in stored.branches:
            say(f"Added the branch {build.branch} to {where}")
        else:
            say(f"{'Replaced' if stored else 'Uploaded'} {where}")
    return code


def send_one(bucket: Bucket, file: WheelFile, build: Provenance, config: Config) -> bool:
    """Upload one file, and print nothing. False if its key has other bytes, which stay."""
    stored = bucket.look(file.facts, _unreported)
    if stored and not _may_replace(stored, build, config):
        return False
    if stored and _says_it_all(stored, build, force=False):
        return True
    _, rival = _put(bucket, file, stored, build, config, False, _unreported)
    return rival is None or rival.has_same_bytes


def _unreported(done: int) -> None:
    pass


def _put(
    bucket: Bucket,
    file: WheelFile,
    stored: Existing | None,
    build: Provenance,
    config: Config,
    force: bool,
    report: Report,
) -> tuple[Existing | None, Existing | None]:
    """Return the object that the put was to replace, and the one that stays if it did not."""
    for _ in range(2):  # another branch may send these same bytes meanwhile
        try:
            rival = bucket.put(file, _metadata(build, stored), stored, report)
        except UploadError as error:
            is_forbidden = status_of(error.__cause__) == 403
            if force or not (is_forbidden and stored and _loses_nothing(stored, build, config)):
                raise
            return stored, stored
        if not (rival and rival.has_same_bytes) or _says_it_all(rival, build, force=False):
            return stored, rival
        stored = rival
    uri = bucket.location.uri(file.facts.key)
    raise UploadError(f"{uri} is being written by others. Try again.")


def _may_replace(stored: Existing, build: Provenance, config: Config) -> bool:
    """Whether the stored object may be overwritten without --force.

    The same bytes may. So may unmerged code's, by a build from one of nightly's branches.
    """
    is_merged = build.branch != "" and not (
        build.is_unmerged or config.nightly.refusal(build.branch)
    )
    were_unmerged = bool(stored.branches) and all(map(is_unmerged, stored.branches))
    return stored.has_same_bytes or (is_merged and were_unmerged)


def _says_it_all(stored: Existing, build: Provenance, *, force: bool) -> bool:
    """Whether the stored object has our bytes and metadata, so that nothing need be sent.

    S3 cannot edit metadata, so adding a branch means sending the same bytes again.
    """
    has_branch = build.branch in (*stored.branches, DETACHED, UNKNOWN, "")
    has_time = not force or build.commit_time in (None, stored.commit_time)
    return stored.has_same_bytes and has_branch and has_time


def _loses_nothing(stored: Existing, build: Provenance, config: Config) -> bool:
    """Whether our bytes are stored, and adding our branch would list them nowhere new."""
    gates, earlier = (config.nightly, config.releases), stored.branches or (None,)
    opens = any(gate.refusal_of_all(earlier) and not gate.refusal(build.branch) for gate in gates)
    return stored.has_same_bytes and not opens and not branch_channel(build.branch, config)


def _metadata(build: Provenance, replaced: Existing | None) -> dict[str, str]:
    """The metadata to send: the build's, plus the replaced object's branches and commit time.

    The indexer may not have read that object yet.
    """
    if replaced is None:
        return build.metadata
    earlier = " ".join(b for b in replaced.branches if b != build.branch and b.isascii())
    handed_on = {
        EARLIER_BRANCHES: f"{earlier} "[:_MOST_BYTES_HANDED_ON].rpartition(" ")[0],
        "commit-time": replaced.commit_time,
    }
    return {name: value for name, value in handed_on.items() if value} | build.metadata
