#include "traffic.h"
#include <math.h>
#include <string.h>

const char traffic_model[] =
    "bw: modelled bytes a second, as a share of the copy's. An iteration reads 12 bytes an entry and 4 a row "
    "for\n"
    "each product and each pair of triangular solves, or 8 a row for Jacobi, and reads and writes each of "
    "the\n"
    "method's vectors once. Smaller storage than fp64 CSR, or a cache, can take it past 100%.\n";

static const struct {
    const char *name;
    double products, vectors;
} methods[] = {
    {"cg", 1, 5},       /* x r z p q */
    {"bicg", 2, 9},     /* x, and r z p q with their shadows */
    {"bicgstab", 2, 7}, /* x r p v z t, and the shadow of r */
    {"gmres", 1, 17.5}, /* z w, and the mean basis of GMRES(30), read twice */
};

static double preconditioner_bytes(const char *pc, double rows, double matrix_bytes) {
    if (strcmp(pc, "none") == 0) return 0;
    if (strcmp(pc, "jacobi") == 0) return 8 * rows;
    return strcmp(pc, "ilu0") == 0 || strcmp(pc, "ic0") == 0 ? matrix_bytes : NAN;
}

double traffic_bytes(const System *system, const Timing *timing) {
    const double rows = system->gpu_a.rows, matrix = 12.0 * system->gpu_a.nonzeros + 4 * rows;
    const double operators = matrix + preconditioner_bytes(timing->pc, rows, matrix);
    for (size_t m = 0; m < sizeof methods / sizeof *methods; m++)
        if (strcmp(timing->ksp, methods[m].name) == 0)
            return timing->iterations *
                   (methods[m].products * operators + methods[m].vectors * 16 * rows * system->loads);
    return NAN;
}
