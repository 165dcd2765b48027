// krysp from C++, with 64-bit indices in vectors. The answer is 1 2 3.
#include <iostream>
#include <krysp.h>
#include <memory>
#include <vector>

int main() {
    const std::vector<int64_t> row_start = {0, 2, 5, 7}, columns = {0, 1, 0, 1, 2, 1, 2};
    const std::vector<double> values = {2, -1, -1, 2, -1, -1, 2}, b = {0, 0, 4};
    std::vector<double> x(b.size());

    krysp_matrix a = {};
    a.rows = 3, a.row_start = row_start.data(), a.columns = columns.data(), a.values = values.data();
    a.row_start_bytes = a.column_bytes = sizeof(int64_t);

    krysp_solver *solver = nullptr;
    if (krysp_create(&solver)) return 1;
    const std::unique_ptr<krysp_solver, decltype(&krysp_destroy)> owner(solver, krysp_destroy);
    if (krysp_set_matrix(solver, &a) || krysp_solve(solver, b.data(), x.data())) {
        std::cerr << krysp_message(solver) << '\n';
        return 1;
    }
    std::cout << "x = " << x[0] << ' ' << x[1] << ' ' << x[2] << '\n';
}
