/* LAPACK's Fortran interface: arguments by address, and after them the length of each string. */
#include "library.h"

typedef const int *Int;

typedef struct {
    DenseLibrary base;
    void (*dgetrf)(Int m, Int n, double *a, Int lda, int *ipiv, int *info);
    void (*dgetrs)(const char *trans, Int n, Int nrhs, const double *a, Int lda, Int ipiv, double *b, Int ldb,
                   int *info, size_t);
    void (*dpotrf)(const char *uplo, Int n, double *a, Int lda, int *info, size_t);
    void (*dpotrs)(const char *uplo, Int n, Int nrhs, const double *a, Int lda, double *b, Int ldb, int *info,
                   size_t);
} Lapack;

static bool factorise(DenseLibrary *library, const Dense *d) {
    const Lapack *lapack = (Lapack *)library;
    int info = 0;
    if (d->cholesky)
        lapack->dpotrf("L", &d->n, d->a, &d->n, &info, 1);
    else
        lapack->dgetrf(&d->n, &d->n, d->a, &d->n, (int *)d->pivots, &info);
    return info == 0;
}

static void solve(DenseLibrary *library, const Dense *d, bool transposed, int count, double *b) {
    const Lapack *lapack = (Lapack *)library;
    int info = 0; /* reports only on the arguments */
    if (d->cholesky)
        lapack->dpotrs("L", &d->n, &count, d->a, &d->n, b, &d->n, &info, 1);
    else
        lapack->dgetrs(transposed ? "T" : "N", &d->n, &count, d->a, &d->n, (int *)d->pivots, b, &d->n, &info,
                       1);
}

DenseLibrary *lapack_open(Arena *arena) {
    void *library = library_load("liblapack.so.3");
    if (!library) return NULL;
    Lapack *lapack = HOST_NEW(arena, Lapack, 1);
    lapack->base = (DenseLibrary){factorise, solve, host_memory() / 2};
    lapack->dgetrf = library_function(arena->device, library, "dgetrf_");
    lapack->dgetrs = library_function(arena->device, library, "dgetrs_");
    lapack->dpotrf = library_function(arena->device, library, "dpotrf_");
    lapack->dpotrs = library_function(arena->device, library, "dpotrs_");
    return &lapack->base;
}
