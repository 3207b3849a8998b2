"""The commands that run until they are stopped end at the first signal."""

import signal
import subprocess
import sys

import pytest

from lambda_indexer.tools.local.aws import Moto, local_client
from tests.support.fronts import host  # noqa: F401
from tests.support.processes import running

# The kernel hands a process's signal to any of its threads. Here it is never the main one.
SIGNALLED = """
import runpy, signal, sys, threading, time

def receive(number):
    sys.stdin.readline()
    time.sleep(0.5)  # until the main thread sleeps
    signal.pthread_kill(threading.get_ident(), number)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background run inherits it ignored
threading.Thread(target=receive, args=[int(sys.argv.pop(1))], daemon=True).start()
runpy.run_module("lambda_indexer.tools.cli", run_name="__main__")
"""


def exit_code(number, words, when):
    command = [sys.executable, "-c", SIGNALLED, str(number.value), *map(str, words)]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert any(when in line for line in process.stdout)
        process.communicate("\n", timeout=60)
        return process.returncode


@pytest.mark.slow
def test_local_ends_at_a_signal_that_another_thread_receives():
    assert exit_code(signal.SIGINT, ["local", "--empty"], when="Ctrl-C") == 0


@pytest.mark.slow
def test_serve_ends_at_a_signal_that_another_thread_receives(host, tmp_path):  # noqa: F811
    endpoint, config = host(Moto()), tmp_path / "config.json"
    local_client("s3", endpoint).create_bucket(Bucket="stopping")
    config.write_text("{}")
    words = ["serve", "--bucket", "stopping", "--endpoint-url", endpoint, "--config", config]
    assert exit_code(signal.SIGTERM, [*words, "--port", 0], when="Serving at") == 0
