"""The checks, in the order in which they run."""

from collections.abc import Callable, Collection, Iterator, Mapping

from msgspec import Struct

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.tools.client.http import UnauthorizedError
from lambda_indexer.tools.doctor import alarms, edge, exposure, indexing, lifecycle, serving
from lambda_indexer.tools.doctor.deployment import Deployment
from lambda_indexer.tools.doctor.outcomes import NotPassedError, Status

CHECKS: Mapping[str, Callable[[Deployment], str]] = {
    "function": indexing.function_answers,
    "events": indexing.events_arrive,
    "conditional-puts": indexing.puts_are_conditional,
    "accept": serving.pages_follow_accept,
    "plus": serving.plus_is_kept,
    "ranges": serving.ranges_work,
    "missing-page": serving.missing_page_is_404,
    "state-hidden": serving.state_is_hidden,
    "state-private": exposure.state_is_private,
    "private": serving.strangers_are_refused,
    "bucket-private": exposure.bucket_refuses_strangers,
    "edge": edge.edge_function_is_quick,
    "lifecycle": lifecycle.no_rule_harms,
    "alarms": alarms.alarms_reach_someone,
}


class Result(Struct, frozen=True):
    check: str
    status: Status
    detail: str
    remedy: str | None = None


def run_checks(deployment: Deployment, chosen: Collection[str]) -> Iterator[Result]:
    return (_run(name, deployment) for name in CHECKS if name in chosen)


def _run(name: str, deployment: Deployment) -> Result:
    try:
        return Result(name, Status.OK, CHECKS[name](deployment))
    except NotPassedError as error:
        return Result(name, error.status, str(error), error.remedy)
    except UnauthorizedError as error:
        return Result(name, Status.UNCHECKED, str(error), "`wheel-index token add` makes a token.")
    except WheelIndexError as error:
        # An address that serves no index is one failure, which stands in the way of the others.
        if name != "accept":
            return Result(name, Status.UNCHECKED, str(error), "Mend the `accept` check first.")
        remedy = "Check the URL, its DNS record and certificate, and that what serves it is up."
        return Result(name, Status.FAILED, str(error), remedy)
