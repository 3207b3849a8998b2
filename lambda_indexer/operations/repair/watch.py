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
        troubles, newest = troubles_in(services, summaries), _newest(summaries)
        # Also when they are 0, which ends an alarm.
        index.observer.count(Metric.STALE_SLOTS, sum(len(a.slots) for a in stale_in(summaries)))
        index.observer.count(Metric.NIGHTLY_AGE, _age(index, newest) if newest else 0)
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
    last, days = _newest(summaries), services.silent_days
    if last and days and _age(services.index, last) > days * 86400:
        build = f"{last.project} {last.version} of {last.uploaded[:10]}"
        text = f"Nightly has had no new build since {build}."
        events.append(event(STOPPED, (), text, commit=last.commit, project=last.project))
    return events


def _newest(summaries: Iterable[Summary]) -> Highlight | None:
    builds = (build for summary in summaries for build in summary.highlights)
    return max(builds, key=lambda build: build.uploaded, default=None)


def _age(index: Index, build: Highlight) -> float:
    return max(seconds_between(build.uploaded, index.scheduler.now()), 0)
