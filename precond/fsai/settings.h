/* From FSAI's options to a search. */
#pragma once
#include "fsai.h"
#include "precond/precond.h"

C_BEGIN

/* The user's options, with those left automatic chosen from the matrix. */
Search fsai_settings(const Subject *subject);

C_END
