/* BiCGStab (van der Vorst, 1992), preconditioned on the right. The paper's s takes the place of r.
 * Besides two products with each of A and M^-1, an iteration moves 15 vectors, or 16 with M. */
#include "krylov.h"

typedef struct {
    Progress progress;
    double rho, shadow_v, st, tt, omega, beta;
} Scalars;

KERNEL void begin(Scalars *s, double rr) { s->rho = rr, progress_begin(&s->progress, sqrt(rr)); }

SUM_KERNEL(bicgstab_begin, Scalars, 1, begin(s, sum[0]), Krylov k, double *shadow, double *p) {
    const double r = k.r[i];
    shadow[i] = p[i] = r, k.x[i] = 0;
    sum[0] += r * r;
}

VECTOR_KERNEL(bicgstab_half_step, Scalars, const double *v, double *r) {
    r[i] -= quotient(s->rho, s->shadow_v) * v[i];
}

KERNEL void advance(Scalars *s, double rr, double rho) {
    const double alpha = quotient(s->rho, s->shadow_v);
    s->omega = quotient(s->st, s->tt);
    s->beta = quotient(rho, s->rho) * quotient(alpha, s->omega), s->rho = rho;
    progress_record(&s->progress, sqrt(rr));
    if (s->beta == 0) progress_stop(&s->progress, STOP_BREAKDOWN);
}

SUM_KERNEL(bicgstab_advance, Scalars, 2, advance(s, sum[0], sum[1]), Krylov k, const double *y,
           const double *z, const double *t, const double *shadow) {
    const double alpha = quotient(s->rho, s->shadow_v), omega = quotient(s->st, s->tt);
    const double x = k.x[i] + alpha * y[i] + omega * z[i], r = k.r[i] - omega * t[i];
    sum[0] += r * r, sum[1] += shadow[i] * r;
    k.x[i] = x, k.r[i] = r;
}

VECTOR_KERNEL(bicgstab_redirect, Scalars, const double *r, const double *v, double *p) {
    p[i] = r[i] + s->beta * (p[i] - s->omega * v[i]);
}

#if HOST_CODE

enum { SHADOW, P, V, T, Y, Z };

static void start(const Krylov *k, const Work *w) {
    SUM(&k->batch, bicgstab_begin, k->rows, *k, w->vector[SHADOW], w->vector[P]);
}

static void iterate(const Krylov *k, const Work *w, int parity UNUSED) {
    const Batch *batch = &k->batch;
    Scalars *s = batch_scalars(*batch, 0);
    double *shadow = w->vector[SHADOW], *p = w->vector[P], *v = w->vector[V], *t = w->vector[T];
    const double *y = precondition(k, k->m, p, w->vector[Y], NULL);             /* y = M^-1 p */
    apply(k->a, batch, y, v, &(Dots){.with = shadow, .product = &s->shadow_v}); /* v = A y */
    VECTOR(batch, bicgstab_half_step, k->rows, v, k->r); /* alpha = rho / (r~, v),  s = r - alpha v */
    const double *z = precondition(k, k->m, k->r, w->vector[Z], NULL);                    /* z = M^-1 s */
    apply(k->a, batch, z, t, &(Dots){.with = k->r, .product = &s->st, .square = &s->tt}); /* t = A z */
    SUM(batch, bicgstab_advance, k->rows, *k, y, z, t, shadow); /* x += alpha y + omega z,  r = s - omega t */
    VECTOR(batch, bicgstab_redirect, k->rows, k->r, v, p);      /* p = r + beta (p - omega v) */
}

const Method bicgstab_method = {.name = "bicgstab",
                                .scalars = sizeof(Scalars),
                                .vectors = 4,
                                .preconditioned_vectors = 2,
                                .start = start,
                                .iterate = iterate};

#endif
