#include "plugged.h"

/* One column of a batch on its way to the caller or back. */
typedef struct {
    Layout layout;
    Batch batch;
    int column;
    Scale scale;
    const bool *fixed;
    bool divides, keeps_sign;
} Passage;

KERNEL Offset passage_place(Passage p, Offset row) {
    return (layout_place(p.layout, row) << p.batch.log2_width) + p.column;
}

KERNEL double passed(Passage p, Offset row, double value) {
    if (p.fixed && p.fixed[row]) return 0;
    const double scale = p.keeps_sign ? fabs(scale_of(p.scale, row)) : scale_of(p.scale, row);
    return p.divides ? value / scale : value * scale;
}

MAP_KERNEL(pass_to_caller, Passage p, const double *x, double *to) {
    to[i] = batch_halted(p.batch, p.column) ? 0 : passed(p, i, x[passage_place(p, i)]);
}

MAP_KERNEL(take_from_caller, Passage p, const double *from, double *y) {
    if (!batch_halted(p.batch, p.column)) y[passage_place(p, i)] = passed(p, i, from[i]);
}

#if HOST_CODE

struct Callback {
    krysp_operator given;
    const char *role;
    Index rows;
    double *x, *y;           /* on the device */
    double *host_x, *host_y; /* if the caller works on the host and the solver does not */
};

typedef struct {
    Operator base;
    const Callback *callback;
    View view;
    bool mirror; /* it is the transpose of what the view describes */
} Side;

struct Plugged {
    const Callback *callback;
    Side side[2];
};

void callback_check(Device *device, const krysp_operator *given, const char *role) {
    if (!given || !given->apply) device_fail(device, KRYSP_BAD_INPUT, "the %s or its apply is NULL", role);
    if (given->kind < KRYSP_GENERAL || given->kind > KRYSP_POSITIVE_DEFINITE)
        device_fail(device, KRYSP_BAD_INPUT, "there is no kind %d of %s", (int)given->kind, role);
}

Callback *callback_create(Arena *arena, const krysp_operator *given, const char *role, Index rows) {
    Device *device = arena->device;
    if (given->on_device && !device->gpu)
        device_fail(device, KRYSP_BAD_INPUT, "the %s works in GPU memory, but the solver is on the CPU",
                    role);
    Callback *c = HOST_NEW(arena, Callback, 1);
    c->given = *given, c->role = role, c->rows = rows;
    if (given->kind != KRYSP_GENERAL) c->given.apply_transposed = given->apply;
    c->x = vector_new(arena, rows, 0), c->y = vector_new(arena, rows, 0);
    if (device->gpu && !given->on_device)
        c->host_x = HOST_NEW(arena, double, rows), c->host_y = HOST_NEW(arena, double, rows);
    return c;
}

/* c->y = A c->x */
static void call_back(Device *device, const Callback *c, bool transposed) {
    const krysp_apply function = transposed ? c->given.apply_transposed : c->given.apply;
    if (!function) device_fail(device, KRYSP_BAD_INPUT, "the %s needs an apply_transposed for this", c->role);
    const size_t bytes = c->rows * sizeof(double);
    if (c->host_x) device_fetch(device, c->host_x, c->x, bytes);
    const int result = c->host_x ? function(c->given.context, c->host_x, c->host_y, NULL)
                                 : function(c->given.context, c->x, c->y, device_stream(device));
    if (result) device_fail(device, KRYSP_CALLBACK_ERROR, "the %s failed with %d", c->role, result);
    if (c->host_x) device_copy(device, c->y, c->host_y, bytes);
    device_settle(device);
}

/* A caller on the device is not waited for, and so is given zeros for a column that has halted. */
static bool known_to_have_halted(const Callback *c, const Batch *batch, int column) {
    Halt halt = {0};
    if (!c->given.on_device) device_fetch(batch->device, &halt, batch_scalars(*batch, column), sizeof halt);
    return halt.halt;
}

/* The laid matrix is R A C, and its inverse C^-1 A^-1 R^-1. */
static void apply_plugged(const Operator *op, const Batch *batch, const double *x, double *y,
                          const Dots *dots) {
    const Side *side = (const Side *)op;
    const Callback *c = side->callback;
    const View view = side->view;
    Passage p = {.layout =
                     view.layout ? *view.layout : (Layout){.row_scale = {NULL, 1}, .column_scale = {NULL, 1}},
                 .batch = *batch,
                 .fixed = view.dirichlet ? view.dirichlet->fixed : NULL,
                 .divides = view.inverse,
                 .keeps_sign = view.keeps_sign};
    const Scale scales[] = {p.layout.column_scale, p.layout.row_scale};
    const bool rows_first = view.inverse != side->mirror;
    for (p.column = 0; p.column < 1 << batch->log2_width; p.column++) {
        if (known_to_have_halted(c, batch, p.column)) continue;
        p.scale = scales[rows_first];
        MAP(batch->device, pass_to_caller, op->rows, p, x, c->x);
        call_back(batch->device, c, view.transposed != side->mirror);
        p.scale = scales[!rows_first];
        MAP(batch->device, take_from_caller, op->rows, p, c->y, y);
    }
    take_dots(batch, op->rows, y, dots);
}

Plugged *plugged_create(Arena *arena, const Callback *callback) {
    Plugged *p = HOST_NEW(arena, Plugged, 1);
    p->callback = callback;
    return p;
}

const Operator *plugged_operator(Plugged *p, View view) {
    for (int k = 0; k < 2; k++) {
        const Operator base = {.apply = apply_plugged,
                               .transposed = &p->side[!k].base,
                               .rows = p->callback->rows,
                               .block = 1,
                               .calls_host = true};
        p->side[k] = (Side){base, p->callback, view, k == 1};
    }
    return &p->side[0].base;
}

#endif
