"""Starts the web server, the indexer's workers and the schedule, and stops them in order."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from lambda_indexer.errors import ConfigError
from lambda_indexer.storage.probe import require_conditional_writes
from lambda_indexer.tools.serve.app import application
from lambda_indexer.tools.serve.hosted import Hosted
from lambda_indexer.tools.serve.inbox import Inbox
from lambda_indexer.tools.serve.posts import Posts
from lambda_indexer.tools.serve.schedule import Schedule

_WORKERS = 4
_GRACE_SECONDS = 20  # for requests under way. Kubernetes kills a process after 30


@dataclass(frozen=True)
class Running:
    inbox: Inbox
    posts: Posts
    schedule: Schedule


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on port {port} of {host}: {error}.") from error
    # Connections inherit this. Without it, each small answer would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


@contextmanager
def serving(
    hosted: Hosted, listener: socket.socket, *, upload_token: str = "", scan_seconds: float = 60
) -> Iterator[Running]:
    require_conditional_writes(hosted.store)
    inbox, schedule = Inbox(hosted), Schedule(hosted, scan_seconds)
    posts = Posts(hosted, inbox, upload_token)
    settings = uvicorn.Config(
        application(hosted, inbox, posts),
        http="h11",  # which limits the size of a request's headers
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    web = uvicorn.Server(settings)
    jobs = [lambda: web.run([listener]), schedule.work, *[inbox.work] * _WORKERS]
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        hosted.log.info(f"Serving at {url_of(listener)}/")
        yield Running(inbox, posts, schedule)
    finally:
        web.should_exit = True
        hosted.stopping.set()
        for thread in threads:
            thread.join()
        hosted.log.info("Stopped.")
