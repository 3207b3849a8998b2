"""What becomes of an upload: it is placed in a variant, or held."""

from msgspec import Struct

from lambda_indexer.rules.files.kind import ExternalFile
from lambda_indexer.rules.model.facts import FileFacts
from lambda_indexer.rules.model.names import FileName


class Placed(Struct, frozen=True, cache_hash=True):
    """A file that may be listed."""

    facts: FileFacts  # for an external file, those of its `links.txt`
    name: FileName
    commit: str
    path: str  # within the commit
    variant: str | None  # None: a default that has no name, or a shared project at the root
    stated_variant: str | None  # from its folder or label
    is_labelled: bool  # its version carries its variant
    is_default: bool
    is_main: bool  # a wheel of a main project; companions and source archives follow these
    is_development: bool
    may_be_released: bool  # it is of a main project, and from some branch no development build
    is_shared: bool
    version_without_label: str
    external: ExternalFile | None = None
    is_pinnable: bool = True  # the root may list it, if it is a labelled variant
    waited_until: str = ""  # when a release's companion got its main wheels, if it came before them

    @property
    def is_readable(self) -> bool:
        return not self.facts.problem

    @property
    def seniority(self) -> tuple[str, str, str]:
        """Orders a release channel's files by when each could first be listed."""
        return self.waited_until or self.facts.uploaded, self.facts.uploaded, self.facts.key

    @property
    def sha256(self) -> str | None:
        return self.external.sha256 if self.external else self.facts.sha256

    @property
    def identity(self) -> tuple[str, str]:
        """A key that is the same for a file under each variant that lists it."""
        return self.facts.key, self.name.filename


class Held(Struct, frozen=True):
    """A file that is not listed, and why."""

    facts: FileFacts
    reason: str
    external: ExternalFile | None = None

    @property
    def path(self) -> str:
        path = self.facts.key.lstrip("/").partition("/")[2]
        return f"{path}: {self.external.url}" if self.external else path

    @property
    def message(self) -> str:
        return f"{self.path if self.external else self.facts.filename} is held: {self.reason}"
