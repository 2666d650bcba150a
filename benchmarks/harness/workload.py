"""Reads a workload's manifest, installs its packages and builds it. ../README.md has the format."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from .process import Broken, check, environment, expand

MANIFEST = "workload.toml"
STEADY = Path(__file__).resolve().with_name("Steady.java")
PROJECT = Path(__file__).resolve().parents[2]
BUILDS = PROJECT / "target/workloads"


@dataclass
class Workload:
    folder: Path
    about: str
    args: list[str]
    apt: list[str] = field(default_factory=list)
    classpath: list[str] = field(default_factory=list)
    maven: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    prepare: str = ""
    exit_code: int = 0
    repeatable: bool = False
    other_args: list[str] = field(default_factory=list)
    part: str = ""

    @property
    def name(self) -> str:
        return self.part or self.folder.name

    def libraries(self) -> list[str]:
        return self.classpath + [str(fetch(*pinned)) for pinned in self.maven.items()]

    def arguments(self, jdk: Path, scale: int, steady: int | None = None) -> list[str]:
        """Build the workload, and return what follows `java`. {out} is left for each run to fill in."""
        install(self.apt)
        built = self.build(jdk)
        args = list(self.args)
        if steady:
            main_class = next(at for at, word in enumerate(args) if not word.startswith("-"))
            args[main_class:main_class] = ["Steady", str(steady), "{out}"]
        jars = ([str(built / "driver.jar")] if self.sources else []) + self.libraries()
        values = {"dir": str(self.folder), "build": str(built), "scale": str(scale)}
        return (["-cp", ":".join(jars)] if jars else []) + [expand(word, values) for word in args]

    def build(self, jdk: Path) -> Path:
        """Return the build folder, made anew whenever one of its inputs changes."""
        digest = hashlib.sha256((jdk / "release").read_bytes() + STEADY.read_bytes())
        for file in sorted(path for path in self.folder.rglob("*") if path.is_file()):
            digest.update(bytes(file.relative_to(self.folder)) + file.read_bytes())
        for jar in self.classpath:
            digest.update(str(os.stat(jar).st_mtime_ns).encode())
        target = BUILDS / f"{self.folder.name}-{digest.hexdigest()[:12]}"
        BUILDS.mkdir(parents=True, exist_ok=True)
        with open(f"{target}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (target / ".built").exists():
                shutil.rmtree(target, ignore_errors=True)
                target.mkdir()
                self.build_into(target, jdk)
                (target / ".built").touch()
        return target

    def matching(self, pattern: str) -> list[Path]:
        if files := sorted(self.folder.glob(pattern)):
            return files
        raise Broken(f"no {pattern} in {self.folder}")

    def build_into(self, target: Path, jdk: Path) -> None:
        env = environment(jdk)
        if self.sources:
            sources = [it for pattern in self.sources for it in self.matching(pattern)] + [STEADY] * self.repeatable
            flags = ["-proc:none", "-cp", ":".join(self.libraries()), "-d", "classes"]
            check([jdk / "bin/javac", *flags, *sources], target, env)
            check([jdk / "bin/jar", "cf", "driver.jar", "-C", "classes", "."], target, env)
        if self.prepare:
            places = {"dir": shlex.quote(str(self.folder)), "build": shlex.quote(str(target))}
            check(["sh", "-ec", expand(self.prepare, places)], target, env)


def find(path: Path) -> list[Workload]:
    """Return the workload in this folder, or else those in its subfolders."""
    manifests = list(path.glob(MANIFEST)) or sorted(path.glob(f"*/{MANIFEST}"))
    if not manifests:
        raise Broken(f"no {MANIFEST} in {path} or its subfolders")
    return [read(manifest) for manifest in manifests]


def read(manifest: Path) -> Workload:
    try:
        return Workload(manifest.parent.resolve(), **tomllib.loads(manifest.read_text()))
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise Broken(f"{manifest}: {error}") from error


def fetch(coordinates: str, sha256: str) -> Path:
    """Return the jar GROUP:ARTIFACT:VERSION, which Maven downloads the first time."""
    _, artifact, version = coordinates.split(":")
    jar = BUILDS / "maven" / f"{artifact}-{version}.jar"
    if not jar.exists():
        install([] if shutil.which("mvn") else ["maven"])
        check(["mvn", "-B", "-q", "dependency:copy", f"-Dartifact={coordinates}", f"-DoutputDirectory={jar.parent}"])
    if hashlib.sha256(jar.read_bytes()).hexdigest() != sha256:
        raise Broken(f"{jar} does not have the SHA-256 that is pinned for {coordinates}")
    return jar


def install(packages: list[str]) -> None:
    if packages and not shutil.which("dpkg-query"):
        raise Broken(f"needs Debian's packages {', '.join(packages)}")
    if missing := [name for name in packages if not is_installed(name)]:
        print("installing", *missing, file=sys.stderr)
        sudo = ["sudo"] if os.geteuid() else []
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", "-o", "DPkg::Lock::Timeout=300"]
        subprocess.run([*apt, "update"], capture_output=True, check=False)  # The old lists may do.
        check([*apt, "install", "--no-install-recommends", *missing])


def is_installed(package: str) -> bool:
    query = ["dpkg-query", "-W", "-f=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, check=False).stdout == b"installed"
