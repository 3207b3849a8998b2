"""Stands in for Lambda: its Invoke API on one side, its Runtime API on the other."""

import json
import queue
import re
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from werkzeug.wrappers import Request, Response

NAME = "wheel-index"
PATHS = ("/2015-03-31/functions/", "/2018-06-01/runtime/")
_ARN = f"arn:aws:lambda:us-east-1:123456789012:function:{NAME}"
_TIMEOUT_SECONDS = 900
_RESULT = re.compile(r"/2018-06-01/runtime/invocation/([^/]+)/(response|error)")


@dataclass
class Invocation:
    event: bytes
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    done: threading.Event = field(default_factory=threading.Event)
    reply: bytes = b""
    failed: bool = False


class Function:
    """One local Lambda: a process that takes invocations from a queue, one at a time."""

    def __init__(self) -> None:
        self._waiting: queue.Queue[Invocation] = queue.Queue()
        self._running: dict[str, Invocation] = {}
        self._process: subprocess.Popen[bytes] | None = None

    @contextmanager
    def running(
        self, command: Sequence[str], environment: Mapping[str, str], log: Path
    ) -> Iterator[None]:
        with log.open("ab") as output:
            # A session of its own keeps Ctrl-C from ending it before the stack has wound down.
            self._process = subprocess.Popen(
                command,
                env=environment,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                start_new_session=True,
            )
        try:
            yield
        finally:
            self._process.kill()
            self._process.wait()

    def invoke(self, event: bytes) -> Invocation:
        invocation = Invocation(event)
        self._waiting.put(invocation)
        while not invocation.done.wait(0.2):
            if not self._is_alive():
                error = {
                    "errorType": "Runtime.ExitError",
                    "errorMessage": "The function has ended.",
                }
                return Invocation(event, reply=json.dumps(error).encode(), failed=True)
        return invocation

    def respond(self, request: Request) -> Response:
        if request.path == f"{PATHS[0]}{NAME}/invocations":
            invocation = self.invoke(request.get_data() or b"{}")
            headers = {"X-Amz-Function-Error": "Unhandled"} if invocation.failed else {}
            return Response(invocation.reply, headers=headers, content_type="application/json")
        if request.path == f"{PATHS[1]}invocation/next":
            return self._next()
        if match := _RESULT.fullmatch(request.path):
            invocation = self._running.pop(match[1])
            invocation.reply, invocation.failed = request.get_data(), match[2] == "error"
            invocation.done.set()
            return Response(status=202)
        message = json.dumps({"Message": f"Function not found; the local one is {NAME}."})
        return Response(message, 404, {"x-amzn-ErrorType": "ResourceNotFoundException"})

    def _next(self) -> Response:
        while self._is_alive():
            with suppress(queue.Empty):
                invocation = self._waiting.get(timeout=0.2)
                self._running[invocation.id] = invocation
                headers = {
                    "Lambda-Runtime-Aws-Request-Id": invocation.id,
                    "Lambda-Runtime-Deadline-Ms": str(int((time.time() + _TIMEOUT_SECONDS) * 1000)),
                    "Lambda-Runtime-Invoked-Function-Arn": _ARN,
                }
                return Response(invocation.event, headers=headers, content_type="application/json")
        return Response(status=410)

    def _is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None
