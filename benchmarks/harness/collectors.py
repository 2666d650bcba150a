"""Runs the loads of ../gc under each collector, against HotSpot's collector of the same name."""

import os
import re
from dataclasses import replace
from statistics import geometric_mean, median

from . import comparison, workload
from .comparison import Result, Setup
from .process import Broken, Run, environment, measure

HEAPS = {"garbage": "512m", "trees": "512m", "arrays": "512m", "references": "512m", "threads": "512m", "cache": "2g"}
# HotSpot no longer has the last two, so they meet their successors.
RIVALS = {"Serial": "Serial", "Parallel": "Parallel", "G1": "G1", "ParNew": "Parallel", "ConcMarkSweep": "G1"}
COLUMNS = ["Tubruk, s", "HotSpot, s", "Time ratio", "Tubruk's stall, ms", "HotSpot's stall, ms", "Stall ratio"]

PAUSE_GOAL = 20
CACHE_MB = 600
# The scale of the cache, and the heap in MB. The last two are equally full.
GOAL_SIZES = [(1, 2048), (1, 1600), (10, 16000)]
GOAL_COLUMNS = ["Pauses", "Within the goal, %", "Longest, ms", "Paused, s per live GB", "Marking, s per live GB"]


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


def meet_goal(scale: int, heap: int, setup: Setup) -> dict[str, float]:
    """The figures of GOAL_COLUMNS for G1 on the cache. Work grows with the scale. Marking is the last cycle's."""
    if heap << 20 > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 0.8:
        raise Broken(f"this machine has too little memory for a heap of {heap} MB")
    [loads] = workload.find(workload.PROJECT / "benchmarks/gc")
    flags = ["-XX:+UseG1GC", f"-XX:MaxGCPauseMillis={PAUSE_GOAL}", f"-Xmx{heap}m", "-Xlog:gc*"]
    args = replace(loads, args=[*flags, "GcLoads", "cache", "{scale}"]).arguments(setup.jdk, scale)
    log = measure(setup.vm + args, environment(setup.jdk), setup.timeout * scale).require_success("cache", 0).stdout
    pauses, markings = (
        [float(time) for time in re.findall(rf"GC\(\d+\) {what}.* ([\d.]+)ms$", log, re.MULTILINE)]
        for what in ["Pause", "Concurrent Mark From Roots"]
    )
    if not markings:
        raise Broken("the log has no concurrent cycle")
    within, live = sum(pause <= PAUSE_GOAL for pause in pauses) / len(pauses), CACHE_MB * scale
    figures = [len(pauses), 100 * within, max(pauses), sum(pauses) / live, markings[-1] / live]
    return dict(zip(GOAL_COLUMNS, figures, strict=True))


def goal_headline(measured: list[dict[str, float]]) -> str:
    if len(measured) < len(GOAL_SIZES):
        return ""
    _, within, _, paused, marking = GOAL_COLUMNS
    *_, small, large = measured
    growth = f"pauses {large[paused] / small[paused]:.2f}x and marking {large[marking] / small[marking]:.2f}x"
    return f"{min(row[within] for row in measured):.1f}% within it; per live byte, {growth} at ten times the size"


def headline(measured: list[dict[str, float]]) -> str:
    ratios = {what: [row[f"{what} ratio"] for row in measured] for what in ["Time", "Stall"] if measured}
    return ", ".join(f"{what.lower()} {geometric_mean(it):.2f}x (worst {max(it):.2f}x)" for what, it in ratios.items())


def longest_stall(run: Run) -> float:
    if found := re.search(r"longest stall: (\S+) ms", run.stderr):
        return float(found[1])
    raise Broken(f"the load did not report its longest stall:\n{run.stderr_tail}")
