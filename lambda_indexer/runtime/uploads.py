"""Picks out the uploads that S3 events name."""

from collections.abc import Iterable

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.rules.files.attestations import subject_of
from lambda_indexer.rules.keys import FileKey, misplaced_hint, parse_key, root_of
from lambda_indexer.rules.layout import SEALED
from lambda_indexer.rules.seals import upload_key
from lambda_indexer.runtime.events import ObjectEvent
from lambda_indexer.storage.probe import PROBES, answer_probe


def uploads_in(
    index: Index, bucket: str, prefix: str, events: Iterable[ObjectEvent]
) -> list[FileKey]:
    """The index's uploads that these events name, deleted ones included. Also answers probes."""
    observer, uploads = index.observer, list[FileKey]()
    for each in events:
        key = each.key.removeprefix(prefix)
        if each.bucket != bucket:
            observer.warn("An event for another bucket is passed over.", bucket=each.bucket)
        elif not each.key.startswith(prefix) or root_of(key) in index.config.nested:
            continue
        elif key.startswith(PROBES):
            _answer(index, key)
        elif key.startswith(SEALED):  # the indexer's own copy needs no second look
            uploads += filter(None, [] if each.is_upload else [parse_key(upload_key(key))])
        elif upload := parse_key(subject_of(key) if each.is_upload else key):
            uploads.append(upload)
        elif each.is_upload and (hint := misplaced_hint(key)):
            observer.warn(f"A wheel outside any commit is not indexed. {hint}", key=each.key)
            observer.count(Metric.MISPLACED)
    return uploads


def expired_keys(prefix: str, events: Iterable[ObjectEvent]) -> list[str]:
    """The keys that a lifecycle rule deleted."""
    return [each.key.removeprefix(prefix) for each in events if each.is_expiry]


def _answer(index: Index, probe: str) -> None:
    """Answer a probe. A failure is only logged: `wheel-index doctor` must ring no alarm."""
    try:
        answer_probe(index.store, probe)
    except WheelIndexError as error:
        index.observer.warn(f"A probe is left unanswered: {error}")
