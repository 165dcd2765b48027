/* The patterns and values of FSAI's factors, against dense arithmetic. */
#include "test_fsai.h"

enum { NODES = 41, DEGREE = 3 };

/* Sets the block size `b` and the number of `sides`. */
#define EACH_FORM                                                                                            \
    for (int b = 1; b <= MAX_BLOCK; b++)                                                                     \
        for (int sides = 1; sides <= 2; sides++)

static bool has(Square m, int i, int j) { return square_block_size(m, i, j) != 0; }

static int nodes_in_row(Square m, int i) {
    int count = 0;
    EACH(j, m.n / m.block) count += has(m, i, j);
    return count;
}

static Search adaptive(int steps, int step_nodes) {
    return (Search){.adaptive = true, .row_nodes = 20, .steps = steps, .step_nodes = step_nodes};
}

/* G A and H A^T. */
static Factors gradients(FsaiRig *rig, Square a, Factors f) {
    return (Factors){
        {square_product(rig, f.side[0], a), square_product(rig, f.side[1], square_transpose(rig, a))}};
}

DEVICE_TEST(fsai_factors_are_optimal_on_their_pattern) {
    OPEN_RIG(rig, device);
    const Search searches[] = {{.row_nodes = 1, .power = 1},
                               {.row_nodes = 4, .power = 1},
                               {.row_nodes = 21, .power = 3},
                               {.row_nodes = 9, .power = 2, .prefilter = 0.05, .postfilter = 0.02},
                               adaptive(5, 1),
                               adaptive(9, 3)};
    EACH_FORM
        EACH(s, (int)(sizeof searches / sizeof *searches)) {
            const Square a = square_random(rig, NODES, b, 2 * DEGREE, sides == 1);
            const Factors f = factors_of(rig, a, sides, searches[s]), gradient = gradients(rig, a, f);
            const Square product = square_product(rig, gradient.side[0], square_transpose(rig, f.side[1]));
            EACH(i, a.n)
                EACH(j, a.n)
                    EACH(side, 2) {
                        if (j > i) CHECK(fabs(AT(f.side[side], i, j)) < 1e-99);
                        if (j / b == i / b) CHECK(fabs(AT(product, i, j) - (i == j)) < 1e-13);
                        if (j < i && has(f.side[side], i / b, j / b))
                            CHECK(fabs(AT(gradient.side[side], i, j)) < 1e-13);
                    }
            EACH(i, NODES) CHECK(nodes_in_row(f.side[0], i) <= searches[s].row_nodes);
        }
    rig_close(rig);
}

/* I + |A| + |A^T| by nodes, without the blocks under the threshold. */
static Square strong_graph(FsaiRig *rig, Square a, int sides, double threshold) {
    const Square graph = square_identity(rig, NODES);
    EACH(i, NODES)
        EACH(j, NODES)
            EACH(side, sides) {
                const double size = side ? square_block_size(a, j, i) : square_block_size(a, i, j);
                if (i != j && size >= threshold) AT(graph, i, j) += size;
            }
    return graph;
}

DEVICE_TEST(fsai_static_takes_the_largest_entries_of_a_filtered_power) {
    OPEN_RIG(rig, device);
    EACH_FORM
        EACH(variant, 3) {
            const Square a = square_random(rig, NODES, b, DEGREE, sides == 1);
            Search search = {.row_nodes = variant == 2 ? 3 : MOST_ROW_ENTRIES / b,
                             .prefilter = variant == 1 ? 0.1 : 0};
            const Square graph = strong_graph(rig, a, sides, search.prefilter);
            Square power = graph;
            for (search.power = 1; search.power <= 3;
                 search.power++, power = square_product(rig, power, graph)) {
                const Square g = factors_of(rig, a, sides, search).side[0];
                EACH(i, NODES)
                    EACH(j, i) {
                        int larger = 0;
                        EACH(k, i) larger += AT(power, i, k) > AT(power, i, j);
                        EXPECT(has(g, i, j) == (AT(power, i, j) > 0 && larger < search.row_nodes - 1),
                               "power %d, entry (%d, %d)", search.power, i, j);
                    }
            }
        }
    rig_close(rig);
}

static double gain_of(Factors gradient, int i, int j) {
    return (pow(square_block_size(gradient.side[0], i, j), 2) +
            pow(square_block_size(gradient.side[1], i, j), 2)) /
           2;
}

DEVICE_TEST(fsai_adaptive_steps_take_the_largest_gains) {
    OPEN_RIG(rig, device);
    EACH_FORM
        for (int step_nodes = 1; step_nodes <= 2; step_nodes++) {
            const Square a = square_random(rig, NODES, b, DEGREE, sides == 1);
            Search search = adaptive(0, step_nodes);
            search.gain = step_nodes == 1 ? 1e-20 : 1e-3;
            Factors before = factors_of(rig, a, sides, search);
            for (search.steps = 1; search.steps <= 4; search.steps++) {
                const Factors after = factors_of(rig, a, sides, search), gradient = gradients(rig, a, before);
                EACH(i, NODES)
                    EACH(j, i) {
                        int larger = 0;
                        EACH(k, i) larger += gain_of(gradient, i, k) > gain_of(gradient, i, j);
                        const bool taken = gain_of(gradient, i, j) >= search.gain && larger < step_nodes;
                        EXPECT(has(after.side[0], i, j) == (taken || has(before.side[0], i, j)),
                               "step %d, entry (%d, %d)", search.steps, i, j);
                    }
                before = after;
            }
        }
    rig_close(rig);
}

DEVICE_TEST(fsai_postfilter_drops_the_small_entries) {
    OPEN_RIG(rig, device);
    EACH_FORM
        EACH(grows, 2) {
            const Square a = square_random(rig, NODES, b, DEGREE, sides == 1);
            Search search = grows ? adaptive(4, 3) : (Search){.row_nodes = 20, .power = 2};
            const Factors whole = factors_of(rig, a, sides, search);
            search.postfilter = 0.03;
            const Square filtered = factors_of(rig, a, sides, search).side[0];
            int dropped = 0;
            EACH(i, NODES)
                EACH(j, i) {
                    const double size =
                        fmax(square_block_size(whole.side[0], i, j), square_block_size(whole.side[1], i, j));
                    CHECK(has(filtered, i, j) == (size >= search.postfilter));
                    dropped += size > 0 && size < search.postfilter;
                }
            CHECK(dropped > 0);
        }
    rig_close(rig);
}

DEVICE_TEST(fsai_keeps_the_strongest_entries_of_a_dense_row) {
    OPEN_RIG(rig, device);
    enum { N = 400, KEPT = 9 };
    const Square a = square_identity(rig, N);
    EACH(j, N - 1) AT(a, N - 1, j) = AT(a, j, N - 1) = rig_random(rig) / N;
    EACH(grows, 2) {
        Search search = grows ? adaptive(KEPT, 2) : (Search){.power = 1};
        search.row_nodes = KEPT + 1;
        const Square g = factors_of(rig, a, 1, search).side[0];
        EACH(j, N - 1) {
            int larger = 0;
            EACH(k, N - 1) larger += fabs(AT(a, N - 1, k)) > fabs(AT(a, N - 1, j));
            CHECK(has(g, N - 1, j) == (larger < KEPT));
        }
    }
    rig_close(rig);
}

/* A grid is full of ties, and a dense graph overflows the tables. */
DEVICE_TEST(fsai_factors_are_those_of_the_cpu) {
    OPEN_RIG(rig, device);
    OPEN_RIG(cpu, "cpu");
    cpu->device.testing = false;
    enum { SIDE = 12 };
    const Square grid = square_identity(rig, SIDE * SIDE);
    EACH(i, grid.n)
        EACH(j, i)
            if (i - j == SIDE || (i - j == 1 && i % SIDE)) AT(grid, i, j) = AT(grid, j, i) = -0.25;
    const Square matrices[] = {grid, square_random(rig, 500, 1, 60, true),
                               square_random(rig, 100, 3, 20, true)};
    const Search searches[] = {{.row_nodes = 6, .power = 3}, adaptive(7, 2)};
    EACH(m, 3)
        EACH(s, 2) {
            const Square here = factors_of(rig, matrices[m], 1, searches[s]).side[0];
            const double distance =
                square_distance(here, factors_of(cpu, matrices[m], 1, searches[s]).side[0]);
            EXPECT(distance < 1e-12, "matrix %d, search %d: %g", m, s, distance);
        }
    rig_close(cpu), rig_close(rig);
}
