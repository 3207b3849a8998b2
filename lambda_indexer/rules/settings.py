"""The index's config. Each key is declared here once, with its default and its checks."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, TypeAlias

from msgspec import Struct, field
from packaging.utils import canonicalize_name
from packaging.version import Version

from lambda_indexer.memo import cached
from lambda_indexer.rules.layout import AUTO, BRANCH, BUILDS, NIGHTLY, STABLE
from lambda_indexer.rules.limits import MAX_KEEP
from lambda_indexer.schema import ONE_OR_SEVERAL, expecting, one_of

# A variant is spelt like a local version, so that a folder and a label can agree.
VARIANT_NAME = re.compile(r"[a-z0-9]+(?:\.[a-z0-9]+)*")
_VARIANT_GLOB = re.compile(r"(?:[a-z0-9.*?]|\[!?[a-z0-9-]+\])+")
WHEEL_LABEL = re.compile(r"[0-9a-z_.]+")
OWN_ADDRESS = "."
_RESERVED = (NIGHTLY, STABLE, BUILDS, BRANCH, "index.html", "index.json")
_HOST = re.compile(r"[a-z0-9-]+(?:\.[a-z0-9-]+)*")
_FOLDER = re.compile(r"[a-z][a-z0-9]*(?:[.-][a-z0-9]+)*")
_UNMERGED = ("pull/*", "merge-queue")
_URL = re.compile(r"https?://[A-Za-z0-9.:\[\]-]+(?:/[A-Za-z0-9._~%+-]+)*")


def normalise_variant(text: str) -> str:
    """Lower case, with dots for separators. A glob's character ranges are left alone."""
    return re.sub(r"[-_](?![^\[]*\])", ".", text.strip().lower())


def variant_matches(variant: str | None, wheel_label: str, glob: str) -> bool:
    """Whether a glob matches a variant. A wheel variant is both `auto` and `auto.<label>`."""
    own = wheel_label and fnmatchcase(normalise_variant(f"{variant}.{wheel_label}"), glob)
    return bool(own) or fnmatchcase(variant or "", glob)


def matching(pattern: re.Pattern[str] | str, text: str) -> str | None:
    return text if re.fullmatch(pattern, text) else None


def _variant_glob(text: str) -> str:
    if not (glob := matching(_VARIANT_GLOB, normalise_variant(text))):
        raise ValueError(f"{text!r} is not a variant name or glob (such as cpu or cu[0-9]*)")
    return glob


def _public_version(text: str) -> Version:
    try:
        return Version(Version(text).public)
    except ValueError:
        raise ValueError(f"{text!r} is not a version") from None


def _url(text: str, ending: str = "") -> str:
    if not (url := matching(_URL, text.rstrip("/").removesuffix(ending))):
        raise ValueError(f"{text!r} is not a plain http or https URL")
    return url


def _by_variant(table: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    merged: dict[str, set[str]] = {}
    for key, names in table.items():
        merged.setdefault(_variant_glob(key), set()).update(names)
    return {glob: tuple(sorted(names)) for glob, names in sorted(merged.items())}


def is_free_folder(name: str) -> bool:
    """Whether a top-level folder of this name can be no channel's, now or later."""
    is_taken = name in _RESERVED or re.match(r"v[0-9]|[0-9a-f]{40}", name)
    return bool(_FOLDER.fullmatch(name)) and not is_taken


def _folder(text: str) -> str:
    if not is_free_folder(name := text.strip("/").lower()):
        raise ValueError(
            f"{text!r} would shadow a channel, or is no folder's name. It must start with a "
            f"letter, and be no version, commit or any of: {', '.join(_RESERVED)}"
        )
    return name


def _aliases(table: dict[str, str]) -> dict[str, str]:
    aliases = {}
    for text, target in table.items():
        name = OWN_ADDRESS if text.strip() == OWN_ADDRESS else _folder(text.strip())
        channel, _, variant = target.strip("/").lower().partition("/")
        if channel not in (NIGHTLY, STABLE):
            version = expecting("nightly, stable or a release", Version)(channel)
            if version.is_devrelease or version.local:
                raise ValueError(f"expected nightly, stable or a release, not {channel!r}")
            channel = str(version)
        if name in aliases:
            raise ValueError(f"{name!r} is there twice")
        aliases[name] = f"{channel}/{normalise_variant(variant)}".rstrip("/")
    return dict(sorted(aliases.items()))


def _each_once(projects: tuple[str, ...]) -> tuple[str, ...]:
    if not projects:
        raise ValueError("expected a project's name or a list of them, not an empty list")
    return tuple(dict.fromkeys(projects))


def _oldest_first(entries: tuple["Default", ...]) -> tuple["Default", ...]:
    if len({entry.since for entry in entries}) < len(entries):
        raise ValueError("two entries cover the same versions; give each its own `since`")
    return tuple(sorted(entries, key=lambda entry: (entry.since is not None, entry.since)))


@cached(1024)
def _matches(text: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(text, glob) for glob in globs)


def is_unmerged(branch: str | None) -> bool:
    """Whether a branch name is what `wheel-upload` sends for a pull request or merge queue."""
    return branch is not None and _matches(branch, _UNMERGED)


_Project: TypeAlias = Annotated[
    str, expecting("a project's name", partial(canonicalize_name, validate=True))
]
_Variant: TypeAlias = Annotated[
    str, normalise_variant, expecting("one variant's name", partial(matching, VARIANT_NAME))
]
_Branch: TypeAlias = Annotated[str, expecting("a branch or a glob", lambda text: text or None)]
_Architecture: TypeAlias = Annotated[
    str, str.lower, expecting("a name such as x86_64", partial(matching, "[a-z0-9_]+"))
]
_Host: TypeAlias = Annotated[
    str, str.lower, expecting("a host name such as files.example.com", partial(matching, _HOST))
]
_WheelLabel: TypeAlias = Annotated[
    str, str.lower, expecting("a label such as cu130", partial(matching, WHEEL_LABEL))
]
_Version: TypeAlias = Annotated[Version, _public_version]
_Keep: TypeAlias = Annotated[
    int, expecting(f"1 to {MAX_KEEP}", lambda keep: keep if 1 <= keep <= MAX_KEEP else None)
]
_Days: TypeAlias = Annotated[
    int, expecting("1 to 36500", lambda days: days if 1 <= days <= 36500 else None)
]


class Default(Struct, frozen=True):
    variant: _Variant
    since: _Version | None = None


class LabelRule(Struct, frozen=True):
    match: Annotated[str, _variant_glob]
    variant: _Variant | None = None  # None: the label means nothing


class Gate(Struct, frozen=True):
    """What a build must be to enter a pooled channel."""

    branches: tuple[_Branch, ...] = ("main",)
    require_branch: bool = False
    architectures: Annotated[dict[str, tuple[_Architecture, ...]], _by_variant] = {}
    projects: tuple[_Project, ...] = ()

    def refusal(self, branch: str | None) -> str | None:
        """Why a wheel from this branch stays out, or None if it may enter."""
        if branch is None:
            return "it has no branch, and require_branch is set" if self.require_branch else None
        if _matches(branch, self.branches):
            return None
        return f"its branch {branch!r} is none of: {', '.join(self.branches)}"

    def refusal_of_all(self, branches: Iterable[str | None]) -> str | None:
        """Why a wheel that all of these branches sent stays out, or None if one lets it in."""
        refusals = list(map(self.refusal, branches))
        return refusals[0] if all(refusals) else None

    def required_architectures(self, variant: str | None, wheel_label: str = "") -> set[str]:
        globs = (g for g in self.architectures if variant_matches(variant, wheel_label, g))
        return {name for glob in globs for name in self.architectures[glob]}


class Nightly(Gate, frozen=True):
    keep: _Keep = 10
    order: Annotated[str, one_of("version", "commit-time")] = "version"
    snapshots: bool = True
    prereleases: tuple[Annotated[str, one_of("a", "b", "rc")], ...] = ()
    stale_days: _Days = 3

    @property
    def is_by_time(self) -> bool:
        return self.order == "commit-time"

    @property
    def depth(self) -> int:
        """How many newer builds must cover a slot to retire it. One may be an accident."""
        return max(self.keep, 2)


class Releases(Gate, frozen=True):
    branches: tuple[_Branch, ...] = ("*",)
    promote: Annotated[str, one_of("auto", "manual")] = "auto"
    since: _Version | None = None

    def refusal(self, branch: str | None) -> str | None:
        named = tuple(glob for glob in self.branches if glob != "*")
        if branch and is_unmerged(branch) and not _matches(branch, named):
            return f"its branch {branch!r} is unmerged code, which releases.branches must name"
        return Gate.refusal(self, branch)

    def gates(self, version: Version) -> bool:
        """Whether `architectures`, `projects` and `promote` apply to this version."""
        return self.since is None or version >= self.since


class Branches(Struct, frozen=True):
    match: tuple[_Branch, ...] = ()
    keep: _Keep = 3

    def follows(self, branch: str) -> bool:
        return _matches(branch, self.match)


class Retention(Struct, frozen=True):
    days: _Days | None = None
    branch_days: _Days | None = None  # for commits whose branch is not one of nightly's


class Config(Struct, frozen=True):
    projects: Annotated[tuple[_Project, ...], ONE_OR_SEVERAL, _each_once] = field(
        default=(), name="project"
    )
    variants: tuple[Annotated[str, _variant_glob], ...] = ("cpu", "cu[0-9]*", "rocm*", "xpu", "tpu")
    defaults: Annotated[tuple[Default, ...], _oldest_first] = ()
    labels: tuple[LabelRule, ...] = ()
    renamed_labels: bool = False
    shared: tuple[_Project, ...] = ()
    sdists: bool = False
    link_hosts: tuple[_Host, ...] = ()
    aliases: Annotated[dict[str, str], _aliases] = {}
    nested: tuple[Annotated[str, _folder], ...] = ()  # folders that hold indexes of their own
    root_lists_variants: bool = True
    copies: bool = False
    private: bool = False  # the edge asks for a token, so pages say how to give one
    wheel_variants: bool = False
    wheel_labels: tuple[_WheelLabel, ...] = ()
    url: Annotated[str, _url] | None = None
    repository: Annotated[str, partial(_url, ending=".git")] | None = None
    nightly: Nightly = Nightly()
    releases: Releases = Releases()
    branches: Branches = Branches()
    retention: Retention = Retention()

    def __hash__(self) -> int:
        return hash(self.variants)  # it is a cache key, and its tables cannot be hashed

    def conflicts(self) -> Iterator[str]:
        """The problems that lie between two keys."""
        if self.wheel_variants and (self.is_variant(AUTO) or AUTO in self.projects):
            yield f"wheel_variants: {AUTO!r} is its folder, and so can be no variant or project."
        if self.wheel_variants and not self.wheel_labels:
            yield (
                f"wheel_labels: name the labels that {AUTO}/ must wait for. Without them a GPU "
                "machine would get the CPU build whenever that finishes first."
            )
        for project in filter(self.is_variant, self.projects):
            yield f"project: {project!r} is also matched by `variants`."
        for table, gate in (("nightly", self.nightly), ("releases", self.releases)):
            for name in gate.architectures:
                is_labels = self.wheel_variants and name.startswith(f"{AUTO}.")
                if VARIANT_NAME.fullmatch(name) and not (self.is_folder(name) or is_labels):
                    yield f"{table}.architectures: {name!r} is not a known variant."
        if self.project in self.shared and not self.has_siblings:
            yield f"shared: {self.project!r} is the `project`. Unset that, so that each is a main."
        for name, target in self.aliases.items():
            if name in self.nested:
                yield f"aliases: {name!r} would shadow the nested index of that name."
            if (variant := target.partition("/")[2]) and not self.is_folder(variant):
                yield f"aliases: {variant!r} is not a known variant."

    def warnings(self) -> Iterator[str]:
        """Warnings about settings that are allowed, but unlikely to be meant."""
        if self.wheel_labels and not self.wheel_variants:
            yield "wheel_labels does nothing without `wheel_variants = true`."

    @property
    def project(self) -> str | None:
        """The first main project, which the picker shows and commands mean by default."""
        return self.projects[0] if self.projects else None

    @property
    def has_siblings(self) -> bool:
        """Whether `project` lists several, as a monorepo's does."""
        return len(self.projects) > 1

    @property
    def named_variants(self) -> list[str]:
        """The variants that `defaults` and `labels` name. They are known without `variants`."""
        mapped = (rule.variant for rule in self.labels if rule.variant)
        return [*(entry.variant for entry in self.defaults), *mapped]

    @property
    def named_projects(self) -> tuple[str, ...]:
        """The projects that the config names. The edge may serve their JSON anywhere."""
        return (*self.projects, *self.shared, *self.nightly.projects, *self.releases.projects)

    def is_variant(self, name: str) -> bool:
        if not VARIANT_NAME.fullmatch(name):
            return False
        return _matches(name, self.variants) or name in self.named_variants

    def is_folder(self, name: str) -> bool:
        """Whether a channel may have a folder of this name, with projects in it."""
        return self.is_variant(name) or (self.wheel_variants and name == AUTO)

    def is_main(self, project: str) -> bool:
        return not self.projects or project in self.projects

    def default_variant(self, public: Version | None) -> str | None:
        """The default's name at this version; with no version, the newest default."""
        for entry in reversed(self.defaults):
            if entry.since is None or public is None or public >= entry.since:
                return entry.variant
        return None
