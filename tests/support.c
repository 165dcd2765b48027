#include "krysp.h"
#include <stdbool.h>
bool test_has_gpu(void) { return krysp_gpu_count() > 0; }
