#include "elimination_order.h"
#include "teams.h"

/* The fill that an incomplete factorisation drops, relative to the diagonal. */
typedef struct {
    Halt halt;
    double natural, coloured;
} Dropped;

/* Eliminating row k drops a_ik a_kj / a_kk for each two later neighbours i and j, and relaxing it also for i
 * = j. In natural order those are the columns past k. With two colours they are all, for half of the rows. */
SUM_KERNEL(sum_dropped_fill, Dropped, 2, (s->natural = sum[0], s->coloured = sum[1] / 2), Matrix a,
           Pattern graph, int block, bool relaxes, RowTeams teams, Offset samples) {
    const Index node = sampled_row(graph, row >> teams.log2_lanes, samples), k = node * block;
    const double diagonal = node < 0 ? 0 : matrix_value_at(a, k, k);
    if (diagonal == 0) return;
    const Share neighbours = share_of_row(graph, teams, node, row);
    double in_row[2] = {0, 0}, in_column[2] = {0, 0}, paired[2] = {0, 0};
    FOR_SHARE(e, neighbours) {
        const Index j = graph.column[e] * block; /* a node's first unknown stands for it */
        const double own = fabs(matrix_value_at(a, k, j) / diagonal),
                     mirror = fabs(matrix_value_at(a, j, k) / diagonal);
        for (int all = 0; all < 2; all++)
            if (all ? j != k : j > k)
                in_row[all] += own, in_column[all] += mirror, paired[all] += own * mirror;
    }
    for (int all = 0; all < 2; all++)
        sum[all] += in_row[all] * team_total(teams, in_column[all]) - (relaxes ? 0 : paired[all]);
}

#if HOST_CODE

#define TOLERABLE_LOSS 3  /* isotropic diffusion has 1.6 to 1.7 */
#define GREATEST_LOSS 100 /* a sample cannot show that the natural factors are exact */

/* About how many times the natural order's iterations colours take. It is large where the numbering follows
 * a strong anisotropy or a flow, so that the natural factors are nearly exact. */
static double loss_by_colouring(Device *device, Workload work, Grounds grounds) {
    const Batch single = batch_plain(device, 0);
    const RowTeams teams = row_teams(&single, work.graph, 0);
    const Offset samples = MIN(SAMPLED_ROWS, work.graph.rows);
    const Dropped dropped = SUMMED(device, sum_dropped_fill, samples << teams.log2_lanes, *grounds.a,
                                   work.graph, work.block, grounds.relaxes, teams, samples);
    return fmin(sqrt(dropped.coloured / fmax(dropped.natural, DBL_MIN)), GREATEST_LOSS);
}

/* An iteration, apart from its waits: launches, and about five sweeps' worth of bytes. In microseconds. */
static double iteration_time(const Device *device, Workload work) {
    return 15 + 5 * schedule_streaming(device, work);
}

/* With k colours an iteration waits for about k microseconds, and there are about 1 / k more of them.
 * A prime, and more of them for longer rows, keep neighbours from sharing a colour. */
static Index colours_for(const Device *device, Workload work) {
    static const Index primes[] = {5, 7, 11, 17, 23, 31, 47};
    const double wanted =
        sqrt(iteration_time(device, work)) + (double)work.graph.entries / work.graph.rows - 7;
    size_t k = 0;
    while (k + 1 < sizeof primes / sizeof *primes && primes[k] < wanted) k++;
    return primes[k];
}

/* What an iteration loses to the natural order's depth. On a CPU, that is the use of its other cores. */
static double natural_waits(Device *device, Workload work, Levels natural) {
    if (device->gpu) return 2 * sweep_choice(device, work, natural, SWEEP_AUTO, true, NULL).latency;
    const Offset colours = colours_for(device, work);
    const bool shared = device->processors >= 4 &&
                        work.graph.rows / colours >= (Offset)PARALLEL_PARTS * SLOTS_A_PART &&
                        work.graph.entries / colours * work.block * work.block >= 2LL * CPU_WIDE_LEVEL;
    return shared && natural.count > 2 * colours ? iteration_time(device, work) : 0;
}

/* Natural order needs the fewest iterations, so it stays while its waits are short, and on a chain, whose
 * factors are exact, and whose flow a relaxation follows. Folding it into k colours drops 1 / k of the fill
 * that two would. Plain colours are for a reduced system, and for a small one of long rows, whose time is all
 * waiting. */
static Ordering quickest_ordering(Device *device, Workload work, Levels natural, Grounds grounds,
                                  bool *suits_colours) {
    const Pattern graph = work.graph;
    if (graph.entries <= 3LL * graph.rows && !(grounds.relaxes && grounds.survey->symmetric))
        return ORDERING_NATURAL;
    const double iteration = iteration_time(device, work), waits = natural_waits(device, work, natural);
    if (waits < 0.15 * iteration + 20) return ORDERING_NATURAL;
    const double loss = loss_by_colouring(device, work, grounds), colours = colours_for(device, work);
    if (iteration + waits < (iteration + colours) * sqrt(1 + loss * loss / colours)) return ORDERING_NATURAL;
    *suits_colours = loss < TOLERABLE_LOSS;
    const bool all_waiting = device->gpu && iteration < 30 && graph.entries > 9LL * graph.rows;
    return *suits_colours && all_waiting ? ORDERING_COLOR : ORDERING_CYCLIC;
}

Levels levels_for(Arena *arena, Workload work, Ordering *ordering, const Index *local, Grounds grounds) {
    Device *device = arena->device;
    const Pattern graph = work.graph;
    if (*ordering == ORDERING_AUTO && device->gpu && (local || grounds.survey->small_world))
        *ordering = ORDERING_COLOR;
    if (*ordering == ORDERING_AUTO && local) *ordering = ORDERING_RCM;
    if (*ordering == ORDERING_COLOR) return levels_by_colouring(arena, graph);
    const Index *given = *ordering == ORDERING_RCM ? local : NULL;
    Levels levels =
        levels_of_order(arena, graph, given, given ? permutation_inverse(arena, given, graph.rows) : NULL);
    bool suits_colours = false;
    if (*ordering == ORDERING_AUTO)
        *ordering = quickest_ordering(device, work, levels, grounds, &suits_colours);
    if (*ordering == ORDERING_COLOR) return levels_by_colouring(arena, graph);
    if (*ordering != ORDERING_CYCLIC) return levels;
    /* Two colours lose the direction of a flow, without which BiCGStab may diverge. */
    const bool halves = suits_colours && grounds.prefers_two_colours && grounds.survey->symmetric;
    if (!(halves && levels_fold_in_place(device, graph, &levels, 2)))
        return levels_by_folding(arena, graph, levels, colours_for(device, work));
    *ordering = ORDERING_COLOR;
    return levels;
}

#endif
