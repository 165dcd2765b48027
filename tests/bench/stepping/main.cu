// What a time step costs on the GPU: bench-stepping [PROBLEM ...], where a problem is generated or a file.
// Times are wall clock, the fastest of five. Columns:
//   values_ms        krysp_set_values from device memory: the checks, the copy, and the survey of the values
//   refactor_ms      the krysp_precondition after it: scaling, ilu0 in natural order, and the sweeps' storage
//   step_ms          krysp_set_values and krysp_setup, which also refills the product and updates the graph
//   upload_GB/s      the matrix's bytes, over how much longer krysp_set_csr takes from pageable arrays
//   pinned_GB/s      cudaMemcpy of as many bytes from pinned memory
//   second_solve     allocations of any kind, on host or device, in a second solve
//   step_growth_MB   GPU memory taken from the driver by five more steps and solves
#include "../check.cuh"
#include "solver/solver.h"
#include <algorithm>
#include <vector>
extern "C" {
#include "io/io.h"
}

static krysp_solver *solver;

static void check(krysp_status status) {
    if (status > KRYSP_NOT_CONVERGED) std::fprintf(stderr, "%s\n", krysp_message(solver)), std::exit(2);
}

template <class Work> static double fastest_ms(Work work) {
    double fastest = INFINITY;
    for (int run = 0; run < 5; run++) fastest = std::min(fastest, mean_ms(work));
    return fastest;
}

static double pinned_ms(size_t bytes) {
    void *pinned, *device = gpu_allocate(bytes);
    CHECK(cudaMallocHost(&pinned, bytes));
    memset(pinned, 0, bytes);
    const double ms = fastest_ms([&] { CHECK(cudaMemcpy(device, pinned, bytes, cudaMemcpyHostToDevice)); });
    CHECK(cudaFreeHost(pinned));
    gpu_free(device);
    return ms;
}

static double free_megabytes() {
    size_t free, total;
    CHECK(cudaMemGetInfo(&free, &total));
    return 1e-6 * free;
}

static void measure(const char *name, const HostMatrix &a) {
    const int32_t rows = (int32_t)a.rows;
    const std::vector<int32_t> starts(a.row_start, a.row_start + rows + 1);
    const size_t entries = starts[rows], bytes = 4 * starts.size() + 12 * entries;
    std::vector<double> load(rows);
    problem_load_vector(rows, load.data());
    auto *start = (int32_t *)gpu_upload(starts.data(), 4 * starts.size());
    auto *column = (int32_t *)gpu_upload(a.column, 4 * entries);
    auto *value = (double *)gpu_upload(a.value, 8 * entries);
    auto *b = (double *)gpu_upload(load.data(), 8 * load.size()),
         *x = (double *)gpu_allocate(8 * load.size());

    check(krysp_create(&solver));
    check(krysp_set_options(solver, "--device cuda --pc ilu0 --ordering natural --max-iterations 10"));
    const double from_host =
        fastest_ms([&] { check(krysp_set_csr(solver, rows, starts.data(), a.column, a.value)); });
    const double from_device = fastest_ms([&] { check(krysp_set_csr(solver, rows, start, column, value)); });

    const auto new_values = [&] { check(krysp_set_values(solver, value)); };
    const auto refactor = [&] { check(krysp_precondition(solver, KRYSP_INVERSE, 0, nullptr, nullptr)); };
    const auto step = [&] { new_values(), check(krysp_setup(solver)); };
    const auto solve = [&] { check(krysp_solve(solver, b, x)); };
    refactor();
    const double values_ms = fastest_ms(new_values), both_ms = fastest_ms([&] { new_values(), refactor(); });
    solve();
    const double step_ms = fastest_ms(step);

    solve();
    const int64_t before = solver->device.allocations;
    solve();
    const long long allocations = solver->device.allocations - before;
    const double free_before = free_megabytes();
    fastest_ms([&] { step(), solve(); });
    const double growth = free_before - free_megabytes();

    std::printf("%s\t%.3f\t%.3f\t%.3f\t%.1f\t%.1f\t%lld\t%.0f\n", name, values_ms, both_ms - values_ms,
                step_ms, 1e-6 * bytes / (from_host - from_device), 1e-6 * bytes / pinned_ms(bytes),
                allocations, growth);
    std::fflush(stdout);
    krysp_destroy(solver);
    gpu_free(start), gpu_free(column), gpu_free(value), gpu_free(b), gpu_free(x);
}

int main(int argc, char **argv) {
    std::vector<const char *> names(argv + 1, argv + argc);
    if (names.empty())
        names = {"diffusion3d:200",  "diffusion2d:2000", "elasticity3d:80",
                 "convection3d:160", "tetrahedra3d:128", "diffusion3d:50"};
    std::printf("%s\nproblem\tvalues_ms\trefactor_ms\tstep_ms\tupload_GB/s\tpinned_GB/"
                "s\tsecond_solve\tstep_growth_MB\n",
                gpu_name());
    for (const char *name : names) {
        HostMatrix a;
        IoError error;
        if (!matrix_load(name, &a, &error)) return std::fprintf(stderr, "%s\n", error.text), 2;
        measure(name, a);
        matrix_free(&a);
    }
}
