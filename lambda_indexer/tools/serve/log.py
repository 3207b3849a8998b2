"""The server's log: one JSON object a line, with no token in it."""

import json
import re
import threading
import traceback
from datetime import UTC, datetime
from typing import TextIO

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.indexing.index import Silence
from lambda_indexer.rules.model.times import stamp
from lambda_indexer.tools.tokens.tokens import PREFIX


class Log(Silence):
    def __init__(self, stream: TextIO, *secrets: str) -> None:
        """No header or query is logged. The secrets are masked in case one is pasted in a path."""
        self._stream, self._lock = stream, threading.Lock()
        self._secret = re.compile(
            "|".join([rf"{PREFIX}\w+", *map(re.escape, filter(None, secrets))])
        )

    def info(self, message: str, **fields: object) -> None:
        self._write("INFO", message, fields)

    def warn(self, message: str, **fields: object) -> None:
        self._write("WARNING", message, fields)

    def error(self, doing: str, error: Exception) -> None:
        is_expected = isinstance(error, WheelIndexError)
        trace = {} if is_expected else {"exception": "".join(traceback.format_exception(error))}
        self._write("ERROR", f"{doing} failed: {error}", {**trace})

    def _write(self, level: str, message: str, fields: dict[str, object]) -> None:
        entry = {"time": stamp(datetime.now(UTC)), "level": level, "message": message, **fields}
        line = self._secret.sub("***", json.dumps(entry, default=str))
        with self._lock:
            print(line, file=self._stream, flush=True)
