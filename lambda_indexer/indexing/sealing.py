"""Copies a file to its seal, for a release channel that is about to list it.

The channel only makes the copy. The commit's record then checks it and takes it in, so that all
channels agree on which seal stands. See `targets/commit/seals.py`.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from msgspec import Struct, field
from msgspec.structs import replace

from lambda_indexer.errors import OBJECT_ERRORS, ArchivedError, ConflictError, DeniedError
from lambda_indexer.indexing.follow_up import note_skipped
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.rules.channels.kind import PooledChannel
from lambda_indexer.rules.keys import commit_of, root_of
from lambda_indexer.rules.layout import SEALED
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.seals import seal_key
from lambda_indexer.storage.scheduling import check_time
from lambda_indexer.storage.state.files import Part
from lambda_indexer.storage.store import CACHE_FOR_GOOD, SIGNATURE, Headers

# Object metadata, by which a release's pages stay as they were when the state is lost.
UPLOADED, COMMIT_TIME = "uploaded", "commit-time"
_BYTES_A_SECOND, _LONGEST_SECONDS = 20e6, 300  # what to allow for a copy


class Sealer(Struct):
    """What the channels of one reconcile know of each other's copies."""

    under_way: dict[str, object] = field(default_factory=dict)  # by the seal's key
    unsealable: set[FileFacts] = field(default_factory=set)  # left off the pages, until the sweep

    def due(
        self, channel: PooledChannel, parts: Mapping[str, Part], sources: Sources
    ) -> list[Placed]:
        """The files that must be sealed before the channel's pages may be written."""
        files = [
            file
            for part in (parts.values() if channel.lists_seals else ())
            for file in channel.select(part.commits, sources.decisions)
            if file.is_readable and not file.facts.is_sealed
            if file.commit not in part.older_than_seals and file.facts not in self.unsealable
        ]
        for file in files:
            if isinstance(error := sources.failures.get(file.commit), OBJECT_ERRORS):
                sources.skip(file.commit, error)
                self.unsealable.add(file.facts)
            elif error:
                raise error
        return list({f.facts: f for f in files if f.facts not in self.unsealable}.values())

    def listable(self, channel: PooledChannel, parts: Mapping[str, Part]) -> Mapping[str, Part]:
        """The parts, in which a file that could not be sealed counts as unreadable."""
        files = self.unsealable if channel.lists_seals else ()
        return with_changed(parts, files, problem="it could not be sealed.")


def with_changed(
    parts: Mapping[str, Part], files: Iterable[FileFacts], **fields: object
) -> Mapping[str, Part]:
    """The parts, with these fields set in the facts of these files."""
    changed = {file: replace(file, **fields) for file in files}

    def update(part: Part) -> Part:
        commits = {
            commit: replace(facts, files=tuple(changed.get(file, file) for file in facts.files))
            for commit, facts in part.commits.items()
        }
        return replace(part, commits=commits)

    return {name: update(part) for name, part in parts.items()} if changed else parts


class Seal(Struct, frozen=True):
    file: FileFacts
    sealer: Sealer = field(default_factory=Sealer)

    @property
    def key(self) -> str:
        return seal_key(self.file)

    def make(self, index: Index) -> bool:
        if self.sealer.under_way.setdefault(self.key, self) is not self:
            return True  # a version and stable want it in the same pass
        try:
            with suppress(ConflictError):  # it is there now, or the record will find a new upload
                self._copy(index)
        except (ArchivedError, DeniedError) as error:
            if self._is_readable(index):
                # No file could be sealed, so the channel's pages had better stay as they are.
                raise DeniedError(
                    f"{error}. The function must be allowed to write under {SEALED}. Until then no "
                    "release's page changes, whatever is decided: send the request again after."
                ) from error
            self.sealer.unsealable.add(self.file)
            note_skipped(index, commit_of(root_of(self.file.key)) or "", error)
            return False
        finally:
            del self.sealer.under_way[self.key]
        return True

    def _copy(self, index: Index) -> None:
        file = self.file
        metadata = {SIGNATURE: file.sha256 or "", UPLOADED: file.uploaded}
        metadata |= {COMMIT_TIME: file.commit_time} if file.commit_time else {}
        headers = Headers("application/octet-stream", CACHE_FOR_GOOD, metadata)
        if index.store.head(self.key) is None:  # some stores ignore the condition
            # A function that is killed in a copy keeps its message from others for over an hour.
            check_time(index.scheduler, min(file.size / _BYTES_A_SECOND, _LONGEST_SECONDS))
            index.store.copy(file.key, file.etag, self.key, None, headers, file.size)

    def _is_readable(self, index: Index) -> bool:
        with suppress(ArchivedError, DeniedError):
            index.store.read(self.file.key, self.file.etag, 0, 1)
            return True
        return False
