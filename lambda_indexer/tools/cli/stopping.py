"""How a command that runs until it is stopped waits for that."""

import time
from typing import NoReturn

_SECONDS_BETWEEN_LOOKS = 0.1


def wait_for_interrupt() -> NoReturn:
    """End with the KeyboardInterrupt of Ctrl-C, or of a signal that is handled like it.

    Any thread may receive a signal, but only the main one runs its handler, and only once awake.
    """
    while True:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
