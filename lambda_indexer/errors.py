"""Every error that the project raises on purpose."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches


class WheelIndexError(Exception):
    """The base of the project's errors. The message is fit to show to a user."""


class ConfigError(WheelIndexError):
    """The config or the environment is wrong."""


class RequestError(WheelIndexError):
    """An operator's payload or a queue message cannot be carried out as written."""


class StoreError(WheelIndexError):
    """A request to the bucket, a queue or the CDN failed."""


class ArchivedError(StoreError):
    """An object must be restored before it can be read."""


class DeniedError(StoreError):
    """The store refuses this request, and will until someone changes a right or a key."""


class BusyKeyError(StoreError):
    """The store refuses another write to a key so soon after the last, as R2 does for a second."""


class PartlySentError(StoreError):
    """Of some events, only those with these ids are still to be sent."""

    def __init__(self, message: str, ids: Iterable[str]) -> None:
        super().__init__(message)
        self.ids = frozenset(ids)


class ConflictError(WheelIndexError):
    """An object changed since it was read. Reading again resolves it."""


class StateError(WheelIndexError):
    """A state file can be neither used nor rebuilt."""


class FormatError(StateError):
    """A state file has a newer format than this release knows."""


class OutOfTimeError(WheelIndexError):
    """The work is unfinished and must be handed back."""


# A "bad object": one that a retry will not make usable. Work on other objects goes on.
OBJECT_ERRORS = (ArchivedError, DeniedError, FormatError)

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 100


def shown(value: object) -> str:
    """A value as a message quotes it, however long or deeply nested it is."""
    return _SHORT.repr(value)


def unknown_name(kind: str, name: object, allowed: Iterable[str]) -> str:
    """A message for a name that is not allowed, with the nearest one that is."""
    names = list(allowed)
    nearest = get_close_matches(name.strip().lower() if isinstance(name, str) else "", names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {kind} {shown(name)}.{hint} Allowed: {', '.join(names) or 'none'}."
