"""The function's side of the Runtime API: fetch an event, run the real handler, post the reply."""

import json
import os
import time
import traceback
import urllib.request
from dataclasses import dataclass
from typing import Any

from lambda_indexer.handler import handler


@dataclass(frozen=True)
class _Context:
    aws_request_id: str
    deadline_ms: int

    def get_remaining_time_in_millis(self) -> int:
        return self.deadline_ms - int(time.time() * 1000)


def main() -> None:
    base = f"http://{os.environ['AWS_LAMBDA_RUNTIME_API']}/2018-06-01/runtime/invocation"
    while True:
        with urllib.request.urlopen(f"{base}/next") as request:
            event, headers = request.read(), request.headers
        context: Any = _Context(
            headers["Lambda-Runtime-Aws-Request-Id"], int(headers["Lambda-Runtime-Deadline-Ms"])
        )
        try:
            outcome, reply = "response", handler(json.loads(event), context)
        except Exception as error:
            traceback.print_exc()
            outcome, reply = (
                "error",
                {"errorType": type(error).__name__, "errorMessage": str(error)},
            )
        url = f"{base}/{context.aws_request_id}/{outcome}"
        urllib.request.urlopen(url, json.dumps(reply).encode()).close()


if __name__ == "__main__":
    main()
