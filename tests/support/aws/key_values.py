"""Stands in for a CloudFront KeyValueStore: the four calls that `wheel-index token` makes."""

import json
import threading

from werkzeug.wrappers import Request, Response

PATH = "/key-value-stores/"
ARN = "arn:aws:cloudfront::123456789012:key-value-store/local"


class KeyValueStore:
    def __init__(self) -> None:
        self.items: dict[str, str] = {}
        self._version = 0
        self._lock = threading.Lock()

    def respond(self, request: Request) -> Response:
        arn, keys, rest = request.path.removeprefix(PATH).partition("/keys")
        if arn != ARN:
            return _error(404, "ResourceNotFound", f"No such store; the local one is {ARN}.")
        with self._lock:
            if request.method == "GET" and not rest:
                return self._reply(self._page(request) if keys else {})
            if request.method not in ("PUT", "DELETE") or not rest:
                return _error(400, "Validation", "The local store does not have this call.")
            if request.headers.get("If-Match") != str(self._version):
                return _error(409, "Conflict", "The store has changed since that ETag.")
            if request.method == "PUT":
                self.items[rest[1:]] = json.loads(request.get_data())["Value"]
            else:
                self.items.pop(rest[1:], None)
            self._version += 1
            return self._reply({})

    def _page(self, request: Request) -> dict[str, object]:
        start = request.args.get("NextToken", 0, int)
        end = start + request.args.get("MaxResults", 10, int)
        items = [{"Key": key, "Value": value} for key, value in sorted(self.items.items())]
        return {"Items": items[start:end], "NextToken": str(end) if items[end:] else None}

    def _reply(self, body: dict[str, object]) -> Response:
        return Response(json.dumps(body), headers={"ETag": str(self._version)})


def _error(status: int, kind: str, message: str) -> Response:
    headers = {"x-amzn-ErrorType": f"{kind}Exception"}
    return Response(json.dumps({"Message": message}), status, headers)
