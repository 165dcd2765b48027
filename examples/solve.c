/* The ten-line solve. The answer is 1 2 3. */
#include <krysp.h>
#include <stdio.h>

int main(void) {
    const int32_t row_start[] = {0, 2, 5, 7}, columns[] = {0, 1, 0, 1, 2, 1, 2};
    const double values[] = {2, -1, -1, 2, -1, -1, 2}, b[] = {0, 0, 4};
    double x[3] = {0};

    krysp_solver *solver;
    const int failed = krysp_create(&solver) || krysp_set_csr(solver, 3, row_start, columns, values) ||
                       krysp_solve(solver, b, x);
    if (failed)
        fprintf(stderr, "%s\n", krysp_message(solver));
    else
        printf("x = %g %g %g\n", x[0], x[1], x[2]);
    krysp_destroy(solver);
    return failed;
}
