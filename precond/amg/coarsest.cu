#include "coarsest.h"

enum { THREADS = 1024 };

static __global__ void __launch_bounds__(THREADS)
    eliminate_all(int n, bool positive, double *even, double *odd) {
    await_earlier_kernels();
    for (int k = 0; k < n; k++) {
        const double *from = k % 2 ? odd : even;
        double *to = k % 2 ? even : odd;
        for (int at = threadIdx.x; at < n * n; at += THREADS) to[at] = eliminated(from, n, k, positive, at);
        __syncthreads();
    }
}

void eliminate_on_gpu(Device *device, int n, bool positive, double *even, double *odd) {
    launch(device, eliminate_all, {1, THREADS}, n, positive, even, odd);
}
