"""What the benchmarks share: the data, the tests' servers, and the cost of a child process."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support import seas, servers

__all__ = ["Cost", "cycle", "data", "oceancast", "seas", "servers", "timed"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def data(name: str) -> Path:
    folder = os.environ.get("OCEANCAST_TEST_DATA")
    if not folder:
        sys.exit("Set OCEANCAST_TEST_DATA to the folder of real data.")
    return Path(folder, name).resolve()


def timed(*command: object, env: dict[str, str] | None = None) -> Cost:
    """Run a command from start to exit.

    A small process stands between, since a child's peak memory starts at its parent's.
    """
    with tempfile.NamedTemporaryFile("r") as report:
        started = time.perf_counter()
        result = subprocess.run(
            [sys.executable, "-S", "-c", METER, report.name, *map(str, command)],
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode:
            sys.exit(result.stderr)
        cpu, kilobytes = map(float, report.read().split())
    return Cost(time.perf_counter() - started, cpu, kilobytes / 1e6, result.stdout)


METER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=open(sys.argv[1], "w"), flush=True)
sys.exit(status)
"""


def oceancast(*arguments: object, env: dict[str, str] | None = None) -> Cost:
    return timed(sys.executable, "-m", "oceancast", *arguments, env=env)


def cycle(config: Path, as_of: object, env: dict[str, str]) -> Cost:
    return oceancast("run", config, "--as-of", as_of, "--no-fine-tune", env=env)
