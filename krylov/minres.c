/* MINRES (Paige and Saunders, 1975), for symmetric A and positive definite M, in the letters of Elman,
 * Silvester and Wathen (2014), algorithm 4.1. v and z are not normalised. The method minimises the
 * natural norm, so the residual has a recurrence of its own. */
#include "krylov.h"

typedef struct {
    Progress progress;
    double zq, vz; /* (z, A z) and (v, z), before normalising */
    double gamma, gamma_before, eta;
    double c, c_before, s, s_before;
} Scalars;

typedef struct {
    double gamma, alpha1, alpha2, alpha3, c, s;
} Rotation;

KERNEL double delta_of(const Scalars *s) { return s->zq / (s->gamma * s->gamma); }

/* Not finite if M is not positive. */
KERNEL Rotation rotation_of(const Scalars *s) {
    const double delta = delta_of(s), gamma = sqrt(s->vz);
    const double alpha0 = s->c * delta - s->c_before * s->s * s->gamma,
                 alpha1 = sqrt(alpha0 * alpha0 + s->vz);
    const Rotation g = {
        gamma,           alpha1,        s->s * delta + s->c_before * s->c * s->gamma, s->s_before * s->gamma,
        alpha0 / alpha1, gamma / alpha1};
    return g;
}

KERNEL void begin(Scalars *s, const double *sum, Norm norm) {
    s->eta = s->gamma = sqrt(sum[1]), s->gamma_before = 1;
    s->c = s->c_before = 1, s->s = s->s_before = 0;
    progress_begin(&s->progress, norm == NORM_RESIDUAL ? sqrt(sum[0]) : s->eta);
}

SUM_KERNEL(minres_begin, Scalars, 2, begin(s, sum, k.norm), Krylov k, const double *z, double *v_before,
           double *w, double *w_before) {
    const double r = k.r[i], measured = weighted(k.weight, row, r);
    sum[0] += measured * measured, sum[1] += r * z[i];
    k.x[i] = v_before[i] = w[i] = w_before[i] = 0;
}

/* The next v takes the place of the one before. */
SUM_KERNEL(minres_lanczos, Scalars, 1, s->vz = sum[0], const double *q, const double *v, double *v_next) {
    const double next =
        (1 / s->gamma) * q[i] - delta_of(s) / s->gamma * v[i] - s->gamma / s->gamma_before * v_next[i];
    v_next[i] = next, sum[0] += next * next;
}

KERNEL void advance(Scalars *s, double rr, Norm norm) {
    const Rotation g = rotation_of(s);
    if (!isfinite(g.s)) {
        progress_stop(&s->progress, STOP_BREAKDOWN);
        return;
    }
    s->gamma_before = s->gamma, s->c_before = s->c, s->s_before = s->s;
    s->gamma = g.gamma, s->c = g.c, s->s = g.s, s->eta *= -g.s;
    progress_record(&s->progress, norm == NORM_RESIDUAL ? sqrt(rr) : fabs(s->eta));
}

/* The next w takes the place of the one before. */
SUM_KERNEL(minres_advance, Scalars, 1, advance(s, sum[0], k.norm), Krylov k, const double *z,
           const double *v_next, const double *w, double *w_next) {
    const Rotation g = rotation_of(s);
    if (!isfinite(g.s)) return;
    const double next = ((1 / s->gamma) * z[i] - g.alpha3 * w_next[i] - g.alpha2 * w[i]) * (1 / g.alpha1);
    const double x = k.x[i] + g.c * s->eta * next,
                 r = g.s * g.s * k.r[i] - g.c * s->eta / g.alpha1 * v_next[i];
    const double measured = weighted(k.weight, row, r);
    w_next[i] = next, k.x[i] = x, k.r[i] = r;
    sum[0] += measured * measured;
}

#if HOST_CODE

enum { Q, V, W = V + 2, Z = W + 2 }; /* v, w and z are pairs that swap with the parity */

static void start(const Krylov *k, const Work *work) {
    double *const *v = work->vector + V, *const *w = work->vector + W;
    vector_copy(&k->batch, k->rows, k->r, v[0]);
    const double *z = precondition(k, k->m, v[0], work->vector[Z], NULL);
    SUM(&k->batch, minres_begin, k->rows, *k, z, v[1], w[0], w[1]);
}

static void iterate(const Krylov *k, const Work *work, int now) {
    const Batch *batch = &k->batch;
    Scalars *s = batch_scalars(*batch, 0);
    const int next = !now;
    double *q = work->vector[Q], *const *v = work->vector + V, *const *w = work->vector + W,
           *const *z = k->m ? work->vector + Z : v;
    apply(k->a, batch, z[now], q, &(Dots){.with = z[now], .product = &s->zq}); /* q = A z */
    SUM(batch, minres_lanczos, k->rows, q, v[now], v[next]);                   /* the three-term recurrence */
    precondition(k, k->m, v[next], z[next], &(Dots){.with = v[next], .product = &s->vz}); /* z = M^-1 v */
    SUM(batch, minres_advance, k->rows, *k, z[now], v[next], w[now], w[next]); /* rotate; w, x and r */
}

const Method minres_method = {.name = "minres",
                              .scalars = sizeof(Scalars),
                              .vectors = 5,
                              .preconditioned_vectors = 2,
                              .symmetric = true,
                              .needs_symmetry = true,
                              .needs_positive_preconditioner = true,
                              .start = start,
                              .iterate = iterate};

#endif
