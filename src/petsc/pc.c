/* -pc_type krysp. On several ranks it is block Jacobi, with one block a rank. */
#include "plugin.h"
#include <math.h>

Engine *engine_of(PC pc) { return pc && pc->ops->setup == engine_set_up ? pc->data : NULL; }

/* ---- Applying ---- */

/* Some of PETSc's methods never look at a PC's failure, but all of them notice an infinite norm. */
static PetscErrorCode fill_with_infinity(PetscObject out) {
    Columns z;
    PetscCall(columns_open(out, WRITE, false, &z));
    for (PetscInt k = 0; k < z.count; k++)
        for (PetscInt i = 0; i < z.rows; i++) z.values[(size_t)k * z.stride + i] = INFINITY;
    return columns_close(&z);
}

static krysp_status precondition(krysp_solver *solver, krysp_part part, const Columns *r, const Columns *z) {
    if (r->stride == r->rows && z->stride == z->rows)
        return krysp_precondition(solver, part, (int)r->count, r->values, z->values);
    krysp_status status = KRYSP_OK;
    for (PetscInt k = 0; k < r->count && status == KRYSP_OK; k++)
        status = krysp_precondition(solver, part, 1, r->values + (size_t)k * r->stride,
                                    z->values + (size_t)k * z->stride);
    return status;
}

/* `in` and `out` are both vectors or both dense matrices. */
static PetscErrorCode apply_part(PC pc, krysp_part part, PetscObject in, PetscObject out) {
    Engine *engine = pc->data;
    Columns r, z;
    krysp_status status = KRYSP_OK;
    if (engine->failure) {
        pc->failedreason = engine->failure;
        return fill_with_infinity(out);
    }
    PetscCall(PetscLogEventBegin(events.apply, pc, in, out, 0));
    /* Also on a rank without rows, so that the states of PETSc's objects stay alike on all ranks. */
    PetscCall(columns_open(in, READ, engine->on_gpu, &r));
    PetscCall(columns_open(out, WRITE, engine->on_gpu, &z));
    if (r.rows > 0) {
        PetscCall(engine_open(engine));
        status = precondition(engine->solver, part, &r, &z);
    }
    PetscCall(columns_close(&z));
    PetscCall(columns_close(&r));
    PetscCall(PetscLogEventEnd(events.apply, pc, in, out, 0));
    KRYSP_CALL(engine->solver, status);
    return PETSC_SUCCESS;
}

#define DEFINE_APPLY(name, Operand, part)                                                                    \
    static PetscErrorCode name(PC pc, Operand r, Operand z) {                                                \
        return apply_part(pc, part, (PetscObject)r, (PetscObject)z);                                         \
    }

DEFINE_APPLY(apply, Vec, KRYSP_INVERSE)
DEFINE_APPLY(apply_transposed, Vec, KRYSP_TRANSPOSE)
DEFINE_APPLY(apply_left_half, Vec, KRYSP_ROOT)
DEFINE_APPLY(apply_right_half, Vec, KRYSP_ROOT_TRANSPOSE)
DEFINE_APPLY(apply_to_columns, Mat, KRYSP_INVERSE)

/* ---- Options ---- */

/* The next use builds the preconditioner anew. */
static void discard(PC pc) {
    engine_close(pc->data);
    pc->setupcalled = PETSC_FALSE;
}

PetscErrorCode PCKryspSetOption(PC pc, const char name[], const char value[]) {
    Engine *engine = engine_of(pc);
    bool changed = false;
    if (engine) PetscCall(settings_set(&engine->settings, OF_PC, name, value, &changed));
    if (changed) discard(pc);
    return PETSC_SUCCESS;
}

static PetscErrorCode set_from_options(PC pc, OptionItems items) {
    Engine *engine = pc->data;
    bool changed = false;
    PetscCall(settings_from_options(&engine->settings, OF_PC, items, &changed));
    if (changed) discard(pc);
    return PETSC_SUCCESS;
}

static PetscErrorCode set_coordinates(PC pc, PetscInt dimensions, PetscInt nodes, PetscReal *coordinates) {
    Engine *engine = pc->data;
    PetscCall(PetscFree(engine->coordinates));
    if (nodes > 0) PetscCall(PetscMalloc1((size_t)dimensions * nodes, &engine->coordinates));
    PetscCall(PetscArraycpy(engine->coordinates, coordinates, (size_t)dimensions * nodes));
    engine->dimensions = dimensions, engine->nodes = nodes;
    discard(pc);
    return PETSC_SUCCESS;
}

/* ---- Viewing ---- */

static PetscErrorCode view_set_up(const Engine *engine, PetscViewer viewer) {
    const krysp_report *report = krysp_get_report(engine->solver);
    PetscCall(PetscViewerASCIIPrintf(viewer, "  preconditioner %s, ordering %s, on %s (%s)\n", report->pc,
                                     report->ordering, report->device, report->hardware));
    if (engine->on_gpu) PetscCall(PetscViewerASCIIPrintf(viewer, "  uses PETSc's GPU and stream\n"));
    if (report->levels > 0) PetscCall(PetscViewerASCIIPrintf(viewer, "  levels: %d\n", report->levels));
    if (report->shift > 0)
        PetscCall(PetscViewerASCIIPrintf(viewer, "  diagonal multiplied by 1 + %g\n", report->shift));
    if (report->repaired_pivots > 0)
        PetscCall(
            PetscViewerASCIIPrintf(viewer, "  pivots replaced: %lld\n", (long long)report->repaired_pivots));
    return PETSC_SUCCESS;
}

static PetscErrorCode view(PC pc, PetscViewer viewer) {
    const Engine *engine = pc->data;
    PetscBool ascii;
    PetscMPIInt size;
    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
    if (!ascii) return PETSC_SUCCESS;
    PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)pc), &size));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  krysp %s\n", KRYSP_VERSION));
    PetscCall(settings_view(engine->settings, viewer));
    if (size > 1)
        PetscCall(PetscViewerASCIIPrintf(
            viewer, "  block Jacobi with %d blocks, one a rank; the first is shown\n", size));
    if (engine->failure)
        PetscCall(PetscViewerASCIIPrintf(viewer, "  set-up failed: %s\n", engine->message));
    else if (pc->setupcalled && engine->solver)
        PetscCall(view_set_up(engine, viewer));
    return PETSC_SUCCESS;
}

/* ---- Life cycle ---- */

static PetscErrorCode reset(PC pc) {
    Engine *engine = pc->data;
    engine_close(engine);
    PetscCall(PetscFree(engine->coordinates));
    return PETSC_SUCCESS;
}

/* PCSetType calls this without a reset. */
static PetscErrorCode destroy(PC pc) {
    Engine *engine = pc->data;
    PetscCall(reset(pc));
    pc->failedreason = PC_NOERROR;
    PetscCall(settings_destroy(&engine->settings));
    PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", NULL));
    PetscCall(PetscFree(pc->data));
    return PETSC_SUCCESS;
}

PetscErrorCode pc_create(PC pc) {
    Engine *engine;
    PetscCall(PetscNew(&engine));
    pc->data = engine;
    pc->ops->setup = engine_set_up;
    pc->ops->apply = apply;
    pc->ops->applytranspose = apply_transposed;
    pc->ops->applysymmetricleft = apply_left_half;
    pc->ops->applysymmetricright = apply_right_half;
    pc->ops->matapply = apply_to_columns;
    pc->ops->setfromoptions = set_from_options;
    pc->ops->view = view;
    pc->ops->reset = reset;
    pc->ops->destroy = destroy;
    PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", set_coordinates));
    return PETSC_SUCCESS;
}
