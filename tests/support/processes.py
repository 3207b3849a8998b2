"""Child processes that cannot outlive a test, or hold it up for good."""

import subprocess
from contextlib import contextmanager

_SECONDS_TO_END = 60


@contextmanager
def running(command, **options):
    """Yields the process. At the end it gets SIGTERM, and fails the test if it does not heed it."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(_SECONDS_TO_END)
            finally:
                process.kill()
