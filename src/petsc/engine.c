/* The solver behind a PC. It takes from PETSc only what has changed since it last looked. */
#include "plugin.h"
#include <stdlib.h>
#include <string.h>

/* ---- The solver and its device ---- */

/* PETSc's own GPU if it uses one. Otherwise the ranks of a machine take its GPUs in turn. */
static PetscErrorCode choose_gpu(Engine *engine) {
    krysp_solver *solver = engine->solver;
    const int gpus = krysp_gpu_count();
    if (gpus == 0 || !strcmp(settings_value(engine->settings, "device"), "cpu")) return PETSC_SUCCESS;
    int of_petsc;
    PetscCall(petsc_gpu(&of_petsc));
    long ordinal = of_petsc >= 0 ? of_petsc : rank_on_node % gpus;
    for (const Setting *setting = engine->settings; setting; setting = setting->next)
        if (!strcmp(setting->name, "gpu") && strcmp(setting->value, "auto") != 0)
            ordinal = strtol(setting->value, NULL, 10);
    char text[24];
    snprintf(text, sizeof text, "%ld", ordinal);
    KRYSP_CALL(solver, krysp_set_option(solver, "gpu", text));
    engine->on_gpu = of_petsc >= 0 && ordinal == of_petsc;
    if (engine->on_gpu) KRYSP_CALL(solver, krysp_set_option(solver, "device", "cuda"));
    return PETSC_SUCCESS;
}

PetscErrorCode engine_open(Engine *engine) {
    if (!engine->solver) {
        PetscCheck(krysp_create(&engine->solver) == KRYSP_OK, PETSC_COMM_SELF, PETSC_ERR_MEM,
                   "krysp: out of memory");
        PetscCall(settings_apply(engine->settings, engine->solver));
        PetscCall(choose_gpu(engine));
    }
    if (engine->on_gpu) PetscCall(follow_petsc_stream(engine->solver));
    return PETSC_SUCCESS;
}

void engine_close(Engine *engine) {
    krysp_destroy(engine->solver);
    engine->solver = NULL;
    engine->on_gpu = engine->has_coordinates = false;
    engine->failure = PC_NOERROR;
    engine->system = engine->preconditioning = (Stamp){0};
    engine->null_space = engine->left_null_space = engine->near_null_space = 0;
    engine->rows = 0;
}

/* ---- Failures ---- */

/* Records the first failure of a set-up, whose later steps are then skipped. Never PC_SETUP_ERROR:
 * it is negative, and PETSc takes the maximum over the ranks. */
static void record(Engine *engine, krysp_status status) {
    if (status == KRYSP_OK || engine->failure) return;
    engine->failure = status == KRYSP_OUT_OF_MEMORY                        ? PC_FACTOR_OUTMEMORY
                      : krysp_get_report(engine->solver)->failing_row >= 0 ? PC_FACTOR_NUMERIC_ZEROPIVOT
                                                                           : PC_FACTOR_OTHER;
    snprintf(engine->message, sizeof engine->message, "%s", krysp_message(engine->solver));
}

/* Gives every rank the gravest reason, and the message of the first rank that has it. */
static PetscErrorCode share_failure(PC pc) {
    Engine *engine = pc->data;
    MPI_Comm comm = PetscObjectComm((PetscObject)pc);
    PetscMPIInt rank, size, first;
    int mine = engine->failure, gravest;
    PetscCallMPI(MPI_Comm_rank(comm, &rank));
    PetscCallMPI(MPI_Comm_size(comm, &size));
    PetscCallMPI(MPI_Allreduce(&mine, &gravest, 1, MPI_INT, MPI_MAX, comm));
    pc->failedreason = engine->failure = (PCFailedReason)gravest;
    if (!gravest) return PETSC_SUCCESS;
    const PetscMPIInt candidate = mine == gravest ? rank : size;
    PetscCallMPI(MPI_Allreduce(&candidate, &first, 1, MPI_INT, MPI_MIN, comm));
    PetscCallMPI(MPI_Bcast(engine->message, sizeof engine->message, MPI_CHAR, first, comm));
    if (size > 1) {
        const size_t used = strlen(engine->message);
        snprintf(engine->message + used, sizeof engine->message - used, " (in the block of rank %d)", first);
    }
    PetscCall(PetscInfo(pc, "Set-up failed: %s\n", engine->message));
    PetscCheck(!pc->erroriffailure, comm, PETSC_ERR_NOT_CONVERGED, "krysp: %s", engine->message);
    return PETSC_SUCCESS;
}

/* ---- Matrices ---- */

static PetscErrorCode take_stamp(Mat a, Stamp *stamp) {
    PetscCall(PetscObjectGetId((PetscObject)a, &stamp->id));
    PetscCall(PetscObjectStateGet((PetscObject)a, &stamp->values));
    PetscCall(MatGetNonzeroState(a, &stamp->pattern));
    /* Other formats, such as the dense one, drop zeros on conversion, so any change may be of the pattern. */
    PetscBool sparse;
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)a, &sparse, MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ,
                                            MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, ""));
    if (!sparse) stamp->pattern = stamp->values;
    return PETSC_SUCCESS;
}

static bool same_pattern(Stamp a, Stamp b) { return a.id == b.id && a.pattern == b.pattern; }
static bool same_values(Stamp a, Stamp b) { return same_pattern(a, b) && a.values == b.values; }

/* Hands over `a` as the matrix that `held` describes. Where PETSc does not vouch for the pattern, the
 * library compares it with the old one. */
static PetscErrorCode hand_over(Engine *engine, Mat a, Stamp *held, krysp_status *status) {
    krysp_solver *solver = engine->solver;
    const bool system = held == &engine->system;
    Stamp stamp;
    Rows rows;
    PetscCall(take_stamp(a, &stamp));
    const bool values_only = same_pattern(stamp, *held);
    const PetscLogEvent event = values_only ? events.values : events.matrix;
    PetscCall(PetscLogEventBegin(event, a, 0, 0, 0));
    PetscCall(rows_open(a, engine->on_gpu, &rows));
    if (values_only)
        *status = (system ? krysp_set_values : krysp_set_preconditioning_values)(solver, rows.view.values);
    else
        *status = (system ? krysp_update_matrix : krysp_update_preconditioning_matrix)(solver, &rows.view);
    PetscCall(rows_close(&rows));
    PetscCall(PetscLogEventEnd(event, a, 0, 0, 0));
    if (*status == KRYSP_OK) *held = stamp;
    return PETSC_SUCCESS;
}

static PetscErrorCode load(Engine *engine, Mat a, Stamp *held) {
    krysp_status status;
    if (engine->failure) return PETSC_SUCCESS;
    PetscCall(hand_over(engine, a, held, &status));
    record(engine, status);
    return PETSC_SUCCESS;
}

typedef krysp_status (*SpaceSetter)(krysp_solver *, int, const double *);

static PetscErrorCode load_space(Engine *engine, MatNullSpace space, SpaceSetter set, PetscObjectId *held) {
    PetscObjectId id = 0;
    int count;
    double *vectors;
    if (space) PetscCall(PetscObjectGetId((PetscObject)space, &id));
    if (id == *held) return PETSC_SUCCESS;
    PetscCall(null_space_vectors(space, engine->rows, &count, &vectors));
    const krysp_status status = set(engine->solver, count, vectors);
    PetscCall(PetscFree(vectors));
    KRYSP_CALL(engine->solver, status);
    *held = id;
    return PETSC_SUCCESS;
}

static PetscErrorCode load_null_spaces(Engine *engine, Mat a) {
    MatNullSpace right, left;
    PetscCall(MatGetNullSpace(a, &right));
    PetscCall(MatGetTransposeNullSpace(a, &left));
    PetscCall(load_space(engine, right, krysp_set_null_space, &engine->null_space));
    return load_space(engine, left, krysp_set_left_null_space, &engine->left_null_space);
}

/* For multigrid: the near-null space, or else the coordinates of nodes that have a displacement each. */
static PetscErrorCode load_modes(Engine *engine, Mat p) {
    MatNullSpace space;
    PetscCall(MatGetNearNullSpace(p, &space));
    PetscCall(load_space(engine, space, krysp_set_near_null_space, &engine->near_null_space));
    const bool wanted = !space && engine->coordinates && engine->dimensions > 1 &&
                        engine->dimensions * engine->nodes == engine->rows;
    if (wanted && !engine->has_coordinates)
        KRYSP_CALL(engine->solver, krysp_set_coordinates(engine->solver, (int)engine->dimensions,
                                                         engine->nodes, engine->coordinates));
    engine->has_coordinates = wanted;
    return PETSC_SUCCESS;
}

static PetscErrorCode load_matrices(PC pc) {
    Engine *engine = pc->data;
    if (engine->serves_loop && pc->mat != pc->pmat) {
        Stamp of_operator;
        PetscCall(take_stamp(pc->mat, &of_operator));
        if (!same_values(of_operator, engine->system)) PetscCall(load(engine, pc->mat, &engine->system));
        return load(engine, pc->pmat, &engine->preconditioning);
    }
    if (engine->preconditioning.id)
        KRYSP_CALL(engine->solver, krysp_set_preconditioning_matrix(engine->solver, NULL));
    engine->preconditioning = (Stamp){0};
    return load(engine, pc->pmat, &engine->system);
}

/* For our loop the preconditioner is built together with the method, which decides its scaling. */
static PetscErrorCode build(PC pc) {
    Engine *engine = pc->data;
    PetscCall(engine_open(engine));
    krysp_solver *solver = engine->solver;
    KRYSP_CALL(solver, krysp_set_option(solver, "keep-preconditioner", "no"));
    PetscCall(load_matrices(pc));
    if (engine->failure) return PETSC_SUCCESS;
    PetscCall(load_modes(engine, pc->pmat));
    if (engine->serves_loop) PetscCall(load_null_spaces(engine, pc->mat));
    PetscCall(PetscLogEventBegin(events.setup, pc, 0, 0, 0));
    if (!engine->serves_loop || krysp_setup(solver) != KRYSP_OK)
        record(engine, krysp_precondition(solver, KRYSP_INVERSE, 0, NULL, NULL));
    PetscCall(PetscLogEventEnd(events.setup, pc, 0, 0, 0));
    return PETSC_SUCCESS;
}

PetscErrorCode engine_set_up(PC pc) {
    Engine *engine = pc->data;
    PetscInt rows, columns;
    bool stored;
    PetscCall(has_entries(pc->pmat, &stored));
    PetscCheck(stored, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
               "krysp builds its preconditioner from entries, which a matrix of type %s does not give",
               ((PetscObject)pc->pmat)->type_name);
    PetscCall(MatGetLocalSize(pc->pmat, &rows, &columns));
    PetscCheck(rows == columns, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
               "krysp needs a square matrix, not %" PetscInt_FMT " by %" PetscInt_FMT " on this rank", rows,
               columns);
    if (engine->rows && engine->rows != rows) engine_close(engine);
    engine->rows = rows, engine->failure = PC_NOERROR;
    if (rows > 0) PetscCall(build(pc));
    return share_failure(pc);
}

PetscErrorCode engine_follow_operator(PC pc, const char **refusal) {
    Engine *engine = pc->data;
    Stamp stamp;
    krysp_status status = KRYSP_OK;
    *refusal = NULL;
    /* PETSc sets up no PC when Amat alone is replaced, even if it was Pmat until now. */
    if (!engine->failure && !pc->reusepreconditioner &&
        (pc->mat != pc->pmat) != (engine->preconditioning.id != 0))
        PetscCall(engine_set_up(pc));
    if (engine->failure) return PETSC_SUCCESS;
    PetscCall(engine_open(engine));
    krysp_solver *solver = engine->solver;
    KRYSP_CALL(solver, krysp_set_option(solver, "keep-preconditioner", "yes"));
    PetscCall(take_stamp(pc->mat, &stamp));
    if (!same_values(stamp, engine->system)) PetscCall(hand_over(engine, pc->mat, &engine->system, &status));
    if (status == KRYSP_OK) {
        PetscCall(load_null_spaces(engine, pc->mat));
        status = krysp_setup(solver);
    }
    if (status == KRYSP_BAD_INPUT)
        *refusal = krysp_message(solver);
    else
        KRYSP_CALL(solver, status);
    return PETSC_SUCCESS;
}
