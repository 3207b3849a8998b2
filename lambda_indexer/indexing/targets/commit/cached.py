"""Which of a commit's keys a CDN must forget. Each path costs money.

A file that a lifecycle rule deleted is left to the cache, unless other bytes come under its key.
"""

from collections.abc import Sequence

from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.storage.state.files import CommitState


def next_expired(
    old: CommitState, files: Sequence[FileFacts], *, has_expired: bool
) -> dict[str, str]:
    hashes = {file.key: file.sha256 for file in old.files if file.sha256 and has_expired}
    present = {file.key for file in files}
    return {key: sha256 for key, sha256 in (old.expired | hashes).items() if key not in present}


def stale_keys(old: CommitState, new: CommitState) -> list[str]:
    now = {file.key: file for file in new.files}
    changed = [
        file.key for file in old.files if file.sha256 and not _is_same(file, now.get(file.key))
    ]
    back = [key for key, sha256 in old.expired.items() if key in now and now[key].sha256 != sha256]
    return [key for key in changed if key not in new.expired] + back


def _is_same(old: FileFacts, new: FileFacts | None) -> bool:
    """Whether the bytes are known to be the same. A broken file has its last good hash."""
    if new is None or new.sha256 != old.sha256:
        return False
    return new.etag == old.etag or not (old.problem or new.problem)
