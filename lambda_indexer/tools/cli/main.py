"""The `wheel-index` command: one subcommand for each action, and the tools beside them."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, get_origin

from lambda_indexer import __version__
from lambda_indexer.config import config_as_data, load_config
from lambda_indexer.errors import RequestError, WheelIndexError
from lambda_indexer.operations.payload import ACTIONS, Action, parse_payload
from lambda_indexer.schema import fields_of, unwrap
from lambda_indexer.text import printable
from lambda_indexer.tools.cli.executors import Executor, bucket_executor, function_executor
from lambda_indexer.tools.cli.finding import add_finding_commands
from lambda_indexer.tools.cli.follow import run_to_end
from lambda_indexer.tools.cli.run_doctor import add_doctor_command
from lambda_indexer.tools.cli.run_download import add_download_command
from lambda_indexer.tools.cli.run_local import add_local_command
from lambda_indexer.tools.cli.run_serve import add_serve_commands
from lambda_indexer.tools.cli.tables import format_reply
from lambda_indexer.tools.cli.tokens import add_token_commands
from lambda_indexer.tools.client.credentials import without_tokens
from lambda_indexer.tools.client.verdict import STOP
from lambda_indexer.tools.progress import Show, status_line
from lambda_indexer.tools.terminal import drop_output

_ARGUMENTS: dict[Any, dict[str, Any]] = {
    bool: {"action": "store_true", "default": None},
    float: {"type": float, "metavar": "N"},
    tuple: {"action": "extend", "nargs": "+", "metavar": "COMMIT"},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(without_tokens(message)))


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        arguments = _parser().parse_args(words)
    except SystemExit as ending:
        if ending.code and words[:1] == ["bisect"]:
            return STOP  # git would take a usage error's 2 for a bad commit
        raise
    try:
        code = _answer(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        is_remote = arguments.command in ACTIONS and not arguments.bucket
        goes_on = " What a function began goes on." if is_remote else ""
        print(f"error: Interrupted. It is safe to run it again.{goes_on}", file=sys.stderr)
        return 130
    except BrokenPipeError:
        drop_output()
        print("error: Nothing reads the output.", file=sys.stderr)
        return 1
    return code


def _answer(arguments: argparse.Namespace) -> int:
    try:
        return _run(arguments)
    except WheelIndexError as error:
        print("error:", *map(printable, str(error).splitlines()), file=sys.stderr)
        if getattr(arguments, "json", False):
            print(json.dumps({"error": str(error)}))
        return 1


def _run(arguments: argparse.Namespace) -> int:
    if "run" in arguments:
        return int(arguments.run(arguments))
    if arguments.command == "check-config":
        config = load_config(arguments.file)
        print(json.dumps(config_as_data(config), indent=2))
        for warning in config.warnings():
            print(f"Warning: {warning}", file=sys.stderr)
        return 0
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    names = given.keys() & ACTIONS[arguments.command].__struct_fields__
    payload = {"action": arguments.command, **{name: given[name] for name in sorted(names)}}
    parse_payload(payload)
    with status_line() as show:
        reply = run_to_end(_executor(arguments, show), payload, show, wait=not given.get("no_wait"))
    print(json.dumps(reply, indent=2) if arguments.json else format_reply(reply))
    return 0 if reply.get("ok", True) else 1


def _executor(arguments: argparse.Namespace, show: Show) -> Executor:
    if arguments.bucket:
        distribution = arguments.distribution_id
        where = (arguments.bucket, arguments.endpoint_url, arguments.config, distribution)
        return bucket_executor(*where, lambda done, total: show(f"{done:,} of {total:,}"))
    function = arguments.function or os.environ.get("WHEEL_INDEX_FUNCTION")
    if not function:
        raise RequestError("Give --function NAME (or set WHEEL_INDEX_FUNCTION), or --bucket NAME.")
    if arguments.config or arguments.distribution_id:
        flag = "--config" if arguments.config else "--distribution-id"
        raise RequestError(f"{flag} goes with --bucket. A function uses what it was given.")
    return function_executor(function, arguments.endpoint_url)


def _parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(
        "wheel-index", description="Find builds in a wheel index, and see, repair and steer it."
    )
    parser.add_argument("-V", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, action in ACTIONS.items():
        text = action.__doc__
        _add_action(commands.add_parser(name, help=text, description=text), name, action)
    check = commands.add_parser("check-config", help="check a config file, and print it in full")
    check.add_argument("file", type=Path)
    add_finding_commands(commands)
    add_download_command(commands)
    add_doctor_command(commands)
    add_token_commands(commands)
    add_serve_commands(commands)
    add_local_command(commands)
    return parser


def _add_action(parser: argparse.ArgumentParser, name: str, action: type[Action]) -> None:
    parser.allow_abbrev = False
    for field in fields_of(action):
        kind, notes = unwrap(field.type)
        if field.name != "cursor":  # the command follows cursors itself
            options = _ARGUMENTS.get(get_origin(kind) or kind, {})
            flag = f"--{field.name.replace('_', '-')}"
            parser.add_argument(flag, required=field.required, help=notes[0], **options)
    if name == "reindex":
        parser.add_argument("--no-wait", action="store_true", help="start it, and return")
    parser.add_argument("--json", action="store_true", help="print the reply as JSON")
    where = parser.add_argument_group("where it runs")
    either = where.add_mutually_exclusive_group()
    either.add_argument(
        "--function", metavar="NAME", help="in this Lambda (default: $WHEEL_INDEX_FUNCTION)"
    )
    either.add_argument("--bucket", metavar="NAME[/PREFIX]", help="in this process, on this bucket")
    where.add_argument("--endpoint-url", metavar="URL", help="another endpoint than AWS's")
    where.add_argument(
        "--config", type=Path, help="with --bucket (default: the config that the index publishes)"
    )
    where.add_argument(
        "--distribution-id",
        metavar="ID",
        help="with --bucket, the CloudFront distribution to invalidate changed files in "
        "(default: $WHEEL_INDEX_DISTRIBUTION_ID)",
    )
