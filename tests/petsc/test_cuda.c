/* What only a PETSc with CUDA can show. */
#include "support.h"

#if defined(PETSC_HAVE_CUDA)
#include <petsc/private/matimpl.h>
#include <petscdevice.h>
#include <string.h>

static bool only_on_gpu(Vec v) {
    PetscOffloadMask where;
    OK(VecGetOffloadMask(v, &where));
    return where == PETSC_OFFLOAD_GPU;
}

/* Scaling on the GPU leaves the host's copies stale, and any transfer would refresh them. */
DEVICE_TEST(cuda_data_stays_on_the_gpu) {
    if (strcmp(device, "cuda") != 0) return;
    for (int k = 0; k < 2; k++) {
        System *s =
            system_new(device, DIFFUSION, "-mat_type aijcusparse -ksp_type %s " OUR_IC, k ? "krysp" : "cg");
        Mat block;
        OK(MatGetDiagonalBlock(s->a, &block));
        for (int solves = 0; solves < 2; solves++) {
            OK(MatMult(s->a, s->b, s->x));
            OK(MatScale(s->a, 2));
            OK(VecScale(s->b, 3));
            CHECK(solve(s).reason > 0);
            CHECK(block->offloadmask == PETSC_OFFLOAD_GPU && only_on_gpu(s->b) && only_on_gpu(s->x));
            CHECK(residual(s->a, s->b, s->x) < 1e-6);
        }
        CHECK(view_says(s, "uses PETSc's GPU and stream"));
        system_free(s);
    }
}

#if PETSC_VERSION_GE(3, 23, 0)
/* r is changed behind a queue of long work, on a stream that no other waits for. */
DEVICE_TEST(cuda_work_follows_petsc_s_stream) {
    if (strcmp(device, "cuda") != 0) return;
    System *s = system_new(device, DIFFUSION, "-mat_type aijcusparse " OUR_IC);
    PetscDeviceContext usual, own;
    Vec expected, ballast;
    OK(VecDuplicate(s->b, &expected));
    OK(PCApply(s->pc, s->b, expected));
    OK(VecScale(expected, 2));
    OK(VecCreateSeqCUDA(PETSC_COMM_SELF, 1 << 25, &ballast));
    OK(VecSet(ballast, 1));
    OK(PetscDeviceContextGetCurrentContext(&usual));
    OK(PetscDeviceContextSynchronize(usual));
    OK(PetscDeviceContextCreate(&own));
    OK(PetscDeviceContextSetStreamType(own, PETSC_STREAM_NONBLOCKING));
    OK(PetscDeviceContextSetUp(own));
    OK(PetscDeviceContextSetCurrentContext(own));
    for (int k = 0; k < 50; k++) OK(VecScale(ballast, -1));
    OK(VecScale(s->b, 2));
    OK(PCApply(s->pc, s->b, s->x));
    OK(PetscDeviceContextSynchronize(own));
    OK(PetscDeviceContextSetCurrentContext(usual));
    CHECK(distance(s->x, expected) < 1e-14);
    OK(VecDestroy(&expected));
    OK(VecDestroy(&ballast));
    system_free(s);
    OK(PetscDeviceContextDestroy(&own));
}
#endif
#endif
