"""What a reader should know before installing: a yank, an exclusion, a held or a stale build."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

_NAMED = 3


class Alert(Struct, frozen=True, omit_defaults=True):
    kind: Literal["yanked", "excluded", "held", "stale"]
    text: str
    commit: str
    project: str | None = None  # None: all of them
    variants: tuple[str, ...] | None = None  # the same. "" is a default with no name
    slots: tuple[str, ...] = ()  # the names of those that are stale

    def concerns(self, variant: str | None, project: str | None = None) -> bool:
        """Whether it belongs on this page. With None, the page is of all variants or projects."""
        is_of_variant = variant is None or self.variants is None or variant in self.variants
        return is_of_variant and (None in (project, self.project) or project == self.project)


def some_of(names: Iterable[str]) -> str:
    """Such as `a, b and c`, or `a, b, c and 7 more`."""
    *first, last = all_ = list(names)
    if len(all_) > _NAMED + 1:
        first, last = all_[:_NAMED], f"{len(all_) - _NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last
