"""`wheel-index doctor`."""

import argparse
import json
import os
from collections import Counter
from typing import Any

import msgspec

from lambda_indexer.errors import RequestError
from lambda_indexer.text import printable
from lambda_indexer.tools.cli.arguments import seconds
from lambda_indexer.tools.cli.executors import Reply, function_executor
from lambda_indexer.tools.client.http import Site
from lambda_indexer.tools.doctor.checks import CHECKS, Result, run_checks
from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import Status

_WORDS = {
    Status.OK: "ok",
    Status.FAILED: "FAILED",
    Status.UNCHECKED: "could not check",
    Status.SKIPPED: "does not apply",
}


def add_doctor_command(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    text = "check a deployed index from outside, and say how to mend what is wrong"
    doctor = commands.add_parser("doctor", help=text, description=text, allow_abbrev=False)
    add = doctor.add_argument
    add("--function", metavar="NAME", help="its Lambda (default: $WHEEL_INDEX_FUNCTION)")
    add("--bucket", metavar="NAME[/PREFIX]", help="its bucket (default: the function's)")
    add("--url", help="its address (default: $WHEEL_INDEX_URL, or else the function's)")
    add("--endpoint-url", metavar="URL", help="another endpoint than AWS's")
    checks: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "CHECK"}
    add("--only", choices=CHECKS, help=f"run only these, of: {', '.join(CHECKS)}", **checks)
    add("--skip", choices=CHECKS, help="leave these out", **checks)
    add("--wait", type=seconds, default=60, metavar="SECONDS", help="for an event (default: 60)")
    add("--strict", action="store_true", help="also fail if something could not be checked")
    add("--json", action="store_true", help="print the results as JSON")
    doctor.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    chosen = set(arguments.only or CHECKS).difference(arguments.skip or ())
    if not chosen:
        raise RequestError("--skip leaves no check to run.")
    results = []
    for result in run_checks(_deployment(arguments), chosen):
        results.append(result)
        if not arguments.json:
            _show(result)
    counts = Counter(result.status for result in results)
    # A run that could check nothing is no sign of health.
    is_blind = counts[Status.UNCHECKED] and (arguments.strict or not counts[Status.OK])
    is_ok = not (counts[Status.FAILED] or is_blind)
    if arguments.json:
        print(json.dumps({"ok": is_ok, "checks": msgspec.to_builtins(results)}, indent=2))
    else:
        print("\n" + "; ".join(f"{_WORDS[s]}: {counts[s]}" for s in Status if counts[s]))
    return 0 if is_ok else 1


def _deployment(arguments: argparse.Namespace) -> Deployment:
    function = (arguments.function or os.environ.get("WHEEL_INDEX_FUNCTION", "")).strip()
    url = (arguments.url or os.environ.get("WHEEL_INDEX_URL", "")).strip()
    if not (function or url or arguments.bucket):
        raise RequestError("Give --function NAME (or set WHEEL_INDEX_FUNCTION), --bucket or --url.")

    def invoke(payload: dict[str, Any]) -> Reply:
        return function_executor(function, arguments.endpoint_url)(payload)

    site = Site.at(url) if url else None
    return Deployment(
        function or None, invoke, arguments.bucket, site, arguments.endpoint_url, arguments.wait
    )


def _show(result: Result) -> None:
    print(f"{result.check:<17}{_WORDS[result.status]}: {printable(result.detail)}", flush=True)
    if result.remedy:
        print(f"{'':<17}To do: {printable(result.remedy)}", flush=True)
