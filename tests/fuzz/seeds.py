"""Writes a small file of each kind into a folder, for the fuzzer to start from."""

import gzip
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from support import A_TEXT, ARRAY, GENERAL, A, B, petsc_matrix, petsc_vector

texts = [
    A_TEXT,
    GENERAL.replace("general", "symmetric") + "% note\r\n3 3 3\r\n2 1 .5D+01\r\n2 3 1.5-100\r\n2 1 1e30\r\n",
    GENERAL.replace("real", "pattern") + "2 2 1\n2 1\n",
    ARRAY.replace("general", "skew-symmetric") + "3 3\n1\n2\n3\n",
    ARRAY + "2 1\n6\n8\n",
    "%%MatrixMarket vector coordinate integer general\n3 1\n2 7\n",
    "\ufeff6 4\n8 2\n",
]
seeds = [text.encode() for text in texts] + [gzip.compress(A_TEXT.encode(), mtime=0)]
for integer in "iq":
    seeds += [petsc_matrix(A, integer) + petsc_vector(B, integer), 2 * petsc_vector(B, integer)]

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds):
    (folder / f"seed-{number}").write_bytes(seed)
