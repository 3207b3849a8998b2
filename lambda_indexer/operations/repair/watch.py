"""The sweep's look at nightly: it tells of stale slots, and of a nightly that has stopped."""

from collections.abc import Collection, Iterable

from lambda_indexer.errors import OBJECT_ERRORS, ConflictError
from lambda_indexer.indexing.follow_up import note_skipped
from lambda_indexer.indexing.index import Index, Metric
from lambda_indexer.indexing.news.notes import tell
from lambda_indexer.indexing.targets.channel.stored import read_channel
from lambda_indexer.operations.services import Services
from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.account.events import MOST_NAMED, STALE, STOPPED, Event, event
from lambda_indexer.rules.channels.highlights import Highlight
from lambda_indexer.rules.channels.summaries import Summary
from lambda_indexer.rules.layout import NIGHTLY
from lambda_indexer.rules.model.times import seconds_between
from lambda_indexer.storage.state.files import NEWS_FILE, NewsState


def watch_nightly(services: Services) -> None:
    index = services.index
    try:
        summaries = read_channel(index, NIGHTLY, every_part=False).summaries
        troubles = troubles_in(services, summaries)
        ages = (_age(index, build) for build in _newest_of_each(summaries))
        # Also when they are 0, which ends an alarm.
        index.observer.count(Metric.STALE_SLOTS, sum(len(a.slots) for a in stale_in(summaries)))
        index.observer.count(Metric.NIGHTLY_AGE, max(ages, default=0))
        for each in troubles:
            index.observer.warn(each.text)
        if index.send_events:
            before = NEWS_FILE.read(index.store)
            tell(index, (each for each in troubles if each.id not in before.value.told))
            told = NewsState(frozenset(each.id for each in troubles))
            NEWS_FILE.save(index.store, before, told, creates=before.etag is None)
    except ConflictError:
        pass  # another sweep has told the same
    except OBJECT_ERRORS as error:
        note_skipped(index, "The look at nightly", error)


def stale_in(summaries: Iterable[Summary]) -> list[Alert]:
    return [alert for summary in summaries for alert in summary.alerts if alert.kind == "stale"]


def troubles_in(services: Services, summaries: Collection[Summary]) -> list[Event]:
    events = [
        event(
            STALE,
            (alert.project, alert.variants),
            alert.text,
            commit=alert.commit,
            project=alert.project,
            variant=next(iter(alert.variants or ())) or None,
            slots=alert.slots[:MOST_NAMED],
        )
        for alert in stale_in(summaries)
    ]
    for last in _newest_of_each(summaries) if services.silent_days else ():
        if _age(services.index, last) > services.silent_days * 86400:
            build = f"{last.version} of {last.uploaded[:10]}"
            text = f"Nightly has had no new build of {last.project} since {build}."
            fields = {"commit": last.commit, "project": last.project}
            events.append(event(STOPPED, last.project, text, **fields))
    return events


def _newest_of_each(summaries: Iterable[Summary]) -> list[Highlight]:
    """Each project's newest build. One that still builds must not hide another that has stopped."""
    builds = (build for summary in summaries for build in summary.highlights)
    return list({b.project: b for b in sorted(builds, key=lambda b: b.uploaded)}.values())


def _age(index: Index, build: Highlight) -> float:
    return max(seconds_between(build.uploaded, index.scheduler.now()), 0)
