"""Solves -Laplace u = 1 on a square with petsc4py and krysp.

python3 poisson.py -dll_append build/libkrysp_petsc.so -ksp_view
"""

import sys

import petsc4py  # type: ignore[import-not-found,import-untyped,unused-ignore]

petsc4py.init(sys.argv)  # reads -dll_append, so it comes before the import of PETSc

from petsc4py import PETSc  # noqa: E402

M = 100


def main() -> int:
    a = PETSc.Mat().createAIJ([M * M, M * M], nnz=5)
    for row in range(*a.getOwnershipRange()):
        y, x = divmod(row, M)
        a[row, row] = 4
        for i, j in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
            if 0 <= i < M and 0 <= j < M:
                a[row, j * M + i] = -1
    a.assemble()
    u, b = a.createVecs()
    b.set(1 / (M + 1) ** 2)

    ksp = PETSc.KSP().create()
    ksp.setOperators(a)
    ksp.setType("krysp")
    ksp.setTolerances(rtol=1e-8)
    ksp.setFromOptions()
    ksp.solve(b, u)
    PETSc.Sys.Print(f"{ksp.getIterationNumber()} iterations, largest u {u.max()[1]:.4f}")
    return 0 if ksp.getConvergedReason() > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
