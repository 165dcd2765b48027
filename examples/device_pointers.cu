// The system is made on the GPU and stays there, and all work is ordered on the program's own stream.
// -u'' = 1 with u(0) = u(1) = 0 on linear elements; u is 1/8 in the middle.
#include <cstdio>
#include <cstdlib>
#include <krysp.h>

constexpr int ELEMENTS = 1000, NODES = ELEMENTS + 1;

struct Mesh {
    int32_t connectivity[ELEMENTS][2];
    double matrices[ELEMENTS][4], loads[ELEMENTS][2], b[NODES], u[NODES];
};

static __global__ void make_elements(Mesh *mesh) {
    const int e = threadIdx.x;
    const double h = 1.0 / ELEMENTS;
    for (int k = 0; k < 2; k++) mesh->connectivity[e][k] = e + k, mesh->loads[e][k] = h / 2;
    for (int k = 0; k < 4; k++) mesh->matrices[e][k] = (k % 3 ? -1 : 1) / h;
}

static krysp_solver *solver;

static void check(krysp_status status) {
    if (status) std::fprintf(stderr, "%s\n", krysp_message(solver)), std::exit(1);
}

static void check(cudaError_t error) {
    if (error) std::fprintf(stderr, "%s\n", cudaGetErrorString(error)), std::exit(1);
}

int main() {
    cudaStream_t stream;
    Mesh *mesh;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&mesh, sizeof *mesh));
    make_elements<<<1, ELEMENTS, 0, stream>>>(mesh);

    krysp_elements elements = {};
    elements.nodes = NODES, elements.elements = ELEMENTS, elements.element_nodes = 2;
    elements.connectivity = mesh->connectivity, elements.matrices = mesh->matrices[0];
    const int32_t ends[] = {0, NODES - 1}; // host and device arrays may be mixed

    check(krysp_create(&solver));
    check(krysp_set_option(solver, "device", "cuda"));
    check(krysp_set_stream(solver, stream)); // so there is no need to wait for the kernel
    check(krysp_set_elements(solver, &elements));
    check(krysp_set_dirichlet(solver, 2, ends, nullptr));
    check(krysp_assemble_vector(solver, mesh->loads[0], mesh->b));
    check(krysp_solve(solver, mesh->b, mesh->u));
    krysp_destroy(solver);

    double middle;
    check(cudaMemcpy(&middle, mesh->u + NODES / 2, sizeof middle, cudaMemcpyDeviceToHost));
    std::printf("middle = %.6f\n", middle);
    check(cudaFree(mesh));
    check(cudaStreamDestroy(stream));
}
