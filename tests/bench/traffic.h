/* The byte model behind the share of memory bandwidth. */
#pragma once
#include "measure.h"

extern const char traffic_model[];

/* The bytes that the model moves in the whole solve; NaN if it does not know the method or preconditioner. */
double traffic_bytes(const System *system, const Timing *timing);
