/* Small dense matrices for the tests of FSAI, and their copies on a device. */
#pragma once
#include "precond/fsai/settings.h"
#include "test.h"

typedef struct {
    Device device;
    Arena arena;
    jmp_buf on_failure;
    uint64_t random;
} FsaiRig;

typedef struct {
    int n, block;
    double *value;
} Square;

#define AT(m, i, j) (m).value[(Offset)(i) * (m).n + (j)]
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares i
#define EACH(i, count) for (int i = 0; i < (count); i++)

/* A failure of the device fails the test. */
#define OPEN_RIG(rig, name)                                                                                  \
    FsaiRig *const rig = rig_open(name);                                                                     \
    if (setjmp((rig)->on_failure)) test_fail(__FILE__, __LINE__, "%s", (rig)->device.message)

FsaiRig *rig_open(const char *device);
void rig_close(FsaiRig *rig);
double rig_random(FsaiRig *rig); /* in [-1, 1) */

Square square_new(FsaiRig *rig, int n, int block);
Square square_product(FsaiRig *rig, Square x, Square y);
Square square_transpose(FsaiRig *rig, Square x);
double square_distance(Square x, Square y);
Square square_identity(FsaiRig *rig, int n);

/* The root mean square of the rows of block (i, j). */
double square_block_size(Square m, int i, int j);

/* Diagonally dominant with a unit diagonal, with about `degree` neighbours a node. Unless it is symmetric,
 * neither is its pattern. */
Square square_random(FsaiRig *rig, int nodes, int block, int degree, bool symmetric);

/* The blocks that are not zero, and the diagonal ones. */
Matrix square_upload(FsaiRig *rig, Square m, int block);
Square square_download(FsaiRig *rig, Matrix m);

/* G and H. */
typedef struct {
    Square side[2];
} Factors;

Factors factors_of(FsaiRig *rig, Square a, int sides, Search search);
