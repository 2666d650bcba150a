"""Runs one command, and measures its time and memory."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HIDDEN_VARIABLES = {"CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "TUBRUK_CACHE_SIZE"}


class Broken(Exception):
    """A workload could not be built, or a run that must succeed did not."""


@dataclass
class Run:
    wall: float
    cpu: float
    rss_mb: float
    exit_code: int
    timed_out: bool
    stdout: str
    stderr: str

    @property
    def stderr_tail(self) -> str:
        return self.stderr[-1000:]

    def require_success(self, what: str, exit_code: int) -> "Run":
        """Keep two VMs that fail alike from counting as a pass."""
        if self.timed_out or self.exit_code != exit_code or not self.stdout:
            how = "timed out" if self.timed_out else f"exit code {self.exit_code}"
            raise Broken(f"{what}: {how}, stdout {self.stdout[-500:]!r}\n{self.stderr_tail}")
        return self


def environment(jdk: Path, **extra: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in HIDDEN_VARIABLES}
    return kept | {"JAVA_HOME": str(jdk), "LC_ALL": "C.UTF-8", "TZ": "UTC"} | extra


def expand(text: str, values: dict[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)


def check(command: Sequence[str | Path], cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Return what the command prints on both streams."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        raise Broken(f"{shlex.join(map(str, command))} failed:\n{output[-2000:]}")
    return output


def measure(command: list[str], env: dict[str, str], timeout: float) -> Run:
    """Run the command once, in a fresh empty folder that also stands for {out}."""
    with (
        tempfile.TemporaryDirectory(prefix="workload-") as out,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        words = [expand(word, {"out": out}) for word in command]
        start = time.perf_counter()
        process = subprocess.Popen(
            words, cwd=out, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
        timer = threading.Timer(timeout, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        steady = Path(out, "steady-seconds")
        return Run(
            wall=float(steady.read_text()) if steady.exists() else wall,
            cpu=usage.ru_utime + usage.ru_stime,
            rss_mb=usage.ru_maxrss / 1024,
            exit_code=process.returncode,
            timed_out=wall >= timeout,
            stdout=stdout.read().decode(errors="surrogateescape"),
            stderr=stderr.read().decode(errors="replace"),
        )
