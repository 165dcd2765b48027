/* One cycle of GMRES (Saad and Schultz, 1986), preconditioned on the right, and of its flexible form
 * (Saad, 1993), which keeps each M^-1 v.
 *
 * Gram-Schmidt takes two passes over the basis Q. The first gives a = Q^T w and a new column of
 * G = Q^T Q; the second subtracts Q h, with h = a - (G - I) a. That is as stable as orthogonalising
 * twice (Swirydowicz and others, 2021). The stored vectors u_l are not normalised. */
#include "krylov.h"
#include "matrix/basis.h"

typedef struct {
    Progress progress;
    Projection projection; /* its size is j + 1 in iteration j */
    Projection solution;
    double *length;   /* |u_l| */
    double *gram, *h; /* column j starts at j * (restart + 1); h becomes triangular */
    double *cosine, *sine, *g;
    double cycle_start, cycle_end; /* the estimates of the last cycle */
} Scalars;

enum { SHORT_ARRAYS = 7, SQUARE_ARRAYS = 2 };

STEP_KERNEL(gmres_place_arrays, Scalars, int restart, double *space) {
    const Offset line = restart + 1;
    double *own = space + column * line * (SHORT_ARRAYS + SQUARE_ARRAYS * line);
    s->projection.along = own, s->projection.overlap = own + line, s->projection.coefficient = own + 2 * line;
    s->length = own + 3 * line, s->cosine = own + 4 * line, s->sine = own + 5 * line, s->g = own + 6 * line;
    s->gram = own + SHORT_ARRAYS * line, s->h = s->gram + line * line;
}

/* Floats limit a cycle to about six digits. They serve after a cycle that gained under three and whose
 * estimate the true residual has borne out. */
KERNEL bool floats_suffice(const Scalars *s) {
    const Progress *p = &s->progress;
    return p->iterations > 0 && s->cycle_end > 1e-3 * s->cycle_start &&
           fabs(p->estimate - s->cycle_end) < 1e-2 * s->cycle_end &&
           s->cycle_start - p->estimate > 1e-2 * s->cycle_start;
}

STEP_KERNEL(gmres_reset, Scalars, bool may_compress) {
    s->projection.single = may_compress && floats_suffice(s);
    s->projection.size = 0, s->projection.scale = 1;
    s->cycle_start = s->progress.estimate;
}

STEP_KERNEL(gmres_begin, Scalars, int size) {
    if (s->progress.stop) return;
    s->length[0] = s->g[0] = sqrt(s->projection.square), s->projection.size = size;
    s->projection.scale = 1 / s->g[0];
    progress_begin(&s->progress, s->g[0]);
}

/* Row l of h = a - (G - I) a, where w is A M^-1 u_j / |u_j|. */
VECTOR_KERNEL(gmres_orthogonalise, Scalars, int restart) {
    const Projection *p = &s->projection;
    const Offset l = row, j = p->size - 1, line = restart + 1;
    if (l > j) return;
    const double *length = s->length;
    double h = p->along[l] / length[l];

    for (Offset m = 0; m <= j; m++) {
        const double inner = l == j ? p->overlap[m] : m == j ? p->overlap[l] : s->gram[m * line + l];
        if (m != l) h -= inner * p->along[m] / (length[l] * length[m] * length[m]);
    }
    s->gram[j * line + l] = s->gram[l * line + j] = p->overlap[l];
    s->h[j * line + l] = h / length[j];
    p->coefficient[l] = -h / (length[j] * length[l]);
}

/* Reduces column j of H to a triangle's, and so finds the new residual. */
STEP_KERNEL(gmres_rotate, Scalars, int restart) {
    if (s->progress.stop) return;
    const Offset j = s->projection.size - 1;
    const double *__restrict__ cosine = s->cosine, *__restrict__ sine = s->sine,
                               below = sqrt(s->projection.square);
    double *__restrict__ h = s->h + j * (restart + 1), carried = h[0], size = below + fabs(carried);
    for (Offset l = 0; l < j; l++) {
        const double next = h[l + 1];
        h[l] = cosine[l] * carried + sine[l] * next;
        carried = cosine[l] * next - sine[l] * carried, size += fabs(next);
    }
    const double pivot = hypot(carried, below), g = s->g[j];
    if (!(pivot > DBL_EPSILON * size && isfinite(size))) { /* A M^-1 is singular on the Krylov space */
        progress_stop(&s->progress, STOP_BREAKDOWN);
        return;
    }
    h[j] = pivot, s->cosine[j] = carried / pivot, s->sine[j] = below / pivot;
    s->g[j] = g * carried / pivot, s->g[j + 1] = -g * below / pivot;
    s->length[j + 1] = below, s->projection.scale = 1 / below, s->projection.size++;
    progress_record(&s->progress, fabs(g * below / pivot));
    if (j + 1 == restart) progress_stop(&s->progress, STOP_CYCLE);
}

/* y = H^-1 g, as coefficients of the stored vectors. */
STEP_KERNEL(gmres_solve_triangle, Scalars, int restart) {
    if (s->progress.stop == STOP_IDLE) return;
    const int count = s->projection.size - 1;
    double *__restrict__ g = s->projection.coefficient;
    for (Offset l = 0; l < count; l++) g[l] = s->g[l];
    for (Offset j = count - 1; j >= 0; j--) {
        const double *__restrict__ h = s->h + j * (restart + 1), y = g[j] / h[j];
        for (Offset l = 0; l < j; l++) g[l] -= y * h[l];
        g[j] = y / s->length[j];
    }
    s->solution = s->projection, s->solution.size = count, s->cycle_end = s->progress.estimate;
}

VECTOR_KERNEL(gmres_keep, Scalars, Basis kept, const double *z) {
    basis_append(kept, false, s->projection.size - 1, i, z[i], true);
}

#if HOST_CODE

enum { FEWEST_ROWS_TO_COMPRESS = 100000 };

/* v, the newest vector of the basis, takes the place of r, and z that of x. */
enum { W };

typedef struct {
    Basis basis, kept; /* the latter only in the flexible form */
} Bases;

static void *create(Arena *arena, const Krylov *k) {
    const Offset line = k->restart + 1;
    Bases *bases = HOST_NEW(arena, Bases, 1);
    bases->basis = basis_create(arena, k->rows, k->batch.log2_width, k->restart);
    double *space =
        DEVICE_NEW(arena, double, line *(SHORT_ARRAYS + SQUARE_ARRAYS * line) << k->batch.log2_width);
    STEP(&k->batch, gmres_place_arrays, k->restart, space);
    return bases;
}

static void *create_flexible(Arena *arena, const Krylov *k) {
    Bases *bases = create(arena, k);
    bases->kept = basis_create(arena, k->rows, k->batch.log2_width, k->restart);
    return bases;
}

static Projection *projection(const Krylov *k) {
    return &((Scalars *)batch_scalars(k->batch, 0))->projection;
}

static void start(const Krylov *k, const Work *work) {
    const Bases *bases = work->own;
    const bool may_compress =
        k->rows >= FEWEST_ROWS_TO_COMPRESS && k->batch.log2_width == 0 && !bases->kept.vectors;
    STEP(&k->batch, gmres_reset, may_compress);
    basis_combine(&bases->basis, &k->batch, projection(k), k->r, k->r, true); /* u_0 = r */
    STEP(&k->batch, gmres_begin, 1);
}

static void iterate(const Krylov *k, const Work *work, int parity UNUSED) {
    const Batch *batch = &k->batch;
    const Bases *bases = work->own;
    double *v = k->r, *w = work->vector[W];
    const double *z = precondition(k, k->m, v, k->x, NULL); /* z = M^-1 v */
    if (bases->kept.vectors) VECTOR(batch, gmres_keep, k->rows, bases->kept, z);
    apply(k->a, batch, z, w, NULL);                                 /* w = A z */
    basis_project(&bases->basis, batch, projection(k), w);          /* a = Q^T w */
    VECTOR(batch, gmres_orthogonalise, k->restart, k->restart);     /* h = a - (G - I) a */
    basis_combine(&bases->basis, batch, projection(k), w, v, true); /* v = w - Q h */
    STEP(batch, gmres_rotate, k->restart);
}

static void finish(const Krylov *k, const Work *work) {
    const Bases *bases = work->own;
    const Operator *m = bases->kept.vectors ? NULL : k->m;
    Scalars *s = batch_scalars(k->batch, 0);
    double *w = work->vector[W];
    STEP(&k->batch, gmres_solve_triangle, k->restart);
    basis_combine(bases->kept.vectors ? &bases->kept : &bases->basis, &k->batch, &s->solution, NULL,
                  m ? w : k->x, false);
    precondition(k, m, w, k->x, NULL); /* x = M^-1 Q y */
}

#define GMRES                                                                                                \
    .scalars = sizeof(Scalars), .vectors = 1, .restarts = true, .start = start, .iterate = iterate,          \
    .finish = finish

const Method gmres_method = {.name = "gmres", .create = create, GMRES};
const Method fgmres_method = {.name = "fgmres", .create = create_flexible, .flexible = true, GMRES};

#endif
