/* PETSc's method of the same name as ours. It borrows the outer KSP's PC, vectors, monitors and test. */
#include "plugin.h"
#include <stdlib.h>
#include <string.h>

/* NULL for "auto", and for a method that PETSc lacks. */
static PetscErrorCode find_namesake(const Method *method, KSPType *type) {
    const char *name = settings_value(method->settings, "ksp");
    PetscErrorCode (*create)(KSP);
    *type = !strcmp(name, "bicgstab") ? KSPBCGS : name;
    PetscCall(PetscFunctionListFind(KSPList, *type, &create));
    if (!create) *type = NULL;
    return PETSC_SUCCESS;
}

/* A method has its namesake's norms and sides, so its defaults are the same on any number of ranks. */
PetscErrorCode delegate_share_norms(KSP ksp) {
    KSPType type;
    KSP model;
    PetscCall(find_namesake(ksp->data, &type));
    PetscCall(KSPCreate(PETSC_COMM_SELF, &model));
    PetscCall(KSPSetType(model, type ? type : KSPGMRES));
    memcpy(ksp->normsupporttable, model->normsupporttable, sizeof ksp->normsupporttable);
    PetscCall(KSPDestroy(&model));
    if (!type) { /* these two are CG's */
        PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NATURAL, PC_LEFT, 1));
        PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 1));
    }
    ksp->normtype = ksp->normtype_set, ksp->pc_side = ksp->pc_side_set;
    return PETSC_SUCCESS;
}

static PetscErrorCode choose_type(KSP ksp, KSPType *type) {
    const Method *method = ksp->data;
    const char *name = settings_value(method->settings, "ksp");
    PetscCall(find_namesake(method, type));
    if (*type) return PETSC_SUCCESS;
    PetscCheck(!strcmp(name, "auto"), PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
               "PETSc has no method %s, and krysp's cannot run because %s", name, method->delegated);
    const bool only_cg = ksp->normtype == KSP_NORM_NATURAL ||
                         (ksp->normtype == KSP_NORM_UNPRECONDITIONED && ksp->pc_side == PC_LEFT);
    *type = only_cg ? KSPCG : KSPGMRES;
    return PETSC_SUCCESS;
}

static PetscErrorCode forward_monitor(PETSC_UNUSED KSP inner, PetscInt iteration, PetscReal norm,
                                      void *outer) {
    return ksp_announce(outer, iteration, norm);
}

static PetscErrorCode forward_test(PETSC_UNUSED KSP inner, PetscInt iteration, PetscReal norm,
                                   KSPConvergedReason *reason, void *context) {
    KSP outer = context;
    outer->its = iteration, outer->rnorm = norm;
    return outer->converged(outer, iteration, norm, reason, outer->cnvP);
}

static PetscErrorCode prepare(KSP ksp) {
    Method *method = ksp->data;
    KSPType type;
    Mat a, p;
    PetscReal damping;
    PetscCall(choose_type(ksp, &type));
    if (method->delegate && method->delegate->calc_sings != ksp->calc_sings)
        PetscCall(KSPDestroy(&method->delegate));
    if (!method->delegate) {
        PetscCall(KSPCreate(PetscObjectComm((PetscObject)ksp), &method->delegate));
        PetscCall(KSPMonitorSet(method->delegate, forward_monitor, ksp, NULL));
    }
    KSP inner = method->delegate;
    const long restart = strtol(settings_value(method->settings, "restart"), NULL, 10);
    PetscCall(KSPSetPC(inner, ksp->pc));
    PetscCall(KSPGetOperators(ksp, &a, &p));
    PetscCall(KSPSetOperators(inner, a, p));
    PetscCall(KSPSetType(inner, type));
    if (restart > 0) PetscCall(KSPGMRESSetRestart(inner, (PetscInt)restart));
    PetscCall(PetscOptionsStringToReal(settings_value(method->settings, "damping"), &damping));
    PetscCall(KSPRichardsonSetScale(inner, damping));
    PetscCall(KSPSetNormType(inner, ksp->normtype));
    PetscCall(KSPSetPCSide(inner, ksp->pc_side));
    PetscCall(KSPSetConvergenceTest(inner, forward_test, ksp, NULL));
    if (inner->max_it != ksp->max_it && ksp->calc_sings)
        inner->setupstage = KSP_SETUP_NEW; /* sizes its tables */
    inner->rtol = ksp->rtol, inner->abstol = ksp->abstol, inner->divtol = ksp->divtol,
    inner->max_it = ksp->max_it;
    inner->chknorm = ksp->chknorm, inner->lagnorm = ksp->lagnorm;
    inner->calc_sings = ksp->calc_sings, inner->errorifnotconverged = ksp->errorifnotconverged;
    inner->guess_zero = ksp->guess_zero, inner->transpose_solve = ksp->transpose_solve;
    return PETSC_SUCCESS;
}

/* Not KSPSolve, whose work before and after the iteration the outer KSP does already. */
static PetscErrorCode iterate(KSP ksp, KSP inner) {
    PetscCall(KSPSetUp(inner));
    if (ksp->reason) inner->reason = ksp->reason;
    ksp->reason = KSP_CONVERGED_ITERATING;
    return inner->ops->solve(inner);
}

PetscErrorCode delegate_solve(KSP ksp) {
    Method *method = ksp->data;
    PetscCall(prepare(ksp));
    KSP inner = method->delegate;
    inner->vec_rhs = ksp->vec_rhs, inner->vec_sol = ksp->vec_sol;
    method->iterating = true;
    const PetscErrorCode error = iterate(ksp, inner);
    method->iterating = false;
    inner->vec_rhs = inner->vec_sol = NULL;
    PetscCall(error);
    ksp->its = inner->its, ksp->rnorm = inner->rnorm, ksp->reason = inner->reason;
    return PETSC_SUCCESS;
}
