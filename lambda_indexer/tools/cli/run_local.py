"""`wheel-index local`."""

import argparse
import signal
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lambda_indexer.config import load_config
from lambda_indexer.errors import ConfigError
from lambda_indexer.rules.settings import Config
from lambda_indexer.tools.cli.stopping import wait_for_interrupt


def add_local_command(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    local = commands.add_parser("local", help="run a whole index on this machine, with no AWS")
    local.add_argument("--config", type=Path, help="your own config; the index then starts empty")
    local.add_argument("--port", type=int, default=0, help="the index's port (default: a free one)")
    local.add_argument("--aws-port", type=int, default=0, help="the port of the stand-in store")
    local.add_argument("--empty", action="store_true", help="no samples, and the default config")
    local.add_argument("--private", action="store_true", help="ask every reader for a token")
    local.add_argument("--exit", action="store_true", help="exit after the sample installs")
    local.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    try:
        from lambda_indexer.tools.local import demo
        from lambda_indexer.tools.local.banner import banner
        from lambda_indexer.tools.local.stack import local_stack
    except ImportError as error:
        raise ConfigError(
            f"The local stack needs {error.name}. Install wheel-index with its extra, as in "
            "`pip install '.[local]'`."
        ) from error
    # The samples need their config, and nobody else's wheels should be judged by it.
    has_samples = not (arguments.empty or arguments.config)
    own = load_config(arguments.config) if arguments.config else Config()
    config = demo.CONFIG if has_samples else own
    config = replace(config, private=config.private or arguments.private)
    ports = {"port": arguments.port, "aws_port": arguments.aws_port}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), local_stack(config, **ports) as stack:
        stack.wait_until_idle()
        if has_samples:
            demo.run_demo(stack, is_private=config.private)
        if not arguments.exit:
            print(banner(stack, is_private=config.private), flush=True)
            wait_for_interrupt()
    return 0
