"""The handler in a process of its own, behind the link that the environment describes."""

import os
import resource

from tests.benchmarks.link import Link
from tests.support.function_process import main

link = Link()
link.set(float(os.environ.get("DELAY", 0)), float(os.environ.get("RATE", 0)))


requests_made = 0


def with_usage(reply):
    global requests_made
    requests_made += len(link.requests)
    link.requests.clear()  # or this record would be measured as the function's memory
    usage = resource.getrusage(resource.RUSAGE_SELF)
    with open("/proc/self/status") as status:  # ru_maxrss would include the parent's peak
        peak = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    cpu = usage.ru_utime + usage.ru_stime
    return {
        **reply,
        "peak": peak,
        "cpu": cpu,
        "requests": requests_made,
        "conflicts": link.conflicts,
    }


main(with_usage)
