"""Times the loading of a large Matrix Market file by krysp and by SciPy, on the same cores.

usage: load.py KRYSP [PROBLEM]

krysp's time ends with sorted compressed rows; mmread's ends with a list of entries. The file is written to
the temporary folder first, so both read it from the page cache. Each time is the fastest of three.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 3


def krysp_seconds(krysp: str, path: Path) -> float:
    done = subprocess.run([krysp, "info", path, "--json"], check=True, capture_output=True)
    return float(json.loads(done.stdout)["load_seconds"])


def scipy_seconds(path: Path) -> tuple[float, float]:
    mmread = importlib.import_module("scipy.io").mmread
    start = time.perf_counter()
    entries = mmread(path)
    read = time.perf_counter()
    entries.tocsr()
    return read - start, time.perf_counter() - start


def main(krysp: str, problem: str = "convection3d:160") -> None:
    version = importlib.import_module("scipy").__version__
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "A.mtx"
        subprocess.run([krysp, "generate", problem, path], check=True)
        times = [(krysp_seconds(krysp, path), *scipy_seconds(path)) for _ in range(RUNS)]
        cores = len(os.sched_getaffinity(0))
        print(f"{problem}: {path.stat().st_size / 1e9:.2f} GB, {cores} cores, SciPy {version}")
    for name, seconds in zip(("krysp", "mmread", "mmread, tocsr"), zip(*times, strict=True), strict=True):
        print(f"{name:14} {min(seconds):6.2f} s")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
