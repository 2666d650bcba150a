"""Runs the loads of ../gc under each collector, against HotSpot's collector of the same name."""

import re
from dataclasses import replace
from statistics import geometric_mean, median

from . import comparison, workload
from .comparison import Result, Setup
from .process import Broken, Run

HEAPS = {"garbage": "512m", "trees": "512m", "arrays": "512m", "references": "512m", "threads": "512m", "cache": "2g"}
# HotSpot no longer has the last two, so they meet their successors.
RIVALS = {"Serial": "Serial", "Parallel": "Parallel", "G1": "G1", "ParNew": "Parallel", "ConcMarkSweep": "G1"}
COLUMNS = ["Tubruk, s", "HotSpot, s", "Time ratio", "Tubruk's stall, ms", "HotSpot's stall, ms", "Stall ratio"]


def compare(load: str, collector: str, setup: Setup) -> Result:
    """The figures of a result that is `ok` are those of COLUMNS."""
    [loads] = workload.find(workload.PROJECT / "benchmarks/gc")
    result = comparison.compare(
        replace(loads, args=[f"-Xmx{HEAPS[load]}", "GcLoads", load, "{scale}"]),
        replace(setup, vm=[*setup.vm, f"-XX:+Use{collector}GC"], reference_flags=[f"-XX:+Use{RIVALS[collector]}GC"]),
    )
    result.name = f"{load}, {collector}"
    if result.status == "ok":
        sides = [result.candidate, result.reference]
        times = [median(run.wall for run in runs) for runs in sides]
        stalls = [median(longest_stall(run) for run in runs) for runs in sides]
        result.figures = dict(zip(COLUMNS, [*times, times[0] / times[1], *stalls, stalls[0] / stalls[1]], strict=True))
    return result


def headline(measured: list[dict[str, float]]) -> str:
    ratios = {what: [row[f"{what} ratio"] for row in measured] for what in ["Time", "Stall"] if measured}
    return ", ".join(f"{what.lower()} {geometric_mean(it):.2f}x (worst {max(it):.2f}x)" for what, it in ratios.items())


def longest_stall(run: Run) -> float:
    if found := re.search(r"longest stall: (\S+) ms", run.stderr):
        return float(found[1])
    raise Broken(f"the load did not report its longest stall:\n{run.stderr_tail}")
