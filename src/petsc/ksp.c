/* -ksp_type krysp: the whole solve in our loop, or in PETSc's where ours cannot serve. */
#include "plugin.h"
#include <petsc/private/matimpl.h>

PetscErrorCode ksp_announce(KSP ksp, PetscInt iteration, PetscReal norm) {
    ksp->its = iteration, ksp->rnorm = norm;
    PetscCall(KSPLogResidualHistory(ksp, norm));
    PetscCall(KSPMonitor(ksp, iteration, norm));
    return PETSC_SUCCESS;
}

/* ---- Whose loop ---- */

/* Why our loop cannot run this KSP; NULL if it can. */
static PetscErrorCode find_obstacle(KSP ksp, const char **obstacle) {
    Mat a, p;
    MatNullSpace space;
    PetscMPIInt size;
    PetscInt rows, columns, rows_of_p;
    bool stored;
    PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)ksp), &size));
    PetscCall(KSPGetOperators(ksp, &a, &p));
    PetscCall(has_entries(a, &stored));
    PetscCall(MatGetSize(a, &rows, &columns));
    PetscCall(MatGetSize(p, &rows_of_p, NULL));
    PetscCall(ksp->transpose_solve ? MatGetTransposeNullSpace(a, &space) : MatGetNullSpace(a, &space));
    *obstacle = NULL;
    if (size > 1)
        *obstacle = "the system is distributed over several ranks";
    else if (!engine_of(ksp->pc))
        *obstacle = "the preconditioner is PETSc's (-pc_type krysp selects ours)";
    else if (!stored)
        *obstacle = "the operator does not give its entries";
    else if (rows == 0 || rows != columns || rows != rows_of_p)
        *obstacle = "the operator is empty or not square";
    else if (ksp->pc_side == PC_SYMMETRIC)
        *obstacle = "the preconditioner is applied on both sides";
    else if (ksp->calc_sings)
        *obstacle = "eigenvalues or singular values are wanted";
    else if (space && space->remove)
        *obstacle = "the null space has a function of its own";
    return PETSC_SUCCESS;
}

/* Comes before the PC's set-up, so that the preconditioner is built once, as the method needs it. */
static PetscErrorCode set_up(KSP ksp) {
    Method *method = ksp->data;
    Engine *engine = engine_of(ksp->pc);
    PetscCall(find_obstacle(ksp, &method->delegated));
    if (engine) engine->serves_loop = !method->delegated;
    if (!method->delegated) PetscCall(loop_configure(ksp));
    return PETSC_SUCCESS;
}

static PetscErrorCode solve(KSP ksp) {
    Method *method = ksp->data;
    const Engine *engine = engine_of(ksp->pc);
    /* KSPSetUp misses a change of the PC, and in older versions a change of the matrix in place. */
    PetscCall(set_up(ksp));
    PetscCall(PCSetUp(ksp->pc));
    if (!method->delegated) {
        const char *refusal;
        PetscCall(engine_follow_operator(ksp->pc, &refusal));
        if (engine->failure) {
            ksp->its = 0, ksp->reason = KSP_DIVERGED_PC_FAILED;
            PetscCheck(!ksp->errorifnotconverged, PETSC_COMM_SELF, PETSC_ERR_NOT_CONVERGED, "krysp: %s",
                       engine->message);
            return PETSC_SUCCESS;
        }
        if (!refusal) return loop_solve(ksp);
        PetscCall(PetscSNPrintf(method->refusal, sizeof method->refusal, "krysp declines: %s", refusal));
        method->delegated = method->refusal;
    }
    PetscCall(PetscInfo(ksp, "Running PETSc's loop, because %s\n", method->delegated));
    return delegate_solve(ksp);
}

/* ---- What others ask of a KSP ---- */

static PetscErrorCode build_solution(KSP ksp, Vec x, Vec *result) {
    Method *method = ksp->data;
    if (!x) {
        if (!method->iterate) PetscCall(VecDuplicate(ksp->vec_rhs, &method->iterate));
        x = method->iterate;
    }
    if (!method->iterating)
        PetscCall(VecCopy(ksp->vec_sol, x));
    else
        PetscCall(method->delegated ? KSPBuildSolution(method->delegate, x, NULL) : loop_iterate(ksp, x));
    *result = x;
    return PETSC_SUCCESS;
}

static PetscErrorCode singular_values(KSP ksp, PetscReal *largest, PetscReal *smallest) {
    const Method *method = ksp->data;
    *largest = *smallest = -1;
    if (method->delegate) PetscCall(KSPComputeExtremeSingularValues(method->delegate, largest, smallest));
    return PETSC_SUCCESS;
}

static PetscErrorCode eigenvalues(KSP ksp, PetscInt room, PetscReal *real, PetscReal *imaginary,
                                  PetscInt *count) {
    const Method *method = ksp->data;
    *count = 0;
    if (method->delegate) PetscCall(KSPComputeEigenvalues(method->delegate, room, real, imaginary, count));
    return PETSC_SUCCESS;
}

static PetscErrorCode view(KSP ksp, PetscViewer viewer) {
    const Method *method = ksp->data;
    const Engine *engine = engine_of(ksp->pc);
    PetscBool ascii;
    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
    if (!ascii) return PETSC_SUCCESS;
    PetscCall(settings_view(method->settings, viewer));
    if (method->delegated)
        PetscCall(PetscViewerASCIIPrintf(
            viewer, "  runs PETSc's %s, because %s\n",
            method->delegate ? ((PetscObject)method->delegate)->type_name : "loop", method->delegated));
    else if (engine && engine->solver && krysp_get_report(engine->solver)->reason != KRYSP_UNSOLVED)
        PetscCall(PetscViewerASCIIPrintf(viewer, "  runs %s in krysp's own loop\n",
                                         krysp_get_report(engine->solver)->ksp));
    return PETSC_SUCCESS;
}

/* ---- Options ---- */

static PetscErrorCode adopt_settings(KSP ksp) {
    Method *method = ksp->data;
    PetscCall(KSPDestroy(&method->delegate));
    PetscCall(delegate_share_norms(ksp));
    ksp->setupstage = ksp->setupstage == KSP_SETUP_NEW ? KSP_SETUP_NEW : KSP_SETUP_NEWMATRIX;
    return PETSC_SUCCESS;
}

PetscErrorCode KSPKryspSetOption(KSP ksp, const char name[], const char value[]) {
    bool changed = false;
    if (ksp && ksp->ops->solve == solve)
        PetscCall(settings_set(&((Method *)ksp->data)->settings, OF_KSP, name, value, &changed));
    if (changed) PetscCall(adopt_settings(ksp));
    return PETSC_SUCCESS;
}

/* Older versions of PETSc read the PC's options before the KSP's, and so have filled in their own default. */
static PetscErrorCode revisit_preconditioner(KSP ksp) {
    PC pc = ksp->pc;
    const PetscObject object = (PetscObject)pc;
    PetscBool chosen, is_default;
    if (ksp->skippcsetfromoptions || pc->setupcalled || pc->setfromoptionscalled <= ksp->setfromoptionscalled)
        return PETSC_SUCCESS;
    PetscCall(PetscOptionsHasName(object->options, object->prefix, "-pc_type", &chosen));
    PetscCall(PetscObjectTypeCompareAny(object, &is_default, PCILU, PCICC, PCBJACOBI, ""));
    if (chosen) return PETSC_SUCCESS;
    if (is_default) PetscCall(PCSetType(pc, PCKRYSP));
    if (!engine_of(pc)) return PETSC_SUCCESS;
    /* Not PCSetFromOptions, since -help shows a section of one title only once. */
    PetscOptionsBegin(PetscObjectComm(object), object->prefix, "Options of the krysp preconditioner", "PC");
    PetscOptionsObject->options = object->options;
    PetscCall(pc->ops->setfromoptions(pc, PetscOptionsObject));
    PetscOptionsEnd();
    return PETSC_SUCCESS;
}

static PetscErrorCode set_from_options(KSP ksp, OptionItems items) {
    Method *method = ksp->data;
    bool changed = false;
    PetscCall(settings_from_options(&method->settings, OF_KSP, items, &changed));
    if (changed) PetscCall(adopt_settings(ksp));
    return revisit_preconditioner(ksp);
}

/* ---- Life cycle ---- */

static PetscErrorCode reset(KSP ksp) {
    Method *method = ksp->data;
    PetscCall(KSPDestroy(&method->delegate));
    PetscCall(VecDestroy(&method->iterate));
    method->delegated = NULL;
    return PETSC_SUCCESS;
}

static PetscErrorCode destroy(KSP ksp) {
    Method *method = ksp->data;
    Engine *engine = engine_of(ksp->pc);
    if (engine) engine->serves_loop = false;
    PetscCall(reset(ksp));
    PetscCall(settings_destroy(&method->settings));
    PetscCall(PetscFree(ksp->data));
    return PETSC_SUCCESS;
}

PetscErrorCode ksp_create(KSP ksp) {
    Method *method;
    PC pc;
    PetscCall(PetscNew(&method));
    ksp->data = method;
    ksp->setupnewmatrix = PETSC_TRUE;
    ksp->ops->setup = set_up;
    ksp->ops->solve = solve;
    ksp->ops->buildsolution = build_solution;
    ksp->ops->computeextremesingularvalues = singular_values;
    ksp->ops->computeeigenvalues = eigenvalues;
    ksp->ops->setfromoptions = set_from_options;
    ksp->ops->view = view;
    ksp->ops->reset = reset;
    ksp->ops->destroy = destroy;
    PetscCall(delegate_share_norms(ksp));
    PetscCall(KSPGetPC(ksp, &pc));
    if (!((PetscObject)pc)->type_name) PetscCall(PCSetType(pc, PCKRYSP));
    return PETSC_SUCCESS;
}
