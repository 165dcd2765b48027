/* The solver's own copy of a caller's matrix: checked, sorted, and with repeated entries summed. */
#pragma once
#include "balance.h"
#include "listing.h"
#include "matrix/operator.h"
#include "matrix/survey.h"

C_BEGIN

typedef struct Callback Callback;

typedef struct {
    Arena *arena;
    Matrix matrix; /* the one that is solved */
    Survey survey;
    Balance balance; /* all 0 until the automatic choice wants it; new values leave it as it is */
    int block;       /* from pattern_block */
    int base;        /* of the caller's indices */

    Matrix given; /* before the Dirichlet rows were eliminated; the same as `matrix` until there are some */
    Recipe recipe;
    bool awaits_values;
    bool settled;    /* `matrix` and the survey follow from `given` and the Dirichlet rows as they are now */
    bool superseded; /* it stays only for the preconditioner that was built from it */

    /* Matrix-free: A, and A with its Dirichlet rows. The matrices are then the identity. */
    const Operator *op, *given_op;
    const Callback *callback;
} Imported;

/* Only the pattern. The results live in `arena`. */
Imported *import_pattern(Arena *arena, const krysp_matrix *given);
Imported *import_elements(Arena *arena, const krysp_elements *given);

/* With values, and surveyed as a matrix of that kind. */
Imported *import_identity(Arena *arena, int64_t rows, krysp_kind kind);

/* Takes the values that `recipe` describes, and that recipe as its own. On bad input the old ones stay. */
void import_values(Imported *m, Recipe *recipe, const double *values);

bool same_pattern(Device *device, Pattern a, Pattern b);

/* Writes the sum of the element vectors. Both arrays are on the device. */
void import_element_vectors(const Imported *m, const double *given, double *b);

/* y = A x for the matrix as given. Both are on the device, and y is not x. */
void import_multiply(const Imported *m, const double *x, double *y);

C_END
