/* The generated problems. Each gives a row's length and a row's entries, so rows are built in place. */
#include "io/io.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int dimension, m;
    double wind;
    int64_t rows;
    double *field;          /* a coefficient for each cell */
    int32_t *order, *place; /* row i is node order[i], and node v is row place[v] */
    double brick[24][24];
} Mesh;

typedef struct {
    int32_t *column;
    double *value;
    int length;
} Row;

/* Uniform in [0, 1), from the SplitMix64 finaliser. */
static double uniform(uint64_t index, uint64_t stream) {
    uint64_t z = (index + 1) * 0x9E3779B97F4A7C15ULL + stream * 0xD1B54A32D192ED03ULL;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    return (double)((z ^ (z >> 31)) >> 11) * 0x1p-53;
}

void problem_load_vector(int64_t n, double *b) {
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++) b[i] = uniform(i, 7);
}

/* Adds to an entry, and keeps the row sorted. */
static void row_add(Row *row, int column, double value) {
    int at = row->length;
    while (at > 0 && row->column[at - 1] > column) at--;
    if (at > 0 && row->column[at - 1] == column) {
        row->value[at - 1] += value;
        return;
    }
    for (int k = row->length++; k > at; k--) {
        row->column[k] = row->column[k - 1];
        row->value[k] = row->value[k - 1];
    }
    row->column[at] = column;
    row->value[at] = value;
}

static bool within(int at, int m) { return at >= 0 && at < m; }
static bool in_cube(const int at[3], int m) {
    return within(at[0], m) && within(at[1], m) && within(at[2], m);
}

/* How many of at - 1 and at + 1 lie in [0, m). */
static int neighbours(int at, int m) { return (at > 0) + (at < m - 1); }

/* ---- Finite volumes on m^dimension cells, zero on the boundary. Conductivity varies from cell to cell
 * over two decades. A wind adds an upwinded rotating flow of that cell Peclet number. ---- */

static double cell_count(int dimension, double m) { return pow(m, dimension); }

static void volumes_prepare(Mesh *mesh) {
#pragma omp parallel for
    for (int64_t i = 0; i < mesh->rows; i++) mesh->field[i] = pow(10, 2 * uniform(i, 1) - 1);
}

static int volumes_length(const Mesh *mesh, int i) {
    int length = 1;
    for (int d = 0; d < mesh->dimension; d++, i /= mesh->m) length += neighbours(i % mesh->m, mesh->m);
    return length;
}

static void volumes_row(const Mesh *mesh, int i, Row *row) {
    const int m = mesh->m, stride[3] = {1, m, m * m}, at[3] = {i % m, i / m % m, i / m / m};
    const double x = 2 * (at[0] + 0.5) / m - 1, y = 2 * (at[1] + 0.5) / m - 1, k = mesh->field[i];
    const double flow[3] = {mesh->wind * y, -mesh->wind * x, 0.25 * mesh->wind};
    double diagonal = 0;
    for (int d = 0; d < (mesh->dimension == 2 ? 2 : 3); d++)
        for (int side = -1; side <= 1; side += 2) {
            const bool inside = within(at[d] + side, m);
            const double other = inside ? mesh->field[i + side * stride[d]] : k, inflow = -side * flow[d];
            const double weight = 2 * k * other / (k + other) + (inflow > 0 ? inflow : 0);
            diagonal += weight;
            if (inside) row_add(row, i + side * stride[d], -weight);
        }
    row_add(row, i, diagonal);
}

/* ---- Linear elasticity on m^3 trilinear bricks, clamped at x = 0. Poisson's ratio is 0.3; Young's
 * modulus varies from brick to brick over one decade. ---- */

static double displacement_count(int dimension, double m) { return dimension * m * (m + 1) * (m + 1); }

/* The derivative along d of the unit brick's shape function v, at Gauss point q. */
static double shape_gradient(int q, int v, int d) {
    double product = 1;
    for (int e = 0; e < 3; e++) {
        const double t = 0.5 + ((q >> e & 1) - 0.5) / sqrt(3);
        product *= e == d ? (v >> e & 1 ? 1 : -1) : (v >> e & 1 ? t : 1 - t);
    }
    return product;
}

static void elasticity_prepare(Mesh *mesh) {
    const double nu = 0.3, lambda = nu / ((1 + nu) * (1 - 2 * nu)), mu = 0.5 / (1 + nu);
    for (int q = 0; q < 8; q++) {
        double gradient[8][3];
        for (int r = 0; r < 24; r++) gradient[r / 3][r % 3] = shape_gradient(q, r / 3, r % 3);
        for (int r = 0; r < 24; r++)
            for (int c = 0; c < 24; c++) {
                const double *g = gradient[r / 3], *h = gradient[c / 3];
                const double dot = g[0] * h[0] + g[1] * h[1] + g[2] * h[2];
                const double shear = mu * (g[c % 3] * h[r % 3]), stretch = (r % 3 == c % 3) * mu * dot;
                mesh->brick[r][c] += (lambda * (g[r % 3] * h[c % 3]) + shear + stretch) / 8;
            }
    }
#pragma omp parallel for
    for (int e = 0; e < mesh->m * mesh->m * mesh->m; e++) mesh->field[e] = pow(10, uniform(e, 2));
}

static void elasticity_node(int m, int node, int at[3]) {
    at[0] = node % m + 1;
    at[1] = node / m % (m + 1);
    at[2] = node / m / (m + 1);
}

void problem_elasticity_coordinates(int m, double *xyz) {
    for (int node = 0; node < m * (m + 1) * (m + 1); node++) {
        int at[3];
        elasticity_node(m, node, at);
        for (int d = 0; d < 3; d++) xyz[3 * node + d] = at[d];
    }
}

static int elasticity_length(const Mesh *mesh, int i) {
    int m = mesh->m, at[3];
    elasticity_node(m, i / 3, at);
    return 3 * (1 + neighbours(at[0] - 1, m)) * (1 + neighbours(at[1], m + 1)) *
           (1 + neighbours(at[2], m + 1));
}

static void elasticity_row(const Mesh *mesh, int i, Row *row) {
    int m = mesh->m, at[3];
    elasticity_node(m, i / 3, at);
    double stencil[3][3][3][3] = {0}; /* the offset in z, y and x, and the direction */
    for (int v = 0; v < 8; v++) {
        const int e[3] = {at[0] - (v & 1), at[1] - (v >> 1 & 1), at[2] - (v >> 2)};
        if (!in_cube(e, m)) continue;
        const double young = mesh->field[e[0] + m * (e[1] + m * e[2])];
        for (int w = 0; w < 8; w++) {
            double *sum =
                stencil[1 + (w >> 2) - (v >> 2)][1 + (w >> 1 & 1) - (v >> 1 & 1)][1 + (w & 1) - (v & 1)];
            for (int d = 0; d < 3; d++) sum[d] += young * mesh->brick[3 * v + i % 3][3 * w + d];
        }
    }
    for (int s = 0; s < 27; s++) {
        const int x = at[0] + s % 3 - 1, y = at[1] + s / 3 % 3 - 1, z = at[2] + s / 9 - 1;
        if (!within(x - 1, m) || !within(y, m + 1) || !within(z, m + 1)) continue;
        const int node = x - 1 + m * (y + (m + 1) * z);
        for (int d = 0; d < 3; d++) row_add(row, 3 * node + d, stencil[s / 9][s / 3 % 3][s % 3][d]);
    }
}

/* ---- Poisson's equation on linear tetrahedra, six to a cube, over m^3 jittered interior nodes. They are
 * numbered at random, which is the worst that a mesher can hand over. ---- */

static void tetrahedra_prepare(Mesh *mesh) {
    const int n = (int)mesh->rows;
    for (int i = 0; i < n; i++) mesh->order[i] = i;
    for (int i = n - 1; i > 0; i--) {
        const int other = (int)(uniform(i, 6) * (i + 1)), node = mesh->order[i];
        mesh->order[i] = mesh->order[other];
        mesh->order[other] = node;
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) mesh->place[mesh->order[i]] = i;
}

/* Edges run from a node to the corners of the cube above it and of the cube below it. */
static int tetrahedra_length(const Mesh *mesh, int i) {
    int m = mesh->m, above = 1, below = 1;
    for (int d = 0, node = mesh->order[i]; d < 3; d++, node /= m) {
        above *= 1 + (node % m < m - 1);
        below *= 1 + (node % m > 0);
    }
    return above + below - 1;
}

/* Row `me` of the stiffness matrix of the tetrahedron with corners p. */
static void tetrahedron_stiffness(double p[4][3], int me, double stiffness[4]) {
    double g[4][3] = {0}, determinant = 0; /* the shape functions' gradients, times the determinant */
    for (int s = 1; s < 4; s++)
        for (int d = 0; d < 3; d++) {
            const double *u = p[s % 3 + 1], *w = p[(s + 1) % 3 + 1];
            const int e = (d + 1) % 3, f = (d + 2) % 3;
            g[s][d] = (u[e] - p[0][e]) * (w[f] - p[0][f]) - (u[f] - p[0][f]) * (w[e] - p[0][e]);
            g[0][d] -= g[s][d];
        }
    for (int d = 0; d < 3; d++) determinant += g[1][d] * (p[1][d] - p[0][d]);
    for (int s = 0; s < 4; s++)
        stiffness[s] =
            (g[me][0] * g[s][0] + g[me][1] * g[s][1] + g[me][2] * g[s][2]) / (6 * fabs(determinant));
}

static void tetrahedra_row(const Mesh *mesh, int i, Row *row) {
    static const int paths[6][4] = {{1, 3, 9}, {1, 9, 3}, {3, 1, 9}, {3, 9, 1}, {9, 1, 3}, {9, 3, 1}};
    const int m = mesh->m, centre = mesh->order[i];
    int column[27]; /* of the 3 x 3 x 3 nodes around the centre; -1 on the boundary */
    double position[27][3];
    for (int s = 0; s < 27; s++) {
        const int at[3] = {centre % m + s % 3 - 1, centre / m % m + s / 3 % 3 - 1,
                           centre / m / m + s / 9 - 1};
        const int node = in_cube(at, m) ? at[0] + m * (at[1] + m * at[2]) : -1;
        column[s] = node < 0 ? -1 : mesh->place[node];
        for (int d = 0; d < 3; d++)
            position[s][d] = at[d] + (node < 0 ? 0 : 0.3 * (uniform(node, 3 + d) - 0.5));
    }
    for (int t = 0; t < 24; t++) {
        const int *path = paths[t / 4], me = t % 4;
        int corner[4], at = 13;
        double p[4][3], stiffness[4];
        for (int s = 0; s < me; s++) at -= path[s];
        for (int s = 0; s < 4; at += path[s++]) {
            corner[s] = column[at];
            memcpy(p[s], position[at], sizeof p[s]);
        }
        tetrahedron_stiffness(p, me, stiffness);
        for (int s = 0; s < 4; s++)
            if (corner[s] >= 0) row_add(row, corner[s], stiffness[s]);
    }
}

/* ---- The table ---- */

typedef struct {
    double (*rows)(int dimension, double m);
    void (*prepare)(Mesh *mesh);
    int (*length)(const Mesh *mesh, int i);
    void (*row)(const Mesh *mesh, int i, Row *row);
} Scheme;

static const Scheme volumes = {cell_count, volumes_prepare, volumes_length, volumes_row};
static const Scheme bricks = {displacement_count, elasticity_prepare, elasticity_length, elasticity_row};
static const Scheme tetrahedra = {cell_count, tetrahedra_prepare, tetrahedra_length, tetrahedra_row};

typedef struct {
    ProblemInfo info;
    const Scheme *scheme;
    int dimension, longest_row;
    double wind;
} Problem;

static const Problem problems[] = {
    {{"diffusion2d", "rough diffusion on N^2 cells"}, &volumes, 2, 5, 0},
    {{"diffusion3d", "rough diffusion on N^3 cells"}, &volumes, 3, 7, 0},
    {{"convection3d", "the same with a rotating flow; unsymmetric"}, &volumes, 3, 7, 2},
    {{"elasticity3d", "linear elasticity on N^3 bricks, three unknowns a node"}, &bricks, 3, 81, 0},
    {{"tetrahedra3d", "Poisson's equation on N^3 nodes, numbered at random"}, &tetrahedra, 3, 15, 0},
};
enum { PROBLEM_COUNT = sizeof problems / sizeof *problems };

const ProblemInfo *problem_at(int index) {
    return within(index, PROBLEM_COUNT) ? &problems[index].info : NULL;
}

static const Problem *find_problem(const char *name) {
    for (int p = 0; p < PROBLEM_COUNT; p++) {
        const size_t length = strlen(problems[p].info.name);
        if (strncmp(name, problems[p].info.name, length) == 0 && name[length] == ':') return &problems[p];
    }
    return NULL;
}

bool problem_is_named(const char *name) { return find_problem(name) != NULL; }

int problem_elasticity_size(const char *name) {
    const Problem *problem = find_problem(name);
    return problem && problem->scheme == &bricks ? (int)strtol(strchr(name, ':') + 1, NULL, 10) : 0;
}

static bool build(const Scheme *scheme, Mesh *mesh, HostMatrix *a) {
    const int n = (int)mesh->rows;
    scheme->prepare(mesh);
    a->rows = a->columns = n;
    a->row_start[0] = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++) a->row_start[i + 1] = scheme->length(mesh, i);
    for (int i = 0; i < n; i++) a->row_start[i + 1] += a->row_start[i];
    a->column = malloc(a->row_start[n] * sizeof *a->column);
    a->value = malloc(a->row_start[n] * sizeof *a->value);
    if (!a->column || !a->value) return false;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        scheme->row(mesh, i, &(Row){a->column + a->row_start[i], a->value + a->row_start[i], 0});
    return true;
}

bool problem_generate(const char *name, HostMatrix *a, IoError *error) {
    *a = (HostMatrix){0};
    const Problem *problem = find_problem(name);
    if (!problem) return io_fail(error, "%s: no generated problem has this name", name);
    const char *size = strchr(name, ':') + 1;
    const double m = strtod(size, NULL), rows = problem->scheme->rows(problem->dimension, m);
    if (size[strspn(size, "0123456789")] || m < 1)
        return io_fail(error, "%s: the size must be a whole number from 1, as in %s:50", name,
                       problem->info.name);
    if (rows > INT32_MAX)
        return io_fail(error, "%s: %.3g rows are past the limit of %d", name, rows, INT32_MAX);
    if (!memory_suffices(rows * (16 + 12 * problem->longest_row), name, error)) return false;

    Mesh mesh = {.dimension = problem->dimension, .m = (int)m, .wind = problem->wind, .rows = (int64_t)rows};
    /* A scheme needs a field or a numbering; the pages of the other are never touched. */
    mesh.field = malloc(mesh.rows * sizeof *mesh.field);
    mesh.order = malloc(mesh.rows * sizeof *mesh.order);
    mesh.place = malloc(mesh.rows * sizeof *mesh.place);
    a->row_start = malloc((mesh.rows + 1) * sizeof *a->row_start);
    const bool built =
        mesh.field && mesh.order && mesh.place && a->row_start && build(problem->scheme, &mesh, a);
    free(mesh.field);
    free(mesh.order);
    free(mesh.place);
    if (!built) matrix_free(a);
    return built || io_fail(error, "%s: out of memory", name);
}
