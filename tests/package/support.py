"""A scratch folder for each test, a shell in it, and an installed copy of krysp."""

import atexit
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KRYSP_BUILD", ROOT / "build"))
MAKE = os.environ.get("MAKE", "make")
SANITIZER = os.environ.get("SANITIZER", "")
REQUIRE_GPU = os.environ.get("REQUIRE_GPU", "") not in ("", "0")
HEADER = (ROOT / "include/krysp.h").read_text()
FUNCTIONS = set(re.findall(r"^[a-z][^(\n]*\b(krysp_\w+)\(", HEADER, re.M))
VERSION = re.search(r'KRYSP_VERSION "(.*)"', HEADER)[1]


def shell(command, folder, **environment):
    """Returns the output. A library built with a sanitizer needs programs built with it."""
    compilers = "".join(f'{c}() {{ command {c} {SANITIZER} "$@"; }}\n' for c in ("cc", "c++", "gfortran"))
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", compilers + command],
        cwd=folder,
        env={**os.environ, "LDFLAGS": SANITIZER, **{name: str(v) for name, v in environment.items()}},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"it needs {' and '.join(missing)}")


@functools.cache
def has_gpu():
    return json.loads(shell(f"{BUILD}/krysp solve diffusion2d:2 --json", ROOT))["device"] == "cuda"


@functools.cache
def installed():
    prefix = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, prefix)
    shell(f"{MAKE} install PREFIX={prefix} LIBDIR={prefix}/lib DESTDIR=", ROOT)
    return prefix


def numbers(output, name):
    """The numbers after each `name = `."""
    lines = re.findall(rf"\b{name} =(.*)", output)
    return [float(word) for line in lines for word in line.split() if word != "..."]


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def shell(self, command, prefix=None):
        prefix = prefix or installed()
        return shell(
            command,
            self.folder,
            PATH=f"{prefix}/bin:{os.environ['PATH']}",
            PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
            CMAKE_PREFIX_PATH=prefix,
            MAKEFLAGS="",
        )

    def check_command(self, prefix):
        self.assertTrue(json.loads(self.shell("krysp solve diffusion3d:8 --json", prefix))["converged"])

    def check_c(self, prefix, examples):
        command = f"cc {examples}/solve.c $(pkg-config --cflags --libs krysp) -o solve && ./solve"
        self.assertEqual(self.shell(command, prefix), "x = 1 2 3\n")

    def check_cmake(self, prefix, examples):
        self.shell(f"cmake -S {examples}/cmake -B made && cmake --build made", prefix)
        self.assertEqual(self.shell("made/solve && made/solve-static", prefix), "x = 1 2 3\n" * 2)
        self.assertNotIn("libkrysp", self.shell("readelf -d made/solve-static", prefix))

    def check_fortran(self, prefix, examples):
        output = self.shell(
            "gfortran -std=f2018 -Wall -Wextra -Werror $(pkg-config --variable=fortran_module krysp) "
            f"{examples}/solve.f90 $(pkg-config --libs krysp) -o solve && ./solve",
            prefix,
        )
        self.assertEqual((numbers(output, "x"), numbers(output, "u")), ([1, 2, 3], [1, 2, 3]))
        self.assertIn("cg converged\n", output)
