"""Where each of a commit's files is listed, and why. For `status` and the uploader."""

from collections.abc import Callable, Mapping
from functools import cache

from msgspec import Struct

from lambda_indexer.rules.auto.together import awaiting_labels
from lambda_indexer.rules.branches.names import branch_channel
from lambda_indexer.rules.channels.routing import channel_named, channels_for
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.placement.classify import classify
from lambda_indexer.rules.placement.labels import is_development
from lambda_indexer.rules.settings import Config


class Standing(Struct, frozen=True):
    file: Placed
    channels: tuple[str, ...]  # the pooled channels that list it
    why: str
    awaits: str | None  # what it waits for, if not even its commit lists it yet


def standings(
    facts: CommitFacts, remembered: Mapping[str, Commits], config: Config, decisions: Decisions
) -> list[Standing]:
    """Each placed file's standing. `remembered` has the stored commits of each channel."""
    listed = {
        name: {file.identity for file in channel_named(name, config).select(commits, decisions)}
        for name, commits in sorted(remembered.items())
    }

    placed = classify(facts, config).placed
    waiting = awaiting_labels(placed, config)

    @cache
    def explainer(name: str, commit: str) -> Callable[[Placed], str]:
        return channel_named(name, config).explainer(
            commit, facts, remembered.get(name, {}), decisions
        )

    def standing(file: Placed) -> Standing:
        channels = tuple(name for name, keys in listed.items() if file.identity in keys)
        if not file.is_main:
            why = (
                f"it waits for {waiting[file]}"
                if file in waiting
                else _how_it_follows(file, config)
            )
        else:
            names = _deciding_channels(file, config, decisions)
            why = "; ".join(explainer(name, file.commit)(file) for name in names)
        return Standing(file, channels, why, waiting.get(file))

    return [standing(file) for file in placed]


def _deciding_channels(file: Placed, config: Config, decisions: Decisions) -> list[str]:
    """The channels that decide on a main file: nightly, its version's and its branches'."""
    version, branches = file.name.public, file.facts.branches
    kinds = {is_development(file.name, file.commit, branch, config) for branch in branches}
    kinds.update([False] if version in decisions.versions_named(file.commit) else [])
    names = [channels_for(version, is_development=kind)[0] for kind in sorted(kinds)]
    return [*names, *filter(None, dict.fromkeys(branch_channel(b, config) for b in branches))]


def _how_it_follows(file: Placed, config: Config) -> str:
    if config.is_main(file.name.project) and not file.external:
        return (
            "a source archive: it goes where its commit's wheels of its version and variant go, "
            "but into nightly only while it hides no slot's newest wheel"
        )
    variant = "any variant" if file.is_shared else "its variant"
    mains = " or ".join(config.projects) or "main"
    return f"a companion: it goes wherever the {mains} wheel of {variant} goes"
