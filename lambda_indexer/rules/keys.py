"""The bucket's layout: what a key means."""

import re
from urllib.parse import quote

from msgspec import Struct

from lambda_indexer.rules.auto.file import VARIANTS_SUFFIX
from lambda_indexer.rules.files.kinds import is_built, is_upload
from lambda_indexer.rules.layout import FEED, NIGHTLY, STABLE

METADATA_SUFFIX = ".metadata"
PAGE_NAMES = ("index.html", "index.json", "metadata.json")
FEEDS = (f"{NIGHTLY}/{FEED}", f"{STABLE}/{FEED}")

_VARIANTS = "_variants"
_COMMIT = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_.+-]+(?:/[A-Za-z0-9_.+-]+)*")
_SHORT_HASH = re.compile(r"[0-9a-fA-F]{4,}")


class FileKey(Struct, frozen=True):
    """A key of the form `<commit>/[<folder>/...]<file>`."""

    key: str
    commit: str
    root: str  # the commit's folder as the key spells it
    folders: tuple[str, ...]
    filename: str

    @property
    def path(self) -> str:
        """The file's name within its commit."""
        return "/".join((*self.folders, self.filename))


def commit_of(folder: str) -> str | None:
    """The commit that a top-level folder stands for, whatever its case or leading slashes."""
    name = folder.lstrip("/")
    return name.lower() if _COMMIT.fullmatch(name) else None


def root_of(key: str) -> str:
    """The key's top-level folder, with any leading slashes."""
    bare = key.lstrip("/")
    return key[: len(key) - len(bare)] + bare.partition("/")[0]


def parse_key(key: str) -> FileKey | None:
    """Split an upload's key. None for anything but an upload under a commit."""
    root = root_of(key)
    commit = commit_of(root)
    if commit is None or not is_upload(key):
        return None
    *folders, filename = (name for name in key[len(root) :].split("/") if name)
    return FileKey(key, commit, root, tuple(folders), filename)


def as_prefix(text: str) -> str:
    """Normalise the folder that holds an index within its bucket: `name/`, or empty."""
    folder = text.strip("/")
    return f"{folder}/" if folder else ""


def parse_location(text: str) -> tuple[str, str]:
    """The bucket and the prefix in `NAME[/PREFIX]`, with or without `s3://`."""
    bucket, _, prefix = text.strip().removeprefix("s3://").partition("/")
    return bucket, as_prefix(prefix)


def folder_of(key: str) -> str:
    return key[: key.rfind("/") + 1]


def is_page(key: str) -> bool:
    return key.rpartition("/")[2] in PAGE_NAMES or key in FEEDS


def variants_key(commit: str, sha256: str, filename: str) -> str:
    """A variants file's key. It includes the hash, so a cache can never serve stale bytes."""
    return f"{commit}/{_VARIANTS}/{sha256}/{filename}"


def is_derived(key: str) -> bool:
    """Whether the indexer made this file, under a commit, from uploads."""
    is_variants = key.endswith(VARIANTS_SUFFIX) and key.split("/")[1:2] == [_VARIANTS]
    return is_variants or (key.endswith(METADATA_SUFFIX) and is_built(key.rpartition(".")[0]))


def is_copy(key: str) -> bool:
    """Whether the key has the shape of a fixed-URL copy."""
    folder, _, filename = key.partition("/")
    if "/" in filename or not is_built(filename):
        return False
    return folder == NIGHTLY or [folder] == filename.split("-")[1:2]


def misplaced_hint(key: str) -> str | None:
    """Advice for a wheel that was put where it can never be listed."""
    if not is_built(key) or parse_key(key) or is_copy(key):
        return None
    folder, slash, _ = key.lstrip("/").partition("/")
    if not slash:
        found = "It is in no folder (is the commit variable empty, or the trailing slash missing?)"
    elif _SHORT_HASH.fullmatch(folder):
        found = f"{folder!r} has {len(folder)} hex digits (use `git rev-parse HEAD`)"
    else:
        found = f"{folder!r} is not a commit hash"
    return f"{found}. Upload it to <commit>/, where <commit> is the full 40 or 64 hex digits."


def url_path(key: str) -> str:
    """A key as a relative URL. Clients collapse a doubled slash, so one of the two is escaped."""
    if _PLAIN_KEY.fullmatch(key):  # ten times as fast, for pages of thousands of links
        return key.replace("+", "%2B")
    return re.sub(r"^/|/(?=/)", "%2F", quote(key))
