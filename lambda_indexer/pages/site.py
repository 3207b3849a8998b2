"""What every page says of the index as a whole."""

from urllib.parse import urlsplit

from lambda_indexer.rules.channels.commit import SHORT_COMMIT
from lambda_indexer.rules.settings import Config


def site_values(config: Config, root: str) -> dict[str, object]:
    """Template values for every page. `root` is the relative path to the top of the index."""
    return {
        "site": site_name(config),
        "root": root,
        "repository": config.repository,
        "short_commit": SHORT_COMMIT,
        "url_is_known": config.url is not None,
        "is_private": config.private,
        "host": urlsplit(config.url or "").hostname,
    }


def site_name(config: Config) -> str:
    return f"{config.project} wheels" if config.project else "Wheel index"
