/* Richardson's iteration, x += damping M^-1 r. With jacobi or gauss-seidel it is that classic method. */
#include "krylov.h"

SUM_KERNEL(richardson_begin, Progress, 1, progress_begin(s, sqrt(sum[0])), Krylov k) {
    sum[0] += k.r[i] * k.r[i], k.x[i] = 0;
}

SUM_KERNEL(richardson_advance, Progress, 1, progress_record(s, sqrt(sum[0])), Krylov k, const double *z,
           const double *q) {
    const double x = k.x[i] + k.damping * z[i], r = k.r[i] - k.damping * q[i];
    k.x[i] = x, k.r[i] = r;
    sum[0] += r * r;
}

#if HOST_CODE

enum { Q, Z };

static void start(const Krylov *k, const Work *w UNUSED) { SUM(&k->batch, richardson_begin, k->rows, *k); }

static void iterate(const Krylov *k, const Work *w, int parity UNUSED) {
    const double *z = precondition(k, k->m, k->r, w->vector[Z], NULL); /* z = M^-1 r */
    apply(k->a, &k->batch, z, w->vector[Q], NULL);                     /* q = A z */
    SUM(&k->batch, richardson_advance, k->rows, *k, z, w->vector[Q]);  /* x += damping z,  r -= damping q */
}

const Method richardson_method = {.name = "richardson",
                                  .scalars = sizeof(Progress),
                                  .vectors = 1,
                                  .preconditioned_vectors = 1,
                                  .start = start,
                                  .iterate = iterate};

#endif
