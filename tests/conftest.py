import gc
import os
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import settings

from lambda_indexer.config import parse_config
from lambda_indexer.tools.local.aws import DUMMY_CREDENTIALS
from tests.infra.audit import audited_stack
from tests.support.builds import CONFIG
from tests.support.live import Live
from tests.support.world import World

_LONGEST = {
    *("test_simulation", "test_apply", "test_runbook", "test_module", "test_package"),
    *("test_parallel_processes", "test_process", "test_indexing", "test_migration", "test_bisect"),
}

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None
)
settings.load_profile("seeded")


def pytest_configure():
    """No test may reach a real account, whatever the developer's shell holds."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "WHEEL_INDEX_"))]:
        del os.environ[name]
    # Hundreds of child processes would each compile the source.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    gc.set_threshold(50_000)  # the in-memory buckets hold many objects, and few cycles
    os.environ.update(
        DUMMY_CREDENTIALS,
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL="http://127.0.0.1:1",
    )


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left to run one alone at the end."""
    items.sort(key=lambda item: item.path.stem not in _LONGEST)


@pytest.fixture
def world():
    """The real indexer on an in-memory bucket."""
    return World()


@pytest.fixture(scope="module")
def start_stack():
    """Starts local stacks. At the module's end, their calls are checked against the role."""
    with ExitStack() as exits:

        def start(config=None, **options):
            settings = parse_config(CONFIG | (config or {}))
            bucket = f"wheels-{uuid.uuid4().hex[:8]}"
            return Live(exits.enter_context(audited_stack(settings, bucket=bucket, **options)))

        yield start
