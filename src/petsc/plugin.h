/* What the plugin's files share. The plugin knows the library only through krysp.h. */
#pragma once
#include "krysp.h"
#include "krysp_petsc.h"
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <stdbool.h>

#if PETSC_VERSION_LT(3, 18, 0)
#error "krysp needs PETSc 3.18 or newer"
#endif
#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
#error "krysp needs a PETSc with real, double-precision scalars: this one is complex or of another precision"
#endif

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif
#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *OptionItems;
#else
typedef PetscOptionItems OptionItems;
#endif

/* Turns a failed call of the library into a PETSc error with the library's message. */
#define KRYSP_CALL(solver, call)                                                                             \
    do {                                                                                                     \
        const krysp_status status_ = (call);                                                                 \
        PetscCheck(status_ == KRYSP_OK, PETSC_COMM_SELF, error_code(status_), "krysp: %s",                   \
                   krysp_message(solver));                                                                   \
    } while (0)

static inline PetscErrorCode error_code(krysp_status status) {
    return status == KRYSP_BAD_INPUT       ? PETSC_ERR_ARG_WRONG
           : status == KRYSP_OUT_OF_MEMORY ? PETSC_ERR_MEM
                                           : PETSC_ERR_LIB;
}

/* ---- register.c ---- */

/* The lines of -log_view. */
typedef struct {
    PetscLogEvent matrix, values, setup, apply, solve;
} Events;
extern Events events;

/* This process's rank among those that share its machine. */
extern PetscMPIInt rank_on_node;

PetscErrorCode pc_create(PC pc);
PetscErrorCode ksp_create(KSP ksp);

/* ---- settings.c: the options that the user gave, which outlive any one solver ---- */

typedef enum { OF_PC, OF_KSP } Owner;

typedef struct Setting {
    const char *name; /* the table's own string */
    char *value;
    struct Setting *next;
} Setting;

/* `name` is PETSc's: what follows -pc_krysp_ or -ksp_krysp_. Sets *changed if the value is new. */
PetscErrorCode settings_set(Setting **settings, Owner owner, const char *name, const char *value,
                            bool *changed);
PetscErrorCode settings_from_options(Setting **settings, Owner owner, OptionItems items, bool *changed);

/* `name` is the library's. The value given, or else the default. */
const char *settings_value(const Setting *settings, const char *name);

PetscErrorCode settings_restore_defaults(Owner owner, krysp_solver *solver);
PetscErrorCode settings_apply(const Setting *settings, krysp_solver *solver);
PetscErrorCode settings_view(const Setting *settings, PetscViewer viewer);
PetscErrorCode settings_destroy(Setting **settings);

/* ---- arrays.c: PETSc's storage, on its GPU if `on_gpu` and it is there, else on the host ---- */

/* The ordinal of the GPU that PETSc works on; -1 if it uses none. */
PetscErrorCode petsc_gpu(int *ordinal);

/* Orders the solver's next work after what PETSc has queued. */
PetscErrorCode follow_petsc_stream(krysp_solver *solver);

/* This rank's diagonal block of a matrix, in compressed rows. */
typedef struct {
    krysp_matrix view;
    Mat block;
    enum { AIJ, BAIJ, SBAIJ } format;
    bool on_gpu;
} Rows;

PetscErrorCode has_entries(Mat a, bool *has);
PetscErrorCode rows_open(Mat a, bool on_gpu, Rows *rows);
PetscErrorCode rows_close(Rows *rows);

/* The local part of a Vec, or the local rows of a dense Mat's columns. */
typedef enum { READ, WRITE, UPDATE } Access;
typedef struct {
    PetscObject object;
    Access access;
    bool on_gpu;
    double *values;
    PetscInt rows, count, stride;
} Columns;

PetscErrorCode columns_open(PetscObject object, Access access, bool on_gpu, Columns *columns);
PetscErrorCode columns_close(Columns *columns);

/* The local rows of a null space's vectors, one after another, on the host. The caller frees them. */
PetscErrorCode null_space_vectors(MatNullSpace space, PetscInt rows, int *count, double **vectors);

/* ---- engine.c: the solver behind a PC, kept in step with PETSc's matrices ---- */

/* Which matrix the solver holds, and in what state. An id of 0 is none. */
typedef struct {
    PetscObjectId id;
    PetscObjectState values, pattern;
} Stamp;

typedef struct {
    Setting *settings;
    krysp_solver *solver; /* NULL until needed, and after a reset */
    bool on_gpu;          /* the solver works on the GPU that holds PETSc's data */
    bool serves_loop;     /* a KSP of ours iterates in this solver, which then holds Amat too */
    Stamp system, preconditioning;
    PetscInt rows;
    PetscObjectId null_space, left_null_space, near_null_space;
    bool has_coordinates; /* the solver has been given them */
    double *coordinates;
    PetscInt dimensions, nodes;
    PCFailedReason failure; /* of the last set-up, on any rank */
    char message[512];
} Engine;

/* NULL for a PC of another type. */
Engine *engine_of(PC pc);

PetscErrorCode engine_open(Engine *engine);
void engine_close(Engine *engine);

/* Builds the preconditioner from the PC's matrices. Collective. A numerical failure is no error. */
PetscErrorCode engine_set_up(PC pc);

/* Readies the solver for a solve with the present Amat, and keeps the preconditioner as PETSc would.
 * If the solver refuses this Amat, *refusal is its message, and otherwise NULL. */
PetscErrorCode engine_follow_operator(PC pc, const char **refusal);

/* ---- ksp.c, loop.c and delegate.c ---- */

typedef struct {
    Setting *settings;
    const char *delegated; /* why PETSc's loop ran the last solve; NULL if ours did */
    char refusal[512];     /* where that reason is the library's own words */
    KSP delegate;
    Vec iterate;    /* for KSPBuildSolution */
    bool iterating; /* the library is calling a monitor */
    PetscErrorCode monitor_error;
} Method;

/* Our loop. */
PetscErrorCode loop_configure(KSP ksp);
PetscErrorCode loop_solve(KSP ksp);
PetscErrorCode loop_iterate(KSP ksp, Vec v);

/* PETSc's method of the same name, behind this KSP's monitors and convergence test. */
PetscErrorCode delegate_share_norms(KSP ksp);
PetscErrorCode delegate_solve(KSP ksp);

/* Makes an iteration known to the history and the monitors. */
PetscErrorCode ksp_announce(KSP ksp, PetscInt iteration, PetscReal norm);
