#include "vendor.cuh"
#include <cmath>

// Once `done` is set the step lengths are 0, so the iterations already queued change nothing.
struct Scalars {
    double one = 1, goal = 0, rr = 0, rho = 0, previous_rho = 1, numerator = 0, denominator = 0;
    double alpha = 1, minus_alpha = -1, beta = 0, omega = 1, minus_omega = -1;
    int iterations = 0, max_iterations = 0, done = 0;
};

static __global__ void set_goal(Scalars *s) { s->goal *= BASELINE_RTOL * BASELINE_RTOL; }

static __global__ void set_beta(Scalars *s, bool stabilised) {
    s->beta = s->done ? 0 : s->rho / s->previous_rho * (stabilised ? s->alpha / s->omega : 1);
    s->previous_rho = s->rho;
}

static __global__ void set_alpha(Scalars *s) {
    s->alpha = s->done ? 0 : s->rho / s->denominator;
    s->minus_alpha = -s->alpha;
}

static __global__ void set_omega(Scalars *s) {
    s->omega = s->done ? 0 : s->numerator / s->denominator;
    s->minus_omega = -s->omega;
}

static __global__ void test_residual(Scalars *s) {
    if (!s->done) s->done = ++s->iterations == s->max_iterations || !(s->rr > s->goal);
}

static __global__ void invert_diagonal(GpuMatrix a, double *inverse) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= a.rows) return;
    inverse[i] = 1;
    for (int k = a.row_start[i]; k < a.row_start[i + 1]; k++)
        if (a.column[k] == i) inverse[i] = 1 / a.value[k];
}

struct Baseline {
    const cudaStream_t stream = libraries().stream;
    const cublasHandle_t blas = libraries().blas;
    const int n;
    const bool symmetric;
    Vector in, out; // for cuSPARSE's analyses, and for timing its kernels
    Product product;
    Array<Scalars> scalars{1};
    Scalars *const s = scalars;
    std::unique_ptr<Array<double>> inverse_diagonal;
    std::unique_ptr<Factors> factors;
    double setup_ms = 0, factor_ms = 0, lower_analysis_ms = 0;

    Baseline(const GpuMatrix &a, bool symmetric)
        : n(a.rows), symmetric(symmetric), in(n), out(n), product(a, in, out) {}

    void set_up_jacobi(const GpuMatrix &a) {
        inverse_diagonal = std::make_unique<Array<double>>(n);
        invert_diagonal<<<(n + 255) / 256, 256, 0, stream>>>(a, *inverse_diagonal);
    }

    void set_up_factors(const GpuMatrix &source, bool cholesky) {
        setup_ms = factor_ms = lower_analysis_ms = INFINITY;
        for (int run = 0; run < 4; run++) {
            const auto policy = run % 2 ? CUSPARSE_SOLVE_POLICY_USE_LEVEL : CUSPARSE_SOLVE_POLICY_NO_LEVEL;
            factors.reset();
            const double ms =
                mean_ms([&] { factors = std::make_unique<Factors>(source, cholesky, policy, in); });
            setup_ms = std::min(setup_ms, ms);
            factor_ms = std::min(factor_ms, factors->numeric_ms);
            lower_analysis_ms = std::min(lower_analysis_ms, factors->lower->analysis_ms);
        }
    }

    void precondition(Vector &r, Vector &z) {
        if (factors) return factors->apply(r, z);
        CHECK(cublasDdgmm(blas, CUBLAS_SIDE_LEFT, n, 1, r, n, *inverse_diagonal, 1, z, n));
    }

    void copy(const double *x, double *y) { CHECK(cublasDcopy(blas, n, x, 1, y, 1)); }
    void dot(const double *x, const double *y, double *sum) { CHECK(cublasDdot(blas, n, x, 1, y, 1, sum)); }
    void axpy(const double *a, const double *x, double *y) { CHECK(cublasDaxpy(blas, n, a, x, 1, y, 1)); }
    void xpby(const double *x, const double *b, double *y) {
        CHECK(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &s->one, x, n, b, y, n, y, n));
    }

    // Replays one iteration until r is small, looking at the flag after every four.
    template <class Iteration>
    int iterate(const double *b, Vector &r, int max_iterations, Iteration iteration) {
        Scalars host;
        host.max_iterations = max_iterations;
        CHECK(cudaMemcpyAsync(s, &host, sizeof host, cudaMemcpyDefault, stream));
        copy(b, r);
        dot(b, b, &s->goal);
        set_goal<<<1, 1, 0, stream>>>(s);

        cudaGraph_t graph;
        cudaGraphExec_t replay;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
        iteration();
        dot(r, r, &s->rr);
        test_residual<<<1, 1, 0, stream>>>(s);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&replay, graph));

        while (!host.done) {
            for (int k = 0; k < 4; k++) CHECK(cudaGraphLaunch(replay, stream));
            CHECK(cudaMemcpyAsync(&host, s, sizeof host, cudaMemcpyDefault, stream));
            CHECK(cudaStreamSynchronize(stream));
        }
        CHECK(cudaGraphExecDestroy(replay));
        CHECK(cudaGraphDestroy(graph));
        return host.iterations;
    }

    int cg(const double *b, double *x, int max_iterations) {
        Vector r(n), z(n), p(n), q(n);
        return iterate(b, r, max_iterations, [&] {
            precondition(r, z);
            dot(r, z, &s->rho);
            set_beta<<<1, 1, 0, stream>>>(s, false);
            xpby(z, &s->beta, p);
            product.apply(p, q);
            dot(p, q, &s->denominator);
            set_alpha<<<1, 1, 0, stream>>>(s);
            axpy(&s->alpha, p, x);
            axpy(&s->minus_alpha, q, r);
        });
    }

    // The shadow residual is b.
    int bicgstab(const double *b, double *x, int max_iterations) {
        Vector r(n), p(n), v(n), z(n), t(n);
        return iterate(b, r, max_iterations, [&] {
            dot(b, r, &s->rho);
            set_beta<<<1, 1, 0, stream>>>(s, true);
            axpy(&s->minus_omega, v, p);
            xpby(r, &s->beta, p);

            precondition(p, z);
            product.apply(z, v);
            dot(b, v, &s->denominator);
            set_alpha<<<1, 1, 0, stream>>>(s);
            axpy(&s->alpha, z, x);
            axpy(&s->minus_alpha, v, r);

            precondition(r, z);
            product.apply(z, t);
            dot(t, r, &s->numerator);
            dot(t, t, &s->denominator);
            set_omega<<<1, 1, 0, stream>>>(s);
            axpy(&s->omega, z, x);
            axpy(&s->minus_omega, t, r);
        });
    }
};

Baseline *baseline_create(const GpuMatrix *a, bool symmetric, BaselinePc pc, const GpuMatrix *source) {
    auto *baseline = new Baseline(*a, symmetric);
    if (pc == BASELINE_JACOBI)
        baseline->set_up_jacobi(*source);
    else
        baseline->set_up_factors(*source, pc == BASELINE_IC0);
    return baseline;
}

void baseline_destroy(Baseline *baseline) { delete baseline; }

double baseline_setup_ms(const Baseline *baseline) { return baseline->setup_ms; }

int baseline_solve(Baseline *baseline, const double *b, double *x, int max_iterations) {
    return baseline->symmetric ? baseline->cg(b, x, max_iterations)
                               : baseline->bicgstab(b, x, max_iterations);
}

BaselineKernels baseline_time_kernels(Baseline *baseline, const double *b) {
    Vector &in = baseline->in, &out = baseline->out;
    const auto warm_ms = [](auto kernel) {
        kernel();
        return mean_ms(kernel, 20);
    };
    baseline->copy(b, in);
    BaselineKernels times = {};
    times.spmv_ms = warm_ms([&] { baseline->product.apply(in, out); });
    if (!baseline->factors) return times;
    times.factor_ms = baseline->factor_ms;
    times.lower_analysis_ms = baseline->lower_analysis_ms;
    times.lower_solve_ms = warm_ms([&] { baseline->factors->lower->solve(in, out); });
    return times;
}
