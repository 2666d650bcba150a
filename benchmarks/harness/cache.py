"""Measures what is left of the cache's gain after a change, and what a warm cache does to peak speed."""

import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median

from .comparison import Result, Setup, difference
from .process import Broken, Run, environment, measure
from .workload import BUILDS, Workload

WARMING_RUNS = 3
SAMPLES = 3
MAIN = re.compile(r"void main\(.*\{\n")
ADDED_LINE = 'if (Boolean.getBoolean("edited")) System.out.println("edited");\n'


class Bench:
    """Runs one workload on the candidate VM, with caches in a scratch folder."""

    def __init__(self, workload: Workload, setup: Setup, scratch: Path) -> None:
        self.workload, self.setup, self.scratch = workload, setup, scratch

    def run(self, command: list[str], cache: str) -> Run:
        env = environment(self.setup.jdk, XDG_CACHE_HOME=str(self.scratch / cache))
        return measure(command, env, self.setup.timeout).require_success(command[0], self.workload.exit_code)

    def times(self, args: list[str], caches: list[str]) -> list[float]:
        """Run once with each cache, and check the output against HotSpot's."""
        expected = self.run([str(self.setup.jdk / "bin/java"), *args], "reference")
        runs = [self.run(self.setup.vm + args, cache) for cache in caches]
        for run in runs:
            if problem := difference(expected, run):
                raise Broken(problem)
        return [run.wall for run in runs]

    def kept_gain(self, args: list[str], change: Callable[[], list[str]]) -> dict[str, float]:
        """Warm a cache with `args`. Then time what `change` returns on that cache, on an empty one and on its own."""
        self.times(args, ["old"] * WARMING_RUNS)
        args = change()
        caches = ["own"] * WARMING_RUNS
        for sample in range(SAMPLES):
            shutil.copytree(self.scratch / "old", self.scratch / f"old{sample}")
            caches += [f"empty{sample}", f"old{sample}", "own"]
        times = self.times(args, caches)[WARMING_RUNS:]
        empty, old, own = (median(times[column::3]) for column in range(3))
        return {"empty": empty, "old": old, "own": own, "kept": (empty - old) / (empty - own)}

    def after_edit(self) -> dict[str, float]:
        """The edited jar takes the place of the old one."""
        jdk, jar = self.setup.jdk, self.scratch / "driver.jar"
        args = self.workload.arguments(jdk, self.setup.scale)
        built = self.workload.build(jdk) / jar.name
        shutil.copy(built, jar)
        args = [word.replace(str(built), str(jar)) for word in args]

        def change() -> list[str]:
            shutil.copy(edited(self.workload).build(jdk) / jar.name, jar)
            return args

        return self.kept_gain(args, change)

    def on_other_input(self) -> dict[str, float]:
        jdk, scale, other = self.setup.jdk, self.setup.scale, replace(self.workload, args=self.workload.other_args)
        return self.kept_gain(self.workload.arguments(jdk, scale), lambda: other.arguments(jdk, scale))

    def peak(self, seconds: int) -> dict[str, float]:
        vm, jdk, scale = self.setup.vm, self.setup.jdk, self.setup.scale
        self.times(self.workload.arguments(jdk, scale, steady=1), ["own"] * WARMING_RUNS)
        args = self.workload.arguments(jdk, scale, steady=seconds)
        none, warm = (self.run([*vm, *flags, *args], "own").wall for flags in (["--no-cache"], []))
        return {"none": none, "warm": warm, "ratio": warm / none}


def edited(workload: Workload) -> Workload:
    """Return a copy of the workload that has one more line at the start of `main`."""
    folder = BUILDS / "edited" / workload.folder.name
    shutil.copytree(workload.folder, folder, dirs_exist_ok=True)
    copy = replace(workload, folder=folder, prepare="")
    for source in (file for pattern in copy.sources for file in copy.matching(pattern)):
        text, count = MAIN.subn(lambda found: found[0] + ADDED_LINE, source.read_text(), count=1)
        if count:
            source.write_text(text)
            return copy
    raise Broken(f"{workload.name} has no main method to edit")


def attempt(workload: Workload, setup: Setup, figures: Callable[[Bench], dict[str, float]]) -> Result:
    with tempfile.TemporaryDirectory(prefix="cache-", ignore_cleanup_errors=True) as scratch:
        try:
            return Result(workload.name, figures=figures(Bench(workload, setup, Path(scratch))))
        except (Broken, OSError) as error:
            return Result(workload.name, "BROKEN", str(error))
