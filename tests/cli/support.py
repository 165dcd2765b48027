"""A scratch folder for each test, and the ways to run krysp in it."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

KRYSP = str(Path(os.environ.get("KRYSP", "build/krysp")).resolve())
GENERAL = "%%MatrixMarket matrix coordinate real general\n"
ARRAY = "%%MatrixMarket matrix array real general\n"
A = [[4, 1], [2, 3]]
A_TEXT = GENERAL + "2 2 4\n1 1 4\n1 2 1\n2 1 2\n2 2 3\n"
B = [6, 8]
X = [1, 2]


def petsc_matrix(dense, integer="i", scalar="d"):
    rows = [[(j, v) for j, v in enumerate(row) if v] for row in dense]
    entries = [entry for row in rows for entry in row]
    pattern = [1211216, len(dense), len(dense[0]), len(entries), *map(len, rows), *(j for j, _ in entries)]
    values = b"".join(struct.pack(f">{scalar}", v) for _, v in entries)
    return struct.pack(f">{len(pattern)}{integer}", *pattern) + values


def petsc_vector(values, integer="i"):
    return struct.pack(f">2{integer}{len(values)}d", 1211214, len(values), *values)


def dense(text):
    """Matrix Market text as krysp writes it, as a list of rows."""
    banner, sizes, *lines = (line.split() for line in text.splitlines())
    rows, columns = map(int, sizes[:2])
    if "array" in banner:
        assert len(lines) == rows * columns
        return [[float(lines[j * rows + i][0]) for j in range(columns)] for i in range(rows)]
    assert len(lines) == int(sizes[2])
    matrix = [[0.0] * columns for _ in range(rows)]
    for i, j, value in lines:
        matrix[int(i) - 1][int(j) - 1] = float(value)
        if "symmetric" in banner:
            matrix[int(j) - 1][int(i) - 1] = float(value)
    return matrix


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.write("A.mtx", A_TEXT)
        self.write("b.txt", "6\n8\n")

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def read(self, name):
        return (self.folder / name).read_text()

    def files(self):
        return {path.name: path.is_file() and path.read_bytes() for path in self.folder.iterdir()}

    def krysp(self, *words, status=0, **how):
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **how}
        done = subprocess.run([KRYSP, *words], cwd=self.folder, timeout=60, check=False, **how)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def report(self, *words, status=0):
        """The --json report. Starting a GPU takes longer than most tests, so the default is the CPU."""
        done = self.krysp(words[0], "--device=cpu", *words[1:], "--json", status=status)
        return json.loads(done.stdout, parse_constant=self.fail)

    def refused(self, words, message, **how):
        before = self.files()
        done = self.krysp(*words, status=2, **how)
        self.assertRegex(done.stderr, message)
        self.assertFalse(done.stdout)
        self.assertEqual(self.files(), before)

    def assert_columns(self, text, *columns):
        for found, expected in zip(zip(*dense(text), strict=True), columns, strict=True):
            for u, v in zip(found, expected, strict=True):
                self.assertAlmostEqual(u, v, delta=1e-6)
