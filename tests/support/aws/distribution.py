"""The server's `Web` as a WSGI application, so that a test can put faults in front of it."""

from collections import deque

from werkzeug.wrappers import Request, Response


class Distribution:
    def __init__(self, web):
        self._web = web
        self.requests = deque(maxlen=10_000)  # method, path, status

    def __call__(self, environ, start):
        request, uri = Request(environ), environ["RAW_URI"].partition("?")[0]
        headers = {name.lower(): value for name, value in request.headers if value}
        served = self._web.respond(request.method, uri, headers)
        self.requests.append((request.method, uri, served.status))
        body = [served.body] if isinstance(served.body, bytes) else served.body.iter_chunks(1 << 20)
        return Response(body, served.status, served.headers)(environ, start)
