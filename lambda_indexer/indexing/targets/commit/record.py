"""The record of a commit: its uploads and seals become .metadata files, marks and a state."""

from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from lambda_indexer.indexing.changes import Change, Changes, PutOnce, Save
from lambda_indexer.indexing.index import Index
from lambda_indexer.indexing.invalidation import Invalidate
from lambda_indexer.indexing.marks import DeleteMark, EnsureMark, missing_marks
from lambda_indexer.indexing.news.notes import Note, Notes
from lambda_indexer.indexing.news.uploads import upload_events
from lambda_indexer.indexing.page_changes import list_folders
from lambda_indexer.indexing.sources import Sources
from lambda_indexer.indexing.targets import Stage, Target
from lambda_indexer.indexing.targets.commit.cached import stale_keys
from lambda_indexer.indexing.targets.commit.reading import FileReader
from lambda_indexer.indexing.targets.commit.seal_check import SealCheck
from lambda_indexer.indexing.targets.commit.seals import SealsPlan
from lambda_indexer.indexing.targets.commit.state import next_state
from lambda_indexer.rules.files.kinds import is_built
from lambda_indexer.rules.keys import METADATA_SUFFIX, commit_of, root_of
from lambda_indexer.storage.state.documents import Versioned
from lambda_indexer.storage.state.files import MARKS, CommitState, commit_file, emptied_key
from lambda_indexer.storage.store import Entry

_PUTS_WORTH_A_TRIAL = 8


class Record(Struct, frozen=True):
    """The result of planning a commit's record: its state before and after, and its listing."""

    before: Versioned[CommitState]  # as stored
    state: CommitState  # as it must be
    listing: Mapping[str, Entry]
    is_complete: bool  # false if large files are left for a later pass


class CommitRecord(Target):
    """The target that updates a commit's state file from the listing of its folder."""

    stage = Stage.RECORD

    def __init__(
        self,
        index: Index,
        commit: str,
        folder_spellings: Iterable[str] = (),
        *,
        event_keys: Collection[str] = (),
        has_expired: bool = False,
        reread: bool = False,
        is_preview: bool = False,
    ) -> None:
        """A preview hashes no file unless `reread` is set, so its plan must not be applied."""
        self._index, self.name = index, commit
        self._spellings, self._event_keys = frozenset(folder_spellings), event_keys
        self._has_expired, self._is_preview = has_expired, is_preview
        self._announced = {key for key in event_keys if commit_of(root_of(key)) == commit}
        self.notes = Notes()
        self.reader = FileReader(index, reread=reread, hashes=reread or not is_preview)
        self._seal_check = SealCheck(index, reread=reread, hashes=reread or not is_preview)
        self.expects_seals = False  # a channel has just copied a file of it
        self.fresh: set[str] = set()  # the keys of the uploads that no state knew of
        self.planned: Record | None = None
        self.saved: Record | None = None  # the last plan that was applied

    def read(self) -> None:
        self._before = commit_file(self.name).read(self._index.store)
        self._index.report_damage(self._before.damage)

    def plan(self, sources: Sources | None = None) -> Changes:
        index, before, listing = self._index, self._before, self._list()
        old = before.value
        reading = self.reader.read(old.files, listing, self._event_keys)
        known = {file.without_pins for file in old.files}
        self.fresh.update(file.key for file in reading.files if file.without_pins not in known)
        state = next_state(
            index, self.name, before, reading.files, listing, has_expired=self._has_expired
        )
        sealing: list[list[Change]] = []
        if self._may_have_seals(state):
            # A lifecycle rule that takes an upload withdraws no seal: only an operator does.
            spared = {*listing, *state.expired}
            seals = SealsPlan(index, self.name, self._seal_check, old, state.files, spared)
            state, sealing = replace(state, seals=seals.seals), seals.waves(listing)
        self.planned = Record(before, state, listing, reading.is_complete)

        # The state is saved after the puts, so that a crash between them makes the retry redo them.
        puts: list[Change] = [*reading.puts, *map(PutOnce, self._marks_to_put(old, state))]
        # One put goes first, so that a worker that loses a race wastes only that one.
        trial = 1 if len(puts) > _PUTS_WORTH_A_TRIAL else 0
        return Changes(
            puts[:trial],
            [*puts[trial:], *self._notes(self.planned)],
            *sealing,
            self._invalidation(old, state),
            [Save(commit_file(self.name), before, state)] if before.differs_from(state) else [],
            (DeleteMark(MARKS + mark) for mark in sorted(old.marks - state.marks)),
            self._emptied_mark(state),
        )

    def applied(self, sources: Sources | None = None) -> None:
        self.saved, self._event_keys = self.planned, ()
        if sources and self.saved and self.saved.before.differs_from(self.saved.state):
            sources.in_scope[self.name] = self.saved.state  # just saved, so as good as just read

    def _list(self) -> dict[str, Entry]:
        folders = {self.name, *self._spellings, *self._before.value.folder_spellings}
        if self._before.damage:
            folders.add(self.name.upper())
        return list_folders(self._index, folders)

    def _notes(self, record: Record) -> list[Note]:
        if self._is_preview:
            return []
        change = (record.before, record.state, record.listing)
        return self.notes.of(upload_events(self._index, self.name, *change, self._announced))

    def _may_have_seals(self, state: CommitState) -> bool:
        """False for a nightly, which is spared the listing of its seals."""
        channels = map(self._index.channel, state.channels)
        is_known = self.expects_seals or bool(self._before.value.seals)
        return is_known or any(channel.lists_seals for channel in channels)

    def _marks_to_put(self, old: CommitState, state: CommitState) -> list[str]:
        new = {MARKS + mark for mark in state.marks - old.marks}
        # A delete of a mark that was once dropped may have landed after the mark was put back.
        doubted = state.marks & (old.marks if self._index.is_repair else old.dropped_marks)
        return sorted({*new, *missing_marks(self._index, {MARKS + mark for mark in doubted} - new)})

    def _invalidation(self, old: CommitState, state: CommitState) -> list[Change]:
        stale = stale_keys(old, state)
        if not stale or self.name in self._index.decisions().hidden_commits:  # paths cost money
            return []
        return [Invalidate([*stale, *(key + METADATA_SUFFIX for key in stale if is_built(key))])]

    def _emptied_mark(self, state: CommitState) -> list[Change]:
        """Put an empty commit's `emptied_key`. It names the state's ETag, so comes a pass later."""
        etag = self._before.etag
        if state.files or etag is None or self._before.differs_from(state):
            return []
        return [EnsureMark(emptied_key(self.name, etag))]
