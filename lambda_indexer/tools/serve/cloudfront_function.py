"""Runs the JavaScript of a CloudFront function in this process, on QuickJS."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from pathlib import Path

import quickjs  # type: ignore[import-untyped]

from lambda_indexer.errors import WheelIndexError

_RUNTIME = Path(__file__).with_name("cloudfront_runtime.js").read_text(encoding="utf-8")
_IMPORT = re.compile(r'^import (\w+) from ("\w+");$', re.MULTILINE)


@dataclass(frozen=True)
class Fetch:
    """The function lets the request through to the bucket."""

    uri: str  # as S3 is asked for it


@dataclass(frozen=True)
class Answer:
    """The function answers the request itself."""

    status: int
    headers: dict[str, str]
    body: str


class CloudFrontFunction:
    """A viewer-request function. Any number of threads may call it at once."""

    def __init__(self, code: str, keys: Container[str] = ()) -> None:
        """`keys` are those of its key value store, which is asked anew on each request."""
        code = _IMPORT.sub(r"const \1 = modules[\2];", code)
        self._script = f'"use strict";\n{_RUNTIME}\n{code}'
        self._services: dict[str, Callable[[str], object]] = {
            "exists": lambda key: key in keys,
            "from base64": lambda text: base64.b64decode(text).decode(errors="replace"),
            "sha256 as hex": lambda text: hashlib.sha256(text.encode()).hexdigest(),
        }

    def __call__(self, method: str, uri: str, headers: Mapping[str, str]) -> Fetch | Answer:
        """`uri` is the path as it was sent: not decoded, and without its query."""
        sent = {name.lower(): {"value": value} for name, value in headers.items()}
        event = {"request": {"method": method, "uri": uri, "headers": sent}}
        outcome = json.loads(self._run(json.dumps(event)))
        if "error" in outcome:
            raise WheelIndexError(f"The edge function failed on {uri!r}: {outcome['error']}")
        result = outcome["result"]
        if "statusCode" not in result:
            return Fetch(result["uri"])
        returned = {name: header["value"] for name, header in result["headers"].items()}
        return Answer(result["statusCode"], returned, result.get("body", ""))

    def _run(self, event: str) -> str:
        # A context may be used only by the thread that made it, so each request has its own.
        context = quickjs.Context()
        context.add_callable("python", self._serve)
        context.eval(self._script)
        context.get("run")(event)
        while context.execute_pending_job():
            pass
        return str(context.get("outcome"))

    def _serve(self, name: str, argument: str) -> str:
        """Answer one `ask` of cloudfront_runtime.js."""
        try:
            return json.dumps({"value": self._services[name](json.loads(argument))})
        except Exception as error:  # JavaScript cannot catch Python's, so `ask` throws it anew
            return json.dumps({"error": repr(error)})
