"""Lists the kernels of ../kernels and ../scimark, each as a workload that times itself."""

from dataclasses import replace
from pathlib import Path

from . import workload
from .workload import PROJECT, Workload

KERNELS = PROJECT / "benchmarks/kernels"
SCIMARK = PROJECT / "benchmarks/scimark"
SCIMARK_NAMES = ["FFT", "SOR", "MonteCarlo", "SparseMatmult", "LU"]


def names(group: str = "*") -> list[str]:
    return sorted(source.stem for source in KERNELS.glob(f"{group}/*.java"))


def parts(suite: Path, chosen: list[str], seconds: float) -> list[Workload]:
    [whole] = workload.find(suite)
    return [replace(whole, part=it, args=[*whole.args, it, str(seconds), "{out}/steady-seconds"]) for it in chosen]
