"""The events that an operator's decision calls for."""

from collections.abc import Iterable, Iterator, Mapping

from lambda_indexer.indexing.index import Index
from lambda_indexer.rules.account.events import Event, Moment, events_between, release_out
from lambda_indexer.rules.layout import STABLE
from lambda_indexer.rules.model.decisions import Decisions, Effect
from lambda_indexer.storage.state.files import CommitState


def decision_events(
    index: Index,
    states: Mapping[str, CommitState],
    change: tuple[Decisions, Decisions],
    effects: Iterable[Effect],
    time: str,
) -> Iterator[list[Event]]:
    """Each commit's events. Only the effects show a release that has passed to a rival."""
    for commit, state in states.items():
        before, after = (Moment(state.facts, decisions) for decisions in change)
        yield events_between(commit, before, after, index.config, time)
    for effect in effects:
        if effect.new_commit and effect.channel != STABLE and effect.change != "changed hash":
            project = effect.subject.partition(" ")[0]
            yield [release_out(effect.new_commit, project, effect.channel, index.config)]
