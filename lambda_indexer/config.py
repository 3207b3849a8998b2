"""Reads the config from JSON or TOML, and gives its JSON form."""

import io
import json
import tomllib
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from lambda_indexer.errors import ConfigError
from lambda_indexer.rules.settings import Config
from lambda_indexer.schema import Reader


def load_config(path: Path) -> Config:
    """Read a TOML or JSON file."""
    try:
        raw = path.read_bytes()
        text = io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw)).read()
    except OSError as error:
        raise ConfigError(f"Cannot read the config {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise ConfigError(f"The config {path} is not UTF-8 text: {error}.") from error
    if not text.strip():  # more likely a failed export than a wish for every default
        raise ConfigError(f"The config {path} is empty. For the defaults, write {{}} in it.")
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        return config_from_json(text)
    try:
        return parse_config(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"The config {path} is not valid TOML: {_cause(error)}.") from error


@lru_cache(maxsize=4)  # the same text gives the same object, which is a fast cache key
def config_from_json(text: str) -> Config:
    text = text.removeprefix("\ufeff").strip()
    try:
        return parse_config(json.loads(text or "{}", object_pairs_hook=_refuse_repeated_keys))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"The config is not valid JSON: {_cause(error)}.") from error


def parse_config(data: object, warn: Callable[[str], object] | None = None) -> Config:
    """Build a Config, or raise with every problem. With `warn`, unknown keys only warn."""
    reader = Reader("The config", "key")
    config = reader.read(Config, data) or Config()
    problems = [each for each in reader.problems if not (warn and each in reader.unknown)]
    if problems := [*problems, *config.conflicts()]:
        raise ConfigError("The config is wrong. " + " ".join(problems))
    if warn and reader.unknown:
        names = " ".join(each.partition(" Allowed:")[0] for each in reader.unknown)
        warn(f"The index is newer than this program, which passes over part of its config. {names}")
    return config


def published_config(
    page: Mapping[str, Any], warn: Callable[[str], object] | None
) -> Config | None:
    """The config in an index's root `index.json`, if it has one."""
    data = page.get("_settings")
    return None if data is None else parse_config(data, warn)


def config_as_data(config: Config) -> dict[str, Any]:
    """The JSON form, which `parse_config` reads back to an equal value."""
    data = msgspec.json.decode(msgspec.json.encode(config, enc_hook=str), type=dict[str, Any])
    return data if config.has_siblings else data | {"project": config.project}


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ConfigError(f"The config sets {key!r} twice.")
        table[key] = value
    return table


def _cause(error: Exception) -> str:
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
