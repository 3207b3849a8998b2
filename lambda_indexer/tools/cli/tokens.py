"""`wheel-index token`: the read tokens of a private index."""

import argparse
import json
import os
import sys

import msgspec

from lambda_indexer.errors import RequestError
from lambda_indexer.rules.keys import parse_location
from lambda_indexer.storage.aws.clients import client
from lambda_indexer.storage.aws.s3 import S3Store
from lambda_indexer.text import printable
from lambda_indexer.tools.cli.tables import format_reply
from lambda_indexer.tools.tokens.in_bucket import BucketTokens
from lambda_indexer.tools.tokens.key_values import KeyValueTokens
from lambda_indexer.tools.tokens.tokens import TokenStore, add_token, revoke_token

STORE_VARIABLE = "WHEEL_INDEX_TOKEN_STORE"


def add_token_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    """Add `token add`, `list` and `revoke`. Each sets `run`, which returns the exit code."""
    token = commands.add_parser("token", help="add, list or revoke a private index's read tokens")
    verbs = token.add_subparsers(required=True, metavar="VERB")
    for verb, run, text, name in (
        ("add", _add, "make a token, and print it once", "who or what will use it"),
        ("list", _list, "name the tokens", None),
        ("revoke", _revoke, "end a token", "its name, or the token itself"),
    ):
        parser = verbs.add_parser(verb, help=text, description=text, allow_abbrev=False)
        parser.set_defaults(run=run)
        add = parser.add_argument
        if name:
            add("name", metavar="NAME", help=name)
        either = parser.add_mutually_exclusive_group().add_argument
        either("--store", metavar="ARN", help=f"the key value store (default: ${STORE_VARIABLE})")
        either("--bucket", metavar="NAME[/PREFIX]", help="for `serve` or the Worker, the bucket")
        add("--endpoint-url", metavar="URL", help="another endpoint than AWS's")
        add("--json", action="store_true", help="print the reply as JSON")


def _add(arguments: argparse.Namespace) -> int:
    token = add_token(_store(arguments), arguments.name)
    print(json.dumps({"token": token}) if arguments.json else token)
    print(
        "Keep it now: only its hash is stored. It may take some seconds to work.", file=sys.stderr
    )
    return 0


def _list(arguments: argparse.Namespace) -> int:
    records = sorted(_store(arguments).read().values(), key=lambda record: record.name)
    reply = {"tokens": msgspec.to_builtins(records)}
    print(json.dumps(reply, indent=2) if arguments.json else format_reply(reply))
    return 0


def _revoke(arguments: argparse.Namespace) -> int:
    name = revoke_token(_store(arguments), arguments.name)
    print(json.dumps({"revoked": name}) if arguments.json else f"Revoked {printable(name)}.")
    return 0


def _store(arguments: argparse.Namespace) -> TokenStore:
    # Not $WHEEL_INDEX_BUCKET: on AWS, CloudFront would never see a token that is kept there.
    store = (arguments.store or os.environ.get(STORE_VARIABLE, "")).strip()
    if arguments.bucket or store.startswith("s3://"):
        s3 = client("s3", arguments.endpoint_url)
        return BucketTokens(S3Store(s3, *parse_location(arguments.bucket or store)))
    if not store:
        raise RequestError(
            f"Give --store ARN, or set {STORE_VARIABLE}. It is store_arn in the module's output "
            "`tokens`. For `serve` or the Worker, give --bucket NAME."
        )
    return KeyValueTokens(store, arguments.endpoint_url)
