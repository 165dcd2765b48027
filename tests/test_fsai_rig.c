#include "test_fsai.h"
#include <stdlib.h>

FsaiRig *rig_open(const char *device) {
    FsaiRig *rig = calloc(1, sizeof *rig);
    CHECK(rig);
    device_init(&rig->device);
    rig->device.on_failure = &rig->on_failure;
    if (setjmp(rig->on_failure)) test_fail(__FILE__, __LINE__, "%s", rig->device.message);
    if (strcmp(device, "cpu") == 0)
        device_open_cpu(&rig->device);
    else
        CHECK(!device_open_gpu(&rig->device, -1, NULL));
    rig->device.testing = true;
    rig->arena.device = &rig->device;
    return rig;
}

void rig_close(FsaiRig *rig) {
    arena_release(&rig->arena);
    device_close(&rig->device);
    free(rig);
}

double rig_random(FsaiRig *rig) {
    rig->random = rig->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (double)(rig->random >> 11) * 0x1p-52 - 1;
}

Square square_new(FsaiRig *rig, int n, int block) {
    return (Square){n, block, HOST_NEW(&rig->arena, double, (Offset)n *n)};
}

Square square_identity(FsaiRig *rig, int n) {
    const Square m = square_new(rig, n, 1);
    EACH(i, n) AT(m, i, i) = 1;
    return m;
}

Square square_product(FsaiRig *rig, Square x, Square y) {
    const Square m = square_new(rig, x.n, x.block);
    EACH(i, m.n)
        EACH(k, m.n)
            EACH(j, m.n) AT(m, i, j) += AT(x, i, k) * AT(y, k, j);
    return m;
}

Square square_transpose(FsaiRig *rig, Square x) {
    const Square m = square_new(rig, x.n, x.block);
    EACH(i, m.n)
        EACH(j, m.n) AT(m, i, j) = AT(x, j, i);
    return m;
}

double square_distance(Square x, Square y) {
    double sum = 0;
    EACH(k, x.n * x.n) sum += pow(x.value[k] - y.value[k], 2);
    return sqrt(sum);
}

double square_block_size(Square m, int i, int j) {
    const int b = m.block;
    double sum = 0;
    EACH(r, b)
        EACH(c, b) sum += pow(AT(m, i * b + r, j * b + c), 2);
    return sqrt(sum / b);
}

Square square_random(FsaiRig *rig, int nodes, int block, int degree, bool symmetric) {
    const Square m = square_new(rig, nodes * block, block);
    EACH(i, nodes)
        EACH(j, nodes) {
            if (i != j && fabs(rig_random(rig)) * nodes > degree) continue;
            EACH(r, block)
                EACH(c, block) AT(m, i * block + r, j * block + c) = rig_random(rig);
        }
    double *root = HOST_NEW(&rig->arena, double, m.n);
    EACH(i, m.n)
        EACH(j, i) AT(m, j, i) = symmetric ? AT(m, i, j) : AT(m, j, i);
    EACH(i, m.n) {
        EACH(j, m.n) root[i] += fabs(AT(m, i, j)) + fabs(AT(m, j, i));
        root[i] = sqrt(root[i] / 2);
    }
    EACH(i, m.n)
        EACH(j, m.n) AT(m, i, j) = i == j ? 1 : AT(m, i, j) / (root[i] * root[j]);
    return m;
}

static void *upload(FsaiRig *rig, const void *host, Offset count, size_t size) {
    void *copy = arena_device_bytes(&rig->arena, count, size);
    device_copy(&rig->device, copy, host, count * size);
    return copy;
}

static void *download(FsaiRig *rig, const void *memory, Offset count, size_t size) {
    void *copy = arena_host_bytes(&rig->arena, count, size);
    device_fetch(&rig->device, copy, memory, count * size);
    return copy;
}

Matrix square_upload(FsaiRig *rig, Square m, int block) {
    const int nodes = m.n / block;
    Offset *start = HOST_NEW(&rig->arena, Offset, nodes + 1), entries = 0;
    Index *column = HOST_NEW(&rig->arena, Index, (Offset)nodes * nodes);
    double *value = square_new(rig, m.n, block).value;
    EACH(i, nodes) {
        EACH(j, nodes) {
            bool stored = i == j;
            EACH(k, block * block)
                stored |= (value[entries * block * block + k] =
                               AT(m, i * block + k / block, j * block + k % block)) != 0;
            if (stored) column[entries++] = j;
        }
        start[i + 1] = entries;
    }
    Matrix a = {{.rows = nodes, .columns = nodes, .entries = entries},
                block,
                upload(rig, value, entries * block * block, sizeof *value)};
    a.pattern.start = upload(rig, start, nodes + 1, sizeof *start);
    a.pattern.column = upload(rig, column, entries, sizeof *column);
    pattern_index(&rig->arena, &a.pattern);
    return a;
}

Square square_download(FsaiRig *rig, Matrix m) {
    const int b = m.block;
    const Offset *start = download(rig, m.pattern.start, m.pattern.rows + 1, sizeof *start);
    const Index *column = download(rig, m.pattern.column, m.pattern.entries, sizeof *column);
    const double *value = download(rig, m.value, matrix_values(&m), sizeof *value);
    const Square dense = square_new(rig, m.pattern.rows * b, b);
    EACH(i, m.pattern.rows)
        for (Offset e = start[i]; e < start[i + 1]; e++) {
            CHECK(e == start[i] || column[e - 1] < column[e]);
            /* An entry that is stored shows in the dense copy, even if it is 0. */
            EACH(k, b * b) AT(dense, i * b + k / b, column[e] * b + k % b) = value[e * b * b + k] + 1e-100;
        }
    return dense;
}

Factors factors_of(FsaiRig *rig, Square a, int sides, Search search) {
    const Scaled scaled = {square_upload(rig, a, a.block), NULL, sides};
    search.degree = a.n / a.block;
    const FactorPattern g = fsai_search(&rig->arena, &scaled, sides == 1, search);
    Matrix factor = {g.pattern, a.block, NULL};
    factor.value = DEVICE_NEW(&rig->arena, double, sides *matrix_values(&factor));
    CHECK(fsai_factor(&rig->device, &scaled, g, factor.value).repaired_pivots == 0);
    Factors f = {{square_download(rig, factor)}};
    factor.value += (sides - 1) * matrix_values(&factor);
    f.side[1] = square_download(rig, factor);
    return f;
}
