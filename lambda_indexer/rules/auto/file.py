"""The wheel variant (PEP 825), as a kind of file. Every detail of that draft is in this module.

A wheel variant's name ends in a label, which its `variant.json` describes. An installer reads all
those descriptions from a variants file, and one that it cannot parse fails every install. So
whatever uv refuses is held here.
"""

import re
from collections.abc import Iterable
from typing import Annotated, TypeAlias

from msgspec import DecodeError, Meta, Struct, field, json, structs
from msgspec.structs import replace

from lambda_indexer.memo import cached
from lambda_indexer.rules.files.kind import Contents, FileKind, ReadRange, UnusableError
from lambda_indexer.rules.files.metadata import quoted
from lambda_indexer.rules.files.wheel import WHEEL, parse_wheel_name, setup_fields
from lambda_indexer.rules.files.wheel_archive import open_wheel
from lambda_indexer.rules.limits import MAX_FIELD_LENGTH, MAX_VARIANT_JSON_BYTES
from lambda_indexer.rules.model.names import FileName
from lambda_indexer.rules.settings import WHEEL_LABEL, Config

SCHEMA = "https://variants-schema.wheelnext.dev/peps/825/v0.1.1.json"
SCHEMA_WITH_PROVIDERS = "https://variants-schema.wheelnext.dev/peps/850/v0.2.0.json"
VARIANTS_SUFFIX = "-variants.json"
UV_FLAG = "--preview-features wheel-variants"
_MEMBER = "variant.json"
_FALLBACK = "null"
# A build tag starts with a digit and a Python tag does not, which tells the two longer forms apart.
# An ABI in the platform's place shows a plain wheel whose build tag is wrong.
_NAME = re.compile(
    r"((?:[^-]+-){2}(?:[0-9][^-]*-)?[^0-9-][^-]*-[^-]+-(?!none-|abi3|cp[0-9])[^-]+)-([^-]+)\.whl"
)

_Word: TypeAlias = Annotated[str, Meta(pattern=r"^[a-z0-9_]+\Z")]
_Value: TypeAlias = Annotated[str, Meta(pattern=r"^[a-z0-9_.]+\Z")]
_Properties: TypeAlias = dict[_Word, dict[_Word, Annotated[list[_Value], Meta(min_length=1)]]]


class _Strict(Struct, rename="kebab", omit_defaults=True, forbid_unknown_fields=True):
    pass


class _Priorities(_Strict):
    namespace: Annotated[list[_Word], Meta(min_length=1)]


class _Provider(_Strict):
    requires: list[str] | None = None
    plugin_api: str | None = None
    builtin: str | None = None
    static_properties: dict[_Word, list[_Value]] | None = None
    feature_order: list[_Word] | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        kinds = (self.requires, self.builtin, self.static_properties)
        if sum(each is not None for each in kinds) != 1:
            raise ValueError("a provider needs one of requires, builtin and static-properties")
        if self.plugin_api is not None and self.requires is None:
            raise ValueError("plugin-api goes with requires")
        features, order = self.static_properties or {}, self.feature_order
        if len(features) > 1 if order is None else not order or sorted(order) != sorted(features):
            raise ValueError("feature-order must name each of the static-properties once")
        _refuse_repeats(features.values())


class Description(_Strict):
    """What a `variant.json` says of one label, or a variants file of several."""

    schema: str = field(name="$schema")
    default_priorities: _Priorities
    variants: dict[str, _Properties]
    providers: dict[_Word, _Provider] | None = None


class DisagreementError(Exception):
    """Says in what two descriptions differ, so that no variants file can hold both."""


@cached(256)
def description_in(text: str) -> Description:
    return json.decode(text, type=Description)


def union(first: Description, second: Description) -> Description:
    if first.schema != second.schema:
        raise DisagreementError("the $schema")
    shorter, longer = sorted(
        (each.default_priorities.namespace for each in (first, second)), key=len
    )
    if longer[: len(shorter)] != shorter:
        raise DisagreementError("the order of the namespaces")
    ours, theirs = first.providers or {}, second.providers or {}
    for name in sorted(ours.keys() & theirs.keys()):
        if ours[name] != theirs[name]:
            raise DisagreementError(f"the provider {name!r}")
    for label in sorted(first.variants.keys() & second.variants.keys()):
        if first.variants[label] != second.variants[label]:
            raise DisagreementError(f"the properties of {label!r}")
    variants = first.variants | second.variants
    return Description(first.schema, _Priorities(longer), variants, ours | theirs or None)


def as_bytes(description: Description) -> bytes:
    return json.encode(description, order="deterministic")


def variants_filename(name: FileName) -> str:
    return f"{name.project.replace('-', '_')}-{name.version}{VARIANTS_SUFFIX}"


def _split(filename: str) -> tuple[str, str]:
    """Split a wheel variant's file name into the plain wheel's name and the label."""
    match = _NAME.fullmatch(filename)
    assert match is not None
    return match[1] + WHEEL.suffix, match[2]


def _parse_name(filename: str) -> FileName:
    plain, label = _split(filename)
    if not WHEEL_LABEL.fullmatch(label):
        raise ValueError(f"its label {label!r} is not all lower-case letters, digits, _ and .")
    return structs.replace(parse_wheel_name(plain), filename=filename, wheel_label=label)


def _read(filename: str, size: int, read: ReadRange) -> Contents:
    name = _parse_name(filename)
    with open_wheel(name, size, read) as wheel:
        contents, body = wheel.contents(), wheel.member(_MEMBER, MAX_VARIANT_JSON_BYTES)
    try:
        description = _checked(json.decode(body, type=Description), name.wheel_label)
    except (DecodeError, ValueError, RecursionError) as error:
        cause = str(error)[:MAX_FIELD_LENGTH]
        raise UnusableError(f"its {_MEMBER} is invalid: {cause}. Build it again.") from error
    return replace(contents, description=as_bytes(description).decode())


def _checked(found: Description, label: str) -> Description:
    """Validate a description (or raise ValueError), and normalise it for comparison."""
    if found.schema not in (SCHEMA, SCHEMA_WITH_PROVIDERS):
        raise ValueError(f"its $schema is neither {SCHEMA} nor {SCHEMA_WITH_PROVIDERS}")
    if list(found.variants) != [label]:
        labels = quoted(", ".join(found.variants))
        raise ValueError(f"its file name has the label {label!r}, but it describes {labels}")
    namespaces = found.default_priorities.namespace
    properties = {name: features for name, features in found.variants[label].items() if features}
    _refuse_repeats([namespaces, *(all_ for own in properties.values() for all_ in own.values())])
    if unranked := sorted(properties.keys() - set(namespaces)):
        raise ValueError(f"the namespace {unranked[0]!r} is not in default-priorities")
    if (label == _FALLBACK) == bool(properties):  # one with none fits every machine
        raise ValueError(f"the label {_FALLBACK} must have no properties, and any other some")
    if found.schema == SCHEMA and found.providers is not None:
        raise ValueError("its $schema has no providers")
    if found.schema != SCHEMA and set(found.providers or ()) != set(namespaces):
        raise ValueError("its providers must be the namespaces in default-priorities")
    ordered = {
        name: {feature: sorted(values) for feature, values in features.items()}
        for name, features in properties.items()
    }
    return structs.replace(found, variants={label: ordered})


def _refuse_repeats(lists: Iterable[list[str]]) -> None:
    for values in lists:
        if len(set(values)) < len(values):
            raise ValueError(f"{quoted(', '.join(values))} has a value twice")


def _why_ignored(filename: str, config: Config) -> str | None:
    if config.wheel_variants:
        return None
    return (
        f"its name ends in a label, {_split(filename)[1]!r}, as a wheel variant's does (PEP 825). "
        "To list it, set `wheel_variants = true` and reindex."
    )


WHEEL_VARIANT = FileKind(
    WHEEL.suffix,
    _parse_name,
    _read,
    _why_ignored,
    built_fields=lambda name: setup_fields(_split(name.filename)[0]),
    only_names=_NAME,
)
