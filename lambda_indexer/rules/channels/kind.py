"""The interface that each kind of channel implements for the write path."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from msgspec import Struct, field

from lambda_indexer.rules.account.alerts import Alert
from lambda_indexer.rules.channels.highlights import Highlight
from lambda_indexer.rules.channels.recall import Recall
from lambda_indexer.rules.model.decisions import Decisions
from lambda_indexer.rules.model.facts import CommitFacts, Commits, FileFacts
from lambda_indexer.rules.model.placed import Placed
from lambda_indexer.rules.settings import Config


class Extras(Struct, frozen=True):
    """What a channel publishes besides its links."""

    highlights: Sequence[Highlight] = ()  # for the landing page
    notices: Sequence[str] = ()  # for its own front page
    alerts: Sequence[Alert] = ()  # other than its yanks
    copies: Mapping[str, FileFacts] = field(default_factory=dict)  # a fixed URL's key -> its source


@dataclass(frozen=True)  # a Struct cannot have an abstract subclass
class Channel:
    name: str  # its folder
    config: Config

    summary: ClassVar[str]  # a sentence for its pages, in which {name} is filled in
    keeps_first_upload: ClassVar[bool] = False  # of two files with one name; else the newest
    exclusion_scope: ClassVar[str | None] = None  # the `channel` of the exclusions that it follows
    moves_on: ClassVar[bool] = False  # a newer build takes an older one's place
    # True for branches' channels: they protect no commit from a prune, and most sweeps skip them.
    is_disposable: ClassVar[bool] = False
    lists_seals: ClassVar[bool] = False  # its pages link to sealed copies, not to uploads
    names_builds: ClassVar[bool] = False  # its front page does, as it has few
    has_feed: ClassVar[bool] = False
    spares_for_good: ClassVar[bool] = False  # no prune takes a commit that it has once listed

    @property
    def short_name(self) -> str:
        return self.name


class PooledChannel(Channel, ABC):
    """A channel that many commits may enter. Its state has a part for each project, or one for all.

    A part is one state file. `Commits` below hold what `admit` gave, or `recall` kept of that.
    """

    @property
    def state_name(self) -> str:
        """The folder of its parts and marks."""
        return self.name

    @abstractmethod
    def part_of(self, project: str) -> str:
        """The part that holds a project's files."""

    @property
    def has_several_parts(self) -> bool:
        return self.part_of("one") != self.part_of("another")

    @abstractmethod
    def admit(self, facts: CommitFacts, part: str | None = None) -> CommitFacts:
        """A commit's facts, cut down to the files that may enter. Ignores operators' decisions."""

    @abstractmethod
    def select(self, commits: Commits, decisions: Decisions) -> list[Placed]:
        """The files that the channel lists, companions included."""

    @abstractmethod
    def explainer(
        self, commit: str, facts: CommitFacts, commits: Commits, decisions: Decisions
    ) -> Callable[[Placed], str]:
        """A function that says why a main file of this commit is listed, or is not."""

    @abstractmethod
    def extras(self, commits: Commits, decisions: Decisions) -> Extras: ...

    @property
    @abstractmethod
    def recall(self) -> Recall: ...


def copies_of(files: Iterable[Placed], folder: str | None = None) -> dict[str, FileFacts]:
    """Copies of these files in a folder, by default each under its version."""
    oldest_first = sorted(files, key=lambda f: (f.facts.time, f.facts.uploaded, f.facts.key))
    return {
        f"{folder or file.name.spelt_version}/{file.name.filename}": file.facts
        for file in oldest_first
        # An unlabelled variant has the default's file name, and would overwrite it.
        if (file.is_default or file.is_labelled) and file.is_readable
    }
