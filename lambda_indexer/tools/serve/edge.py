"""Puts together the JavaScript of infra/edge/, as infra/modules/edge does for CloudFront."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from lambda_indexer.rules.settings import Config

_IN_A_WHEEL = Path(__file__).with_name("edge_sources")  # pyproject.toml puts them there
_IMPORTS = re.compile(r"^import .*\n", re.MULTILINE)
_INDEXES = re.compile(r"^var INDEXES = .*$", re.MULTILINE)


def edge_code(config: Config, nested: Mapping[str, Config]) -> str:
    """The viewer-request function for an index and those in its `nested` folders.

    `nested` has their configs, by folder. A folder that it lacks gets the default config.
    """
    configs = {"/": config} | {f"/{name}/": nested.get(name, Config()) for name in config.nested}
    indexes = [
        {"path": path, "aliases": list(each.aliases), "projects": each.named_projects}
        for path, each in configs.items()
    ]
    line = f"var INDEXES = {json.dumps(indexes)};"
    routing = _INDEXES.sub(lambda _: line, _source("viewer-request.js"))
    return _guarded(routing) if config.private else routing


def worker_code() -> str:
    """The Cloudflare Worker. It fits any index, since it reads the config from the bucket."""
    edge = _guarded(_source("viewer-request.js"))
    return _source("worker.js") + _IMPORTS.sub("", edge)


def _guarded(routing: str) -> str:
    routing = routing.replace("function handler(", "function route(")
    return _source("private.js") + routing.replace("IS_PUBLIC = true;", "IS_PUBLIC = false;")


def _source(name: str) -> str:
    folder = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else Path(__file__).parents[3] / "infra/edge"
    return (folder / name).read_text(encoding="utf-8")
