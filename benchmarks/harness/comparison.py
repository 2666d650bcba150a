"""Runs a workload on the candidate VM and on HotSpot in turn, and compares output, time and memory."""

import argparse
import os
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from statistics import geometric_mean, median

from .process import Broken, Run, check, environment, measure
from .workload import PROJECT, Workload

TUBRUK = str(PROJECT / "target/release/tubruk")
# In a home of Tubruk's, the link to the real JDK.
HOME_ORIGIN = "lib/tubruk/jdk"
RATIOS = ["x first", "x later", "x cpu", "x rss"]
COLUMNS = ["first s", "later s", "cpu s", "rss MB", "ref s", "ref cpu", "ref rss", *RATIOS]


@dataclass(frozen=True)
class Setup:
    vm: list[str]
    jdk: Path
    runs: int
    timeout: float
    scale: int = 1
    steady: int | None = None
    reference_flags: list[str] = field(default_factory=list)
    reference_aot: bool = False


@dataclass
class Result:
    name: str
    status: str = "ok"
    detail: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    reference: list[Run] = field(default_factory=list)
    candidate: list[Run] = field(default_factory=list)


def positive(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError("must be positive")
    return int(text)


def add_setup_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--vm", type=shlex.split, default=[TUBRUK], metavar="CMD", help="default: target/release/tubruk")
    add("--jdk", type=Path, metavar="HOME", help="the reference and the class library (default: the VM's own choice)")
    add("--runs", type=positive, default=7, metavar="N", help="runs of each VM (default 7)")
    add("--timeout", type=positive, default=300, metavar="S", help="for one run (default 300)")


def read_setup(options: argparse.Namespace) -> Setup:
    if not options.vm or not (program := shutil.which(options.vm[0])):
        raise Broken(f"--vm: cannot run {shlex.join(options.vm)!r}")
    vm = [os.path.abspath(program), *options.vm[1:]]
    jdk = options.jdk or jdk_of(vm)
    if (jdk / HOME_ORIGIN).is_symlink():
        jdk /= HOME_ORIGIN
    if not (jdk / "bin/javac").exists():
        raise Broken(f"no JDK at {jdk}")
    return Setup(vm, jdk.resolve(), options.runs, options.timeout)


def jdk_of(vm: list[str]) -> Path:
    no_cache = os.environ | {"XDG_CACHE_HOME": os.devnull}
    if found := re.search(r"java\.home = (.*)", check([*vm, "-XshowSettings:properties", "-version"], env=no_cache)):
        return Path(found[1])
    raise Broken("the VM does not show its java.home: pass --jdk")


def compare(workload: Workload, setup: Setup) -> Result:
    result = Result(workload.name)
    with tempfile.TemporaryDirectory(prefix="compare-", ignore_cleanup_errors=True) as scratch:
        try:
            run_in_turn(workload, setup, Path(scratch), result)
        except (Broken, OSError) as error:
            result.status, result.detail = "BROKEN", str(error)
    return result


def run_in_turn(workload: Workload, setup: Setup, scratch: Path, result: Result) -> None:
    args = workload.arguments(setup.jdk, setup.scale, setup.steady)
    env = environment(setup.jdk, XDG_CACHE_HOME=str(scratch))
    java = [str(setup.jdk / "bin/java"), *setup.reference_flags]
    if setup.reference_aot:
        training = [*java, f"-XX:AOTCacheOutput={scratch}/app.aot", *args]
        measure(training, env, setup.timeout).require_success("AOT training", workload.exit_code)
        # AOTMode=on makes an unusable cache an error, where the default is to ignore it.
        java += [f"-XX:AOTCache={scratch}/app.aot", "-XX:AOTMode=on", "-Xlog:disable"]
    for number in range(1, setup.runs + 1):
        expected = measure(java + args, env, setup.timeout).require_success("reference", workload.exit_code)
        result.reference.append(expected)
        if problem := difference(result.reference[0], expected):
            raise Broken(f"the reference disagrees with itself: {problem}")
        actual = measure(setup.vm + args, env, setup.timeout)
        result.candidate.append(actual)
        if actual.timed_out:
            result.status, result.detail = "TIMEOUT", f"run {number}: over {setup.timeout:g} s"
            return
        if problem := difference(expected, actual):
            result.status, result.detail = "DIFFERS", f"run {number}: {problem}"
            return
    result.figures = figures(result.reference, result.candidate)


def difference(expected: Run, actual: Run) -> str:
    notes = []
    if actual.exit_code != expected.exit_code:
        notes.append(f"exit code {actual.exit_code}, expected {expected.exit_code}")
    lines = zip_longest(expected.stdout.splitlines(True), actual.stdout.splitlines(True))
    for number, (wanted, got) in enumerate(lines, 1):
        if wanted != got:
            notes.append(f"stdout line {number}: {got!r:.200}, expected {wanted!r:.200}")
            break
    return "\n".join([*notes, actual.stderr_tail]) if notes else ""


def figures(reference: list[Run], candidate: list[Run]) -> dict[str, float]:
    """A single run counts as both the first and the later ones."""

    def medians(runs: list[Run]) -> list[float]:
        return [median(column) for column in zip(*((run.wall, run.cpu, run.rss_mb) for run in runs), strict=True)]

    first, ours, theirs = candidate[0].wall, medians(candidate[1:] or candidate), medians(reference)
    ratios = [first / theirs[0], *(a / b for a, b in zip(ours, theirs, strict=True))]
    milliseconds = {"later ms": ours[0] * 1000, "ref ms": theirs[0] * 1000}
    return dict(zip(COLUMNS, [first, *ours, *theirs, *ratios], strict=True)) | milliseconds


def geometric_means(results: list[Result]) -> dict[str, float]:
    passed = [result.figures for result in results if result.status == "ok"]
    return {name: geometric_mean(row[name] for row in passed) for name in RATIOS if passed}


def format_figure(column: str, value: float) -> str:
    return f"{value:.{2 if column in RATIOS or 'ms' in column else 0 if 'rss' in column else 3}f}"
