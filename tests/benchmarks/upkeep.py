"""What must stay level while an index runs: a decision, the sweep, and a warm function."""

from unittest.mock import patch

from lambda_indexer.operations.repair import sweep
from tests.benchmarks.rig import MB, report
from tests.support.builds import CONFIG, dev
from tests.support.events import batch, notification
from tests.support.wide import fill, fill_branches

_BRANCHES = CONFIG | {"branches": {"match": ["pull/*"]}}


def retire(rig, most=2000):
    def fill_with(count, index, put):
        fill_branches(index, put, count)
        for payload in ({"action": "reindex"}, {"action": "retire", "variant": "xpu"}):
            rig.call(rig.bucket_in_use, payload, config=_BRANCHES)

    figures = []
    for count in (20, most):
        bucket = rig.bucket(f"branches-{count}", lambda *a, n=count: fill_with(n, *a), _BRANCHES)
        made = rig.call(bucket, {"action": "retire", "variant": "tpu"}, config=_BRANCHES).requests
        writes = sum(each.operation == "PutObject" for each in made)
        figures.append(f"{len(made):,} requests, {writes:,} of them writes")
        rig.call(bucket, {"action": "unretire", "variant": "tpu"}, config=_BRANCHES)
    what = f"a `retire` that matches nothing, at 20 and {most:,} branches"
    report(what, "; ".join(figures), "the same; one write")


def broken_commits(rig):
    def fill_with(broken, index, put):
        def upload(key, body):
            put(key, body[:100] if "cpu" in key else body)

        builds = [[dev(n), *[dev(n, "cpu")] * (n < broken)] for n in range(80)]
        fill(index, upload, builds)
        rig.call(rig.bucket_in_use, {"action": "reindex"})

    buckets = [rig.bucket(f"broken-{n}", lambda *a, n=n: fill_with(n, *a)) for n in (60, 0)]
    with patch.object(sweep, "RECENT_SECONDS", 0):  # so that every commit is old
        many, none = (len(rig.call(bucket, {"action": "sweep"}).requests) for bucket in buckets)
    report(
        "a sweep with 60 old broken commits, and with none", f"{many}, {none} requests", "the same"
    )


def warm_memory(rig, uploads, at_once):
    """Each upload is a new commit. `at_once` is how many events one call takes."""
    bucket, peaks = rig.history(30, f"warm-{rig.number()}"), {}
    with rig.process(bucket) as function:
        for n in range(at_once, uploads + 1, at_once):
            keys = [rig.put(bucket, dev(100 + n - back)) for back in range(at_once)]
            reply = function.call(batch(*(notification(bucket, key) for key in keys)))
            assert not reply["batchItemFailures"]
            if n in (at_once, uploads // 4, uploads // 2, uploads):
                peaks[n] = reply["peak"]
    counts = ", ".join(f"{n:,}" for n in peaks)
    figure = ", ".join(f"{peak / MB:.0f}" for peak in peaks.values())
    what = f"a warm function's peak memory after {counts} uploads, {at_once} to a call"
    report(what, f"{figure} MB", "level; 256 MB")
