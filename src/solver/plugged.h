/* A caller's operator or preconditioner as an Operator. It sees one column at a time, unscaled and in its own
 * numbering, with zeros in the Dirichlet rows. */
#pragma once
#include "dirichlet.h"
#include "matrix/layout.h"

C_BEGIN

/* `role` names it in messages. Fails if `given` is not fit for use. */
void callback_check(Device *device, const krysp_operator *given, const char *role);
Callback *callback_create(Arena *arena, const krysp_operator *given, const char *role, Index rows);

typedef struct {
    const Layout *layout;       /* of the vectors that it is applied to; or NULL for the caller's own */
    const Dirichlet *dirichlet; /* or NULL */
    bool inverse;               /* it stands for the matrix's inverse, and is scaled the other way */
    bool transposed;
    bool keeps_sign; /* the layout's sign is left out, so that a positive operator stays so */
} View;

typedef struct Plugged Plugged;
Plugged *plugged_create(Arena *arena, const Callback *callback);

/* With its transpose, which fails when it is applied if the caller gave none. */
const Operator *plugged_operator(Plugged *p, View view);

C_END
