"""`wheel-index serve` and `wheel-index worker`."""

import argparse
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from lambda_indexer.config import load_config
from lambda_indexer.errors import ConfigError
from lambda_indexer.tools.cli.arguments import seconds
from lambda_indexer.tools.cli.stopping import wait_for_interrupt
from lambda_indexer.tools.serve.edge import worker_code

_SHORTEST_TOKEN = 16


def add_serve_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    text = "serve and index a bucket on any S3-compatible store, with no Lambda or CloudFront"
    serve = commands.add_parser("serve", help=text, description=text, allow_abbrev=False)
    add = serve.add_argument
    add("--bucket", metavar="NAME[/PREFIX]", required=True, help="the index's bucket")
    add("--config", type=Path, help="(default: the config that the index publishes)")
    add("--endpoint-url", metavar="URL", help="the store's (default: $AWS_ENDPOINT_URL, or AWS's)")
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, default=8080, help="(default: 8080)")
    add("--redirect-downloads", action="store_true", help="send wheels from presigned store URLs")
    scans = "seconds between looks for uploads that sent no event (default: 60)"
    add("--scan-every", type=seconds, default=60, metavar="SECONDS", help=scans)
    serve.set_defaults(run=_serve)
    text = "print the Cloudflare Worker that serves an index from R2"
    commands.add_parser("worker", help=text, description=text).set_defaults(run=_print_worker)


def _serve(arguments: argparse.Namespace) -> int:
    try:
        from lambda_indexer.tools.serve.hosted import Hosted
        from lambda_indexer.tools.serve.log import Log
        from lambda_indexer.tools.serve.posts import TOKEN_VARIABLE
        from lambda_indexer.tools.serve.server import listen, serving
    except ImportError as error:
        raise ConfigError(
            f"`serve` needs {error.name}. Install wheel-index with its extra, as in "
            "`pip install '.[serve]'`."
        ) from error
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if 0 < len(token) < _SHORTEST_TOKEN:
        raise ConfigError(
            f"{TOKEN_VARIABLE} is short enough to guess. Give at least {_SHORTEST_TOKEN} random "
            "characters, as from `openssl rand -hex 24`."
        )
    config = load_config(arguments.config) if arguments.config else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), listen(arguments.host, arguments.port) as listener:
        hosted = Hosted(
            arguments.bucket,
            config,
            Log(sys.stdout, token),
            endpoint_url=arguments.endpoint_url,
            redirects=arguments.redirect_downloads,
        )
        with serving(hosted, listener, upload_token=token, scan_seconds=arguments.scan_every):
            wait_for_interrupt()
    return 0


def _print_worker(_: argparse.Namespace) -> int:
    print(worker_code(), end="")
    return 0
