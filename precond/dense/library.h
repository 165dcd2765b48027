/* Dense elimination by LAPACK or cuSOLVER. Each is loaded when first used, since loading one takes longer
 * than most solves, and a program that asks for neither must run without them. */
#pragma once
#include "device/device.h"

C_BEGIN

/* A square matrix in device memory, by columns, that its factors overwrite. */
typedef struct {
    Index n;
    bool cholesky; /* L L^T from the lower triangle; otherwise P L U */
    double *a;
    int64_t *pivots; /* n, in the library's own format */
} Dense;

/* An implementation begins with this struct. */
typedef struct DenseLibrary DenseLibrary;
struct DenseLibrary {
    /* False for a pivot that is zero or, in Cholesky, negative. LU goes on past it. */
    bool (*factorise)(DenseLibrary *, const Dense *);
    /* Overwrites `count` columns b with the solutions. */
    void (*solve)(DenseLibrary *, const Dense *, bool transposed, int count, double *b);
    double memory; /* the bytes that a matrix may take */
};

/* NULL where the library is not installed. */
DenseLibrary *lapack_open(Arena *arena);
DenseLibrary *cusolver_open(Arena *arena);

/* The shared library of that name, which stays loaded; or NULL. */
void *library_load(const char *name);
void *library_function(Device *device, void *library, const char *name);

C_END
