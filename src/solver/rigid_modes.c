#include "rigid_modes.h"
#include "device/kernel.h"

typedef struct {
    Halt halt;
    double centre[3];
    Offset radius_bits; /* of the greatest distance from the centre along an axis */
} Body;

KERNEL void place_centre(Body *body, const double *sum) {
    for (int d = 0; d < 3; d++) body->centre[d] = sum[d];
}

SUM_KERNEL(average_point, Body, 3, place_centre(s, sum), int dimension, Index nodes,
           const double *coordinates) {
    for (int d = 0; d < 3; d++) sum[d] += d < dimension ? coordinates[i * dimension + d] / nodes : 0;
}

MAP_KERNEL(measure_radius, int dimension, const double *coordinates, Body *body) {
    atomic_max(&body->radius_bits, (Offset)bits_of(fabs(coordinates[i] - body->centre[i % dimension])));
}

/* Rotation t turns axis t towards the next one. */
MAP_KERNEL(write_rigid_modes, int dimension, Offset rows, const double *coordinates, const Body *body,
           double *modes) {
    const int own = (int)(i % dimension);
    const double *point = coordinates + i - own, radius = fmax(double_of(body->radius_bits), DBL_MIN);
    for (int d = 0; d < dimension; d++) modes[d * rows + i] = d == own;
    for (int from = 0; from < (dimension == 2 ? 1 : 3); from++) {
        const int to = (from + 1) % dimension, other = own == from ? to : from;
        const double arm = (point[other] - body->centre[other]) / radius;
        modes[(dimension + from) * rows + i] = own == to ? arm : own == from ? -arm : 0;
    }
}

#if HOST_CODE

double *rigid_body_modes(Arena *arena, int dimension, Index nodes, const double *coordinates) {
    Device *device = arena->device;
    const Offset rows = (Offset)nodes * dimension;
    double *modes = DEVICE_NEW(arena, double, rigid_body_mode_count(dimension) * rows);
    Holding *mark = scratch_mark(device);
    const double *points = device_view(device, coordinates, rows * sizeof *coordinates);
    const Batch batch = batch_in_scratch(device, sizeof(Body));
    Body *body = batch_scalars(batch, 0);
    SUM(&batch, average_point, nodes, dimension, nodes, points);
    MAP(device, measure_radius, rows, dimension, points, body);
    MAP(device, write_rigid_modes, rows, dimension, rows, points, body, modes);
    scratch_release(device, mark);
    return modes;
}

#endif
