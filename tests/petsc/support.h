/* Small PETSc systems on PETSC_COMM_WORLD. PETSc's own solvers, in the same run, give the right answers. */
#pragma once
#include "../test.h"
#include "krysp_petsc.h"

#define OK(call) EXPECT((call) == 0, "%s failed", #call)

/* The call must raise a PETSc error whose message holds `words`. */
#define REFUSED(call, words) (trap_errors(), expect_error((call), words, __FILE__, __LINE__))
void trap_errors(void);
void expect_error(PetscErrorCode error, const char *words, const char *file, int line);

/* The textbook factors, which PETSc's icc and ilu compute too. */
#define TEXTBOOK " -pc_krysp_ordering natural -pc_krysp_precision double "
#define OUR_IC "-pc_type krysp -pc_krysp_type ic0" TEXTBOOK
#define OUR_ILU "-pc_type krysp -pc_krysp_type ilu0" TEXTBOOK
#define PETSC_IC "-pc_type bjacobi -sub_pc_type icc "
#define PETSC_ILU "-pc_type bjacobi -sub_pc_type ilu "

enum { GRID = 20, MOST_ITERATIONS = 1000 };
typedef enum { DIFFUSION, CONVECTION, SINGULAR, TWO_FIELDS } Kind;

typedef struct {
    Mat a;
    Vec b, x;
    KSP ksp;
    PC pc;
    PetscReal history[MOST_ITERATIONS + 1];
} System;

typedef struct {
    KSPConvergedReason reason;
    int iterations;
    double norm; /* the last one that the KSP saw */
} Outcome;

int ranks(void);
int my_rank(void);

/* Of the type that -mat_type names, here or when the tests were started. */
Mat grid_matrix(Kind kind);

/* The options replace all earlier ones. The system lasts until system_free. */
System *system_new(const char *device, Kind kind, const char *options, ...)
    __attribute__((format(printf, 3, 4)));
void system_free(System *s);

Outcome solve(System *s);

/* Solves both, expects the same reason, count, history and solution, and returns the outcome. */
Outcome expect_same_solve(System *ours, System *theirs);
void expect_same_outcome(const System *ours, const System *theirs);
Outcome expect_same_solve_and_free(System *ours, System *theirs);

/* |b - A x| / |b| and |x - y| / |y| */
double residual(Mat a, Vec b, Vec x);
double distance(Vec x, Vec y);

void add_to_entry(Mat a, PetscInt row, PetscInt column, PetscScalar value);

/* Whether -ksp_view holds the words, as the first rank sees it. */
bool view_says(const System *s, const char *words);

/* How often a line of -log_view has been counted on this rank. */
int event_count(const char *name);
