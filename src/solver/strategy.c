#include "strategy.h"

bool strategy_choose(const krysp_solver *solver, int attempt, Choice *choice) {
    const Options *options = &solver->options;
    const Survey *survey = &solver->a->survey;
    const bool one_sign =
        MAX(survey->positive_diagonals, survey->negative_diagonals) == solver->a->matrix.pattern.rows;
    const char *method = !survey->symmetric ? "bicgstab" : one_sign ? "cg" : "minres";
    *choice = (Choice){.method = method_at(options->method),
                       .type = preconditioner_at(options->preconditioner),
                       .options = options->pc,
                       .restart = options->restart,
                       .iterations = options->max_iterations};
    if (!choice->type)
        choice->type =
            preconditioner_named(preconditioning_matrix(solver)->survey.symmetric ? "ic0" : "ilu0");
    if (!choice->method) choice->method = method_named(method);
    return attempt == 0;
}
