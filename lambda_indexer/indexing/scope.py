"""What a reconcile is asked to bring up to date."""

from collections.abc import Collection, Mapping

from msgspec import Struct, field

from lambda_indexer.indexing.news.notes import Note
from lambda_indexer.rules.keys import parse_key


class Scope(Struct, frozen=True):
    commits: Mapping[str, Collection[str]] = field(default_factory=dict)  # -> folder spellings
    # Channels to visit even if no commit touches them -> keys that may be stray copies.
    channels: Mapping[str, Collection[str]] = field(default_factory=dict)
    reread: bool = False  # read files that have not changed
    ends_reindex: bool = False  # every commit in the bucket has been offered to these channels
    event_keys: Collection[str] = ()  # the keys that events named, if events led here
    expired_keys: Collection[str] = ()  # the event keys that a lifecycle rule deleted
    catalogue: Collection[str] = ()  # catalogue folders to check, whatever commits they have
    trusts_catalogue: bool = False  # another reconcile checks all of the catalogue's folders
    # A channel to skip. The caller reconciles it later, passing the skipped commits as `offered`.
    deferred: str | None = None
    offered: Mapping[str, Collection[str]] = field(default_factory=dict)  # commit -> its projects
    notes: Collection[Note] = ()  # of events to send once the pages bear them out
    is_routine: bool = False  # a sweep, which has no cause to think that anything has changed

    @classmethod
    def of_events(cls, keys: Collection[str], expired: Collection[str] = ()) -> "Scope":
        """The scope of the commits that these keys are under. Events only say where to look."""
        commits: dict[str, set[str]] = {}
        for file in filter(None, map(parse_key, keys)):
            commits.setdefault(file.commit, set()).add(file.root)
        return cls(commits, event_keys=frozenset(keys), expired_keys=expired)
