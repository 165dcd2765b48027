/* What every reader and generator promises of its matrix. */
#pragma once
#include "io/io.h"
#include <math.h>

static inline bool is_well_formed(const HostMatrix *a) {
    bool holds = a->rows == 0 || a->row_start[0] == 0;
    for (int64_t i = 0; holds && i < a->rows; i++) {
        holds = a->row_start[i] <= a->row_start[i + 1];
        for (int64_t k = a->row_start[i], least = 0; holds && k < a->row_start[i + 1]; k++) {
            holds = a->column[k] >= least && a->column[k] < a->columns && isfinite(a->value[k]);
            least = a->column[k] + 1LL;
        }
    }
    return holds;
}
