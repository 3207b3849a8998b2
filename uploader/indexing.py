"""`--index`: writes the pages of the uploaded commit in this process, where no Lambda does."""

from collections.abc import Sequence

from lambda_indexer.config import config_as_data, load_config
from lambda_indexer.indexing.reconcile import reconcile
from lambda_indexer.indexing.scope import Scope
from lambda_indexer.rules.settings import Config
from lambda_indexer.storage.probe import require_conditional_writes
from lambda_indexer.tools.bucket import ConfigChangedError, following, stored_config, terminal_index
from lambda_indexer.tools.terminal import say
from uploader.bucket import Bucket
from uploader.check import Rules
from uploader.errors import UsageError
from uploader.files import WheelFile
from uploader.options import Options


def rules_to_index_by(bucket: Bucket, options: Options) -> Rules:
    """The index's own config. Indexing publishes it, so an old branch's must not take its place."""
    root, stored = bucket.location.uri(""), stored_config(bucket.store)
    given = load_config(options.config) if options.config else None
    reindex = f"wheel-index reindex --bucket {root} --config {options.config or 'FILE'}"
    if given and stored and (keys := _differences(given, stored)):
        raise UsageError(
            f"{options.config} differs from the index's config in {keys}. Leave --config out, or "
            f"change the index first: {reindex}"
        )
    if not (config := stored or given):
        raise UsageError(f"{root} has no config yet. Give --config, or first run: {reindex}")
    require_conditional_writes(bucket.store)
    return Rules(config, f"published in {root}" if stored else str(options.config))


def index(bucket: Bucket, files: Sequence[WheelFile], config: Config) -> None:
    keys = [file.facts.key for file in files]

    def attempt() -> None:
        current = terminal_index(bucket.store, stored_config(bucket.store) or config)
        reconcile(following(current), Scope.of_events(keys)).or_raise()

    try:
        attempt()
    except ConfigChangedError:
        attempt()
    say("The pages are written.")


def _differences(one: Config, other: Config) -> str:
    ones, others = config_as_data(one), config_as_data(other)
    return ", ".join(key for key in ones if ones[key] != others[key])
