/* A PETSc program that links the plugin and chooses krysp in its code. Options still override the choice.
 *
 *   mpicc linked.c -Iinclude -Lbuild -lkrysp_petsc $(pkg-config --cflags --libs PETSc) */
#include <krysp_petsc.h>

/* The tridiagonal matrix (-1, 4, -1). */
static PetscErrorCode assemble(PetscInt n, Mat *a) {
    PetscInt first, end;
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL, a));
    PetscCall(MatGetOwnershipRange(*a, &first, &end));
    for (PetscInt i = first; i < end; i++) {
        const PetscInt columns[3] = {i - 1, i, i + 1 < n ? i + 1 : -1};
        const PetscScalar values[3] = {-1, 4, -1};
        PetscCall(MatSetValues(*a, 1, &i, 3, columns, values, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY);
}

int main(int argc, char **argv) {
    Mat a;
    Vec x, b;
    KSP ksp;
    PC pc;
    PetscReal error;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(KryspRegister());

    PetscCall(assemble(10000, &a));
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(VecSet(x, 1));
    PetscCall(MatMult(a, x, b));

    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, a, a));
    PetscCall(KSPSetType(ksp, KSPKRYSP));
    PetscCall(KSPKryspSetOption(ksp, "type", "cg"));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCKryspSetOption(pc, "type", "ic0"));
    PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPSolve(ksp, b, x));

    PetscCall(VecShift(x, -1));
    PetscCall(VecNorm(x, NORM_INFINITY, &error));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "largest error %.1e\n", (double)error));

    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&a));
    PetscCall(PetscFinalize());
    return !(error < 1e-7);
}
