/* An ordinary PETSc program, which knows nothing of krysp: -Laplace u = 1 on a cube of m^3 points.
 *
 *   ./poisson -m 100 -dll_append build/libkrysp_petsc.so -ksp_type krysp -ksp_converged_reason */
#include <petscdmda.h>
#include <petscksp.h>

static PetscErrorCode fill_matrix(KSP ksp, PETSC_UNUSED Mat a, Mat p, PETSC_UNUSED void *context) {
    DM grid;
    DMDALocalInfo g;
    PetscCall(KSPGetDM(ksp, &grid));
    PetscCall(DMDAGetLocalInfo(grid, &g));
    const PetscScalar h = 1.0 / (g.mx - 1);
    for (PetscInt k = g.zs; k < g.zs + g.zm; k++)
        for (PetscInt j = g.ys; j < g.ys + g.ym; j++)
            for (PetscInt i = g.xs; i < g.xs + g.xm; i++) {
                /* PETSc drops the neighbours that lie outside the grid, where u = 0. */
                const MatStencil points[7] = {{k, j, i, 0},
                                              {k, j, i - 1, 0},
                                              {k, j, i + 1 < g.mx ? i + 1 : -1, 0},
                                              {k, j - 1, i, 0},
                                              {k, j + 1 < g.my ? j + 1 : -1, i, 0},
                                              {k - 1, j, i, 0},
                                              {k + 1 < g.mz ? k + 1 : -1, j, i, 0}};
                const PetscScalar weights[7] = {6 * h, -h, -h, -h, -h, -h, -h};
                PetscCall(MatSetValuesStencil(p, 1, points, 7, points, weights, INSERT_VALUES));
            }
    PetscCall(MatAssemblyBegin(p, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(p, MAT_FINAL_ASSEMBLY));
    return 0;
}

static PetscErrorCode fill_load(PETSC_UNUSED KSP ksp, Vec b, PETSC_UNUSED void *context) {
    PetscInt points;
    PetscCall(VecGetSize(b, &points));
    return VecSet(b, 1.0 / points);
}

int main(int argc, char **argv) {
    DM grid;
    KSP ksp;
    KSPConvergedReason reason;
    PetscInt m = 17;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-m", &m, NULL));
    PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE,
                           DMDA_STENCIL_STAR, m, m, m, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL,
                           NULL, NULL, &grid));
    PetscCall(DMSetFromOptions(grid));
    PetscCall(DMSetUp(grid));

    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetDM(ksp, grid));
    PetscCall(KSPSetComputeOperators(ksp, fill_matrix, NULL));
    PetscCall(KSPSetComputeRHS(ksp, fill_load, NULL));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPSolve(ksp, NULL, NULL));
    PetscCall(KSPGetConvergedReason(ksp, &reason));

    PetscCall(KSPDestroy(&ksp));
    PetscCall(DMDestroy(&grid));
    PetscCall(PetscFinalize());
    return reason < 0;
}
