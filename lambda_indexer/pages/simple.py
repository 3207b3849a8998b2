"""The Simple API's pages (PEP 691) as types. They feed both the JSON and the HTML's links."""

from collections.abc import Iterable

from msgspec import Struct, field, json

from lambda_indexer.pages.document import API_VERSION, PLAIN_JSON, Document
from lambda_indexer.pages.link import Link, VariantsFile
from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.channels.highlights import Highlight
from lambda_indexer.rules.channels.summaries import VariantLink
from lambda_indexer.rules.files.kinds import is_built
from lambda_indexer.rules.keys import url_path
from lambda_indexer.rules.seals import served_key

META = {"api-version": API_VERSION}
_UNHASHED = "not-hashed-in-a-dry-run"


class SimpleFile(Struct, frozen=True, kw_only=True, rename="kebab", omit_defaults=True):
    filename: str
    url: str
    hashes: dict[str, str]
    # No "dist-info-metadata": pip 22.3 to 23.1 crash on it in JSON, which is why PEP 714 exists.
    core_metadata: dict[str, str | None] | None = None
    size: int | None = None  # not known of an external file
    upload_time: str
    yanked: str | bool
    requires_python: str | None = None

    @classmethod
    def of(cls, link: Link, root: str) -> "SimpleFile":
        """A link's entry. `root` is the relative path from the page to the top of the index."""
        file, facts = link.file, link.file.facts
        sha256 = file.sha256 if file.external else file.sha256 or _UNHASHED
        return cls(
            filename=file.name.filename,
            url=file.external.url if file.external else root + url_path(served_key(facts)),
            hashes={"sha256": sha256} if sha256 else {},
            core_metadata={"sha256": facts.metadata_sha256} if is_built(facts.key) else None,
            size=None if file.external else facts.size,
            upload_time=facts.uploaded,
            yanked=link.yanked or False,
            requires_python=facts.requires_python,
        )

    @classmethod
    def of_variants(cls, file: VariantsFile, root: str) -> "SimpleFile":
        return cls(
            filename=file.filename,
            url=root + url_path(file.key),
            hashes={"sha256": file.sha256},
            size=len(file.body),
            upload_time=file.uploaded,
            yanked=False,
        )


def api_version(files: Iterable[SimpleFile]) -> str:
    """The API version that a page of these files can claim: 1.1 needs every file's size."""
    return API_VERSION if all(file.size is not None for file in files) else "1.0"


class SimpleProject(Struct, frozen=True):
    meta: dict[str, str]
    name: str
    versions: list[str]
    files: list[SimpleFile]


class HeldFile(Struct, frozen=True):
    key: str
    sha256: str | None
    reason: str


class SimpleFolder(Struct, frozen=True, omit_defaults=True):
    meta: dict[str, str]
    projects: list[dict[str, str]]
    variants: tuple[VariantLink, ...] = field(default=(), name="_variants")
    held: tuple[HeldFile, ...] = field(default=(), name="_held")
    waiting: tuple[HeldFile, ...] = field(default=(), name="_waiting")
    notices: tuple[str, ...] = field(default=(), name="_notices")
    alerts: tuple[Alert, ...] = field(default=(), name="_alerts")
    builds: tuple[Highlight, ...] = field(default=(), name="_builds")
    settings: dict[str, object] | None = field(default=None, name="_settings")


def json_document(data: object, content_type: str = PLAIN_JSON) -> Document:
    return Document(json.encode(data), content_type)
