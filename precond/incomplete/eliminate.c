/* Chooses where an elimination runs, what one thread takes, and how far the diagonal is shifted. */
#include "eliminate.h"

MAP_KERNEL(find_longest_of_level, Schedule s, Pattern p, Offset *longest) {
    for (Index row = s.groups.start[i]; row < s.groups.start[i + 1]; row++)
        if (row_length(p, row) > LONGEST_SEARCHED_ROW)
            atomic_max(longest + s.group_key[i] % s.levels, row_length(p, row));
}

TEST_KERNEL(is_too_long_to_search, Pattern p) { return row_length(p, i) > LONGEST_SEARCHED_ROW; }

#if HOST_CODE

/* Microseconds on an H100, and on a core of its host with the copies. */
#define GPU_LEVEL 0.6
#define GPU_TERM 0.25 /* of a level's longest row, if that is long */
#define HOST_START 1000
#define HOST_VALUE 0.012
#define HOST_UPDATE 0.0005

/* How many entries of long rows one thread after another must pass. A thread that takes an entry passes along
 * the shorter of its row and its column. */
static double serial_terms(Device *device, const Schedule *s, const Laid *laid, Pattern columns,
                           Updates updates) {
    if (laid->longest_row <= LONGEST_SEARCHED_ROW) return 0;
    if (updates == UPDATE_NONE) return laid->longest_row;
    if (updates == UPDATE_ALL && columns.start && !ANY(device, is_too_long_to_search, columns.rows, columns))
        return 0;
    Holding *mark = scratch_mark(device);
    Offset *longest = DEVICE_ZEROS(&device->scratch, Offset, s->levels + 1LL);
    MAP(device, find_longest_of_level, s->groups.count, *s, laid->matrix.pattern, longest);
    const Offset sum = device_scan_total(device, longest, s->levels);
    scratch_release(device, mark);
    return (double)sum;
}

/* A GPU waits for each level, and for one thread to pass along a dense row. */
static Device *quicker_worker(Device *device, const Schedule *s, const Laid *laid, Pattern columns,
                              Updates updates) {
    if (!device->gpu) return device;
    const Matrix *a = &laid->matrix;
    const double values = (double)matrix_values(a),
                 a_value = updates == UPDATE_ALL ? values / a->pattern.rows / a->block / 4 : 0;
    const double terms = serial_terms(device, s, laid, columns, updates);
    const double on_gpu = (updates == UPDATE_NONE ? 0 : GPU_LEVEL * s->levels) + GPU_TERM * terms;
    return on_gpu < HOST_START + values * (HOST_VALUE + HOST_UPDATE * a_value) ? device : device->host;
}

/* A team takes a long row in pieces, one after another, so it suits a matrix that has few such rows. */
static int piece_for(const Laid *laid) {
    const Pattern p = laid->matrix.pattern;
    const Offset usual = divide_up(p.entries, p.rows),
                 most = laid->matrix.block == 1 ? MOST_HELD * SLOTS : SLOTS;
    if (usual > most || laid->longest_row > LONGEST_SEARCHED_ROW) return 0;
    return (int)(usual > SLOTS ? most : MAX(MIN(MIN(laid->longest_row, 2 * usual), SLOTS), 4));
}

Plan elimination_plan(Arena *arena, const Schedule *schedule, const Laid *laid, Pattern columns,
                      Elimination how) {
    Plan plan = {quicker_worker(arena->device, schedule, laid, columns, how.updates), *schedule,
                 .piece = piece_for(laid)};
    if (plan.worker != arena->device)
        plan.schedule = (Schedule){.levels = schedule->levels}; /* rows in turn */
    if (how.updates == UPDATE_ALL && !plan.piece && works_like_gpu(plan.worker))
        plan.entries = order_entries(arena, schedule, laid->matrix.pattern, columns, how.symmetric);
    return plan;
}

static size_t result_bytes(const Matrix *a, Elimination how) {
    const Offset blocks = how.updates == UPDATE_ALL ? a->pattern.entries : a->pattern.rows;
    return blocks * a->block * a->block * sizeof(double);
}

/* `a` and `f` are the worker's. */
static Outcome eliminate_once(Device *device, const Plan *plan, const Matrix *a, Elimination how, double *f) {
    Device *worker = plan->worker;
    Holding *mark = scratch_mark(device);
    const bool all = how.updates == UPDATE_ALL, by_entries = plan->entries.queue.start;
    if (worker->gpu || by_entries || !all) device_fill(worker, f, PENDING_BYTE, result_bytes(a, how));
    Outcome outcome = {0}, *running = worker->gpu ? DEVICE_ZEROS(&device->scratch, Outcome, 1) : &outcome;
    if (!all)
        eliminate_diagonal(plan, a, how, f, running);
    else if (by_entries)
        eliminate_entries(plan, a, how, f, running);
    else if (!RAN_ON_GPU(worker, eliminate_rows_on_gpu(plan, a, how, f, running)))
        eliminate_rows_on_cpu(&device->scratch, plan, a, how, f, running);
    if (worker->gpu) device_fetch(device, &outcome, running, sizeof outcome);
    scratch_release(device, mark);
    return outcome;
}

/* Manteuffel (1980): a large enough shift of the diagonal makes any definite matrix dominant. */
Outcome eliminate(Device *device, const Plan *plan, const Matrix *given, Elimination how, double *result,
                  double *shift) {
    const double first_shift = 1e-3, last_shift = 1e3, scale = how.diagonal_scale;
    Device *worker = plan->worker;
    Holding *mark = scratch_mark(device);
    const Matrix a = {pattern_view(worker, given->pattern), given->block,
                      WORKER_VIEW(worker, double, given->value, matrix_values(given))};
    double *f = worker_space(worker, result, result_bytes(&a, how));
    Outcome outcome;
    for (int attempt = 0;; attempt++) {
        *shift = attempt ? first_shift * pow(3, attempt - 1) : 0;
        how.diagonal_scale = scale * (1 + *shift);
        outcome = eliminate_once(device, plan, &a, how, f);
        if (!outcome.repaired || !how.definite || *shift > last_shift) break;
    }
    worker_return(worker, result, f, result_bytes(&a, how));
    scratch_release(device, mark);
    return outcome;
}

#endif
