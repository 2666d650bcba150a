"""How much of a workload the JIT covers: its failed compilations, and the interpreter's share of a profile."""

import re
import shutil
import tempfile
from pathlib import Path

from .comparison import Setup
from .process import Broken, check, environment, measure
from .workload import Workload, install

INTERPRETER_SYMBOLS = ("tubruk_op_", "tubruk_interpreter_")
FAILURE = re.compile(r"\sfailed\b")
SAMPLE = re.compile(r"^ *(\d+) +[0-9a-f]+ +(.*)$", re.MULTILINE)


def run(workload: Workload, setup: Setup, vm: list[str]) -> str:
    """Return the VM's standard error."""
    done = measure(
        [*vm, "--no-cache", *workload.arguments(setup.jdk, setup.scale)], environment(setup.jdk), setup.timeout
    )
    return done.require_success(workload.name, workload.exit_code).stderr


def compilations(workload: Workload, setup: Setup) -> tuple[list[str], list[str]]:
    """Return the events of --print-compilation, and the failures among them."""
    events = [line for line in run(workload, setup, [*setup.vm, "--print-compilation"]).splitlines() if "::" in line]
    if not events:
        raise Broken("--print-compilation printed nothing")
    return events, [event for event in events if FAILURE.search(event)]


def interpreter_share(workload: Workload, setup: Setup) -> float:
    """Return the share of the whole process's CPU samples that fall in the interpreter's handlers and entry stub."""
    if not shutil.which("perf"):
        install(["linux-perf"])
    with tempfile.TemporaryDirectory(prefix="profile-") as folder:
        data = f"{folder}/perf.data"
        record = ["perf", "record", "--quiet", "--no-buildid-cache", "-e", "cpu-clock", "-F", "1999", "-o", data]
        run(workload, setup, [*record, "--", *setup.vm, "--perf-map"])
        samples = SAMPLE.findall(check(["perf", "script", "-i", data, "-F", "pid,ip,sym"]))
    for process in {process for process, _ in samples}:
        Path(f"/tmp/perf-{process}.map").unlink(missing_ok=True)
    interpreted = sum(symbol.startswith(INTERPRETER_SYMBOLS) for _, symbol in samples)
    if not interpreted:
        raise Broken("the profile has no symbol of the interpreter: is the executable stripped?")
    return float(interpreted / len(samples))
