"""A target is something that the write path keeps up to date, such as a channel's pages.

Lambda gives no single writer, so every target works the same way. It reads what it may overwrite,
and only then what that is made from. Each write is conditional on what was read, so a write made
from older sources cannot replace one made from newer ones. A source that has just been saved counts
as just read.
"""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import ClassVar

from lambda_indexer.indexing.changes import Changes
from lambda_indexer.indexing.sources import Sources


class Stage(Enum):
    """When a target runs within a pass. Each stage uses the results of the earlier ones."""

    RECORD = auto()
    PAGES = auto()
    LANDING = auto()


class Target(ABC):
    """Lives for one reconcile, and is planned once in each pass in which it is due."""

    stage: ClassVar[Stage]
    name: str  # for messages. A commit's two targets share one, and so fail together

    def read(self) -> None:  # noqa: B027 (optional)
        """Read the objects that this target may overwrite."""

    @abstractmethod
    def plan(self, sources: Sources) -> Changes:
        """The changes that would bring this target up to date. Planning does not make them."""

    def applied(self, sources: Sources) -> None:  # noqa: B027 (optional)
        """Called once the last plan's changes are made. It adds what it saved to the sources."""
