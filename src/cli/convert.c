/* convert and generate: a matrix, and the vector that comes with it, written as Matrix Market. */
#include "cli/cli.h"

/* An array with a row for each node. */
static bool write_coordinates(const char *path, int m, int64_t nodes, IoError *error) {
    HostVectors by_node = {0}, by_axis = {0};
    bool written = vectors_allocate(&by_node, 3, nodes, error) && vectors_allocate(&by_axis, nodes, 3, error);
    if (written) {
        problem_elasticity_coordinates(m, by_node.value);
        for (int64_t k = 0; k < 3 * nodes; k++) by_axis.value[k % 3 * nodes + k / 3] = by_node.value[k];
        written = write_vectors(path, &by_axis, error);
    }
    vectors_free(&by_node);
    vectors_free(&by_axis);
    return written;
}

ExitStatus run_convert(const Request *request) {
    const char *name = request->operand[0], *b_path = request->operand[2],
               *nodes_path = request->flag[NODES_OUTPUT];
    HostMatrix a;
    HostVectors b;
    IoError error;
    const bool done =
        system_load(name, &a, &b, &error) &&
        (!b_path || b.count > 0 ||
         io_fail(&error, "%s: it holds no right-hand side to write to %s", name, b_path)) &&
        write_matrix(request->operand[1], &a, &error) && (!b_path || write_vectors(b_path, &b, &error)) &&
        (!nodes_path || write_coordinates(nodes_path, problem_elasticity_size(name), a.rows / 3, &error)) &&
        outputs_flush(&error);
    matrix_free(&a);
    vectors_free(&b);
    return done ? DONE : (complain("%s", error.text), REFUSED);
}

ExitStatus run_generate(const Request *request) {
    const char *name = request->operand[0];
    if (!problem_is_named(name))
        complain("'%s' is not a generated problem such as diffusion3d:50; see 'krysp generate --help'", name);
    else if (request->flag[NODES_OUTPUT] && !problem_elasticity_size(name))
        complain("only elasticity3d:N has coordinates");
    else
        return run_convert(request);
    return REFUSED;
}
