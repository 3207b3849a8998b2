"""More index URLs for a channel, or for one of its variants."""

from msgspec import Struct

from lambda_indexer.rules.settings import OWN_ADDRESS, Config, is_free_folder


class Alias(Struct, frozen=True):
    name: str
    channel: str
    variant: str | None


def aliases_of(channel: str, config: Config) -> list[Alias]:
    targets = ((name, *target.partition("/")) for name, target in config.aliases.items())
    return [
        Alias(name, own, variant or None) for name, own, _, variant in targets if own == channel
    ]


def may_stand_at_the_top(project: str, config: Config) -> bool:
    """Whether a project's page may be a top-level folder without shadowing anything."""
    return is_free_folder(project) and project not in (*config.aliases, *config.nested)


def channel_behind(folder: str, config: Config) -> str | None:
    """The channel whose alias pages the config would put in a top-level folder."""
    is_projects = may_stand_at_the_top(folder, config)
    target = config.aliases.get(OWN_ADDRESS if is_projects else folder)
    return target and target.partition("/")[0]
