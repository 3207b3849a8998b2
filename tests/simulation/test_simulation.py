"""A hundred schedules pass, and the same harness catches a protocol with a piece removed."""

import os
import re
import subprocess
import sys

import pytest

from lambda_indexer.indexing.graph import Graph
from lambda_indexer.indexing.targets.channel import pages as channel_pages
from lambda_indexer.indexing.targets.channel import target as channel
from lambda_indexer.indexing.targets.commit import reading
from lambda_indexer.indexing.targets.commit import state as commit
from lambda_indexer.memo import forget_everything
from lambda_indexer.operations import dispatch
from lambda_indexer.operations.prune import sparing
from lambda_indexer.rules import settings
from lambda_indexer.rules.channels.rolling import channel as rolling
from lambda_indexer.rules.model import names
from lambda_indexer.rules.placement import completeness
from tests.simulation.runner import run_seed
from tests.simulation.weather import HABITS, Weather
from tests.support.builds import dev
from tests.support.programs import ROOT
from tests.support.world import World

# No faults: only the interleaving can go wrong.
RACES_ONLY = Weather(stall_rate=0.05)
_WRONG_NIGHTLY = r"(differ from a fresh reindex|disagree with the model).*'nightly/"


def first_failure(weather=RACES_ONLY, start=0, **options):
    """`start` only saves time, where the first seed that fails is known to be late."""
    results = ((seed, run_seed(seed, weather, **options).failure) for seed in range(start, 400))
    return next(((seed, failure) for seed, failure in results if failure), (None, ""))


def test_a_few_schedules_end_right():
    assert [run_seed(seed).failure for seed in range(100, 105)] == [None] * 5


@pytest.mark.slow
def test_schedules_end_right_and_meet_every_kind_of_trouble():
    results = [run_seed(seed) for seed in range(100)]
    assert [result.failure for result in results if result.failure] == []
    met = {name for result in results for name in result.tally}
    assert met >= {
        *HABITS,
        *("409", "412", "429", "500", "503", "done, then 500", "done, then 412", "lands late"),
        *("crash before", "crash after", "deleted", "damaged", "configured", "pruned"),
        *("retried", "copied", "archived", "denied", "decisions lost", "taken back", "outdated"),
        *("Conflicts", "Refills", "ReleaseClashes", "WheelsHeld", "WheelsOverwritten"),
        *("yank", "unyank", "exclude", "include", "release", "retire", "prune", "reindex", "sweep"),
        *("pin", "unpin", "expired", "unheard", "EventsUnsent"),
    }


@pytest.mark.slow
def test_it_fails_without_the_conditional_write():
    seed, failure = first_failure(conditional_writes=False)
    assert f"FIRST_SEED={seed}" in failure
    assert "AssertionError" in failure
    assert run_seed(seed, RACES_ONLY).failure is None


@pytest.mark.slow
def test_it_fails_without_the_closing_pass():
    after_applying = Graph.after_applying

    def never_again(graph, target, *, wrote):
        return after_applying(graph, target, wrote=False)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Graph, "after_applying", never_again)
        # One pass must be enough when nothing races, or this proves nothing.
        calm = World()
        assert {calm.upload(dev(n)) for n in range(3)} == calm.listed("nightly")
        failures = ((seed, run_seed(seed, RACES_ONLY).failure or "") for seed in range(400))
        seed = next(seed for seed, failure in failures if re.search(_WRONG_NIGHTLY, failure))
    assert run_seed(seed, RACES_ONLY).failure is None


@pytest.mark.slow
def test_a_hash_that_a_retry_swaps_is_caught_at_its_write():
    weather = Weather(actions=("upload", "retry", "copy"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "with_history", lambda found, known: found)
        patch.setattr(commit, "next_claims", lambda *_: ())
        failures = ((seed, run_seed(seed, weather).failure or "") for seed in range(65, 400))
        seed = next(seed for seed, failure in failures if "swapped" in failure)
    assert run_seed(seed, weather).failure is None


@pytest.mark.slow
def test_it_fails_if_a_refused_retry_mends_nothing():
    weather = Weather(fault_rate=0.03, outdate_rate=1, actions=("upload", "operate", "operate"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dispatch, "mend_refused", lambda *_: None)
        seed, failure = first_failure(weather)
    assert "AssertionError" in failure
    assert run_seed(seed, weather).failure is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("habit", "module", "name", "broken"),
    [
        ("sdists", rolling, "_hides_a_wheel", lambda *_: False),
        ("link_hosts", rolling, "of_newest_builds", lambda files, *_: files),
        ("shared", rolling, "shared_files", lambda *_: []),
        ("os levels", names.FileName, "os_level", lambda *_: ()),
        ("order", settings.Nightly, "is_by_time", False),
        ("wheel_variants", completeness, "awaiting_labels", lambda *_: {}),
        ("aliases", channel_pages, "alias_pages", lambda *_: ()),
    ],
)
def test_the_model_knows_a_rule_that_is_taken_out(habit, module, name, broken):
    weather = Weather(habits=(habit, "os levels"), actions=("upload",))
    forget_everything()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, name, broken)
        seed, failure = first_failure(weather, start=80 if habit == "sdists" else 0)
    forget_everything()
    assert "disagree with the model" in failure
    assert run_seed(seed, weather).failure is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("habit", "owner", "name", "broken", "symptom"),
    [
        ("retention", sparing.Sparing, "reasons", lambda *_: {}, "is deleted, and"),
        ("wheel_variants", channel, "variants_files_for_channel", lambda *_: [], "too early"),
    ],
)
def test_a_link_to_what_is_not_there_is_caught_at_its_write(habit, owner, name, broken, symptom):
    weather = Weather(habits=(habit,), actions=("upload",))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, broken)
        failures = ((seed, run_seed(seed, weather).failure or "") for seed in range(100))
        seed = next(seed for seed, failure in failures if symptom in failure)
    assert run_seed(seed, weather).failure is None


@pytest.mark.slow
def test_a_seed_replays_call_for_call_in_another_process():
    command = [sys.executable, "-m", "tests.simulation", "8", "--trace", "--processes", "1"]
    traces = {
        subprocess.check_output(command, cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": hashing})
        for hashing in ("1", "2")
    }
    assert len(traces) == 1
    assert traces.pop().count(b" put ") > 1000
