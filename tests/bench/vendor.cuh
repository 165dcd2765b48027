// cuSPARSE's product, incomplete factorisations and triangular solves, as objects that own their memory.
#pragma once
#define DISABLE_CUSPARSE_DEPRECATED
#include "baseline.h"
#include "check.cuh"
#include <algorithm>
#include <cublas_v2.h>
#include <cusparse.h>
#include <memory>

static const double one = 1, zero = 0;

// From the stream-ordered pool, so that allocation costs nothing.
template <class T> struct Array {
    T *data;
    explicit Array(size_t count) { CHECK(cudaMallocAsync(&data, std::max<size_t>(count, 1) * sizeof(T), 0)); }
    Array(const Array &) = delete;
    ~Array() { cudaFreeAsync(data, 0); }
    operator T *() const { return data; }
};

struct Vector : Array<double> {
    cusparseDnVecDescr_t descriptor;
    explicit Vector(int n) : Array(n) {
        gpu_zero(data, n * sizeof(double));
        CHECK(cusparseCreateDnVec(&descriptor, n, data, CUDA_R_64F));
    }
    ~Vector() { cusparseDestroyDnVec(descriptor); }
};

// The stream is a blocking one, so it is ordered with the allocations and copies on the default stream.
struct Libraries {
    cudaStream_t stream;
    cusparseHandle_t sparse;
    cublasHandle_t blas;

    Libraries() {
        const size_t workspace_bytes = 32 << 20;
        CHECK(cudaStreamCreate(&stream));
        CHECK(cusparseCreate(&sparse));
        CHECK(cusparseSetStream(sparse, stream));
        CHECK(cublasCreate(&blas));
        CHECK(cublasSetStream(blas, stream));
        CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
        CHECK(cublasSetWorkspace(blas, gpu_allocate(workspace_bytes), workspace_bytes));
        cudaMemPool_t pool;
        uint64_t keep_all = UINT64_MAX;
        CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
        CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    }
};

// Started on first use and kept to the end.
inline const Libraries &libraries() {
    static const Libraries started;
    return started;
}

inline cusparseSpMatDescr_t describe(const GpuMatrix &pattern, double *values) {
    cusparseSpMatDescr_t matrix;
    CHECK(cusparseCreateCsr(&matrix, pattern.rows, pattern.rows, pattern.nonzeros, pattern.row_start,
                            pattern.column, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    return matrix;
}

class Product {
    static constexpr auto op = CUSPARSE_OPERATION_NON_TRANSPOSE;
    static constexpr auto algorithm = CUSPARSE_SPMV_CSR_ALG1;
    cusparseHandle_t sparse = libraries().sparse;
    cusparseSpMatDescr_t matrix;
    std::unique_ptr<Array<char>> work;

  public:
    Product(const GpuMatrix &a, Vector &x, Vector &y) : matrix(describe(a, a.value)) {
        size_t bytes;
        CHECK(cusparseSpMV_bufferSize(sparse, op, &one, matrix, x.descriptor, &zero, y.descriptor, CUDA_R_64F,
                                      algorithm, &bytes));
        work = std::make_unique<Array<char>>(bytes);
        CHECK(cusparseSpMV_preprocess(sparse, op, &one, matrix, x.descriptor, &zero, y.descriptor, CUDA_R_64F,
                                      algorithm, *work));
        apply(x, y); // anything that the first call prepares stays out of the graphs
    }
    ~Product() { cusparseDestroySpMat(matrix); }

    void apply(Vector &x, Vector &y) {
        CHECK(cusparseSpMV(sparse, op, &one, matrix, x.descriptor, &zero, y.descriptor, CUDA_R_64F, algorithm,
                           *work));
    }
};

class Triangle {
    static constexpr auto algorithm = CUSPARSE_SPSV_ALG_DEFAULT;
    cusparseHandle_t sparse = libraries().sparse;
    cusparseSpMatDescr_t matrix;
    cusparseOperation_t op;
    cusparseSpSVDescr_t plan;
    std::unique_ptr<Array<char>> work;

  public:
    struct Form {
        cusparseFillMode_t fill;
        cusparseDiagType_t diagonal;
        cusparseOperation_t op;
    };
    double analysis_ms;

    Triangle(const GpuMatrix &pattern, double *values, Form form, Vector &x, Vector &y)
        : matrix(describe(pattern, values)), op(form.op) {
        CHECK(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_FILL_MODE, &form.fill, sizeof form.fill));
        CHECK(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_DIAG_TYPE, &form.diagonal,
                                        sizeof form.diagonal));
        CHECK(cusparseSpSV_createDescr(&plan));
        size_t bytes;
        CHECK(cusparseSpSV_bufferSize(sparse, op, &one, matrix, x.descriptor, y.descriptor, CUDA_R_64F,
                                      algorithm, plan, &bytes));
        work = std::make_unique<Array<char>>(bytes);
        analysis_ms = mean_ms([&] {
            CHECK(cusparseSpSV_analysis(sparse, op, &one, matrix, x.descriptor, y.descriptor, CUDA_R_64F,
                                        algorithm, plan, *work));
        });
    }
    ~Triangle() {
        cusparseSpSV_destroyDescr(plan);
        cusparseDestroySpMat(matrix);
    }

    void solve(Vector &x, Vector &y) {
        CHECK(cusparseSpSV_solve(sparse, op, &one, matrix, x.descriptor, y.descriptor, CUDA_R_64F, algorithm,
                                 plan));
    }
};

// ILU0 of a matrix, or IC0 of its lower triangle.
struct Factors {
    Array<double> values;
    Vector middle;
    std::unique_ptr<Triangle> lower, upper;
    double numeric_ms;

    Factors(const GpuMatrix &a, bool cholesky, cusparseSolvePolicy_t policy, Vector &x)
        : values(a.nonzeros), middle(a.rows) {
        CHECK(cudaMemcpyAsync(values, a.value, a.nonzeros * sizeof(double), cudaMemcpyDefault));
        const cusparseHandle_t sparse = libraries().sparse;
        const auto factor = [&](auto info, auto create, auto size, auto analyse, auto numeric, auto destroy) {
            cusparseMatDescr_t general;
            CHECK(cusparseCreateMatDescr(&general));
            CHECK(create(&info));
            const auto call = [&](auto step, auto... rest) {
                return step(sparse, a.rows, a.nonzeros, general, values.data, a.row_start, a.column, info,
                            rest...);
            };
            int bytes;
            CHECK(call(size, &bytes));
            Array<char> work(bytes);
            CHECK(call(analyse, policy, work.data));
            numeric_ms = mean_ms([&] { CHECK(call(numeric, policy, work.data)); });
            CHECK(destroy(info));
            CHECK(cusparseDestroyMatDescr(general));
        };
        Triangle::Form l = {CUSPARSE_FILL_MODE_LOWER, CUSPARSE_DIAG_TYPE_NON_UNIT,
                            CUSPARSE_OPERATION_NON_TRANSPOSE};
        Triangle::Form u = l;
        if (cholesky) {
            factor(csric02Info_t{}, cusparseCreateCsric02Info, cusparseDcsric02_bufferSize,
                   cusparseDcsric02_analysis, cusparseDcsric02, cusparseDestroyCsric02Info);
            u.op = CUSPARSE_OPERATION_TRANSPOSE;
        } else {
            factor(csrilu02Info_t{}, cusparseCreateCsrilu02Info, cusparseDcsrilu02_bufferSize,
                   cusparseDcsrilu02_analysis, cusparseDcsrilu02, cusparseDestroyCsrilu02Info);
            l.diagonal = CUSPARSE_DIAG_TYPE_UNIT;
            u.fill = CUSPARSE_FILL_MODE_UPPER;
        }
        lower = std::make_unique<Triangle>(a, values.data, l, x, middle);
        upper = std::make_unique<Triangle>(a, values.data, u, middle, x);
    }

    void apply(Vector &r, Vector &z) {
        lower->solve(r, middle);
        upper->solve(middle, z);
    }
};
