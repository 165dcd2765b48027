/* Prints the tables of docs/options.md. */
#include <krysp.h>
#include <stdio.h>
#include <string.h>

static void print_cell(const char *text) {
    for (; *text; text++) printf(*text == '|' ? "\\%c" : "%c", *text);
}

/* A number's range is in the message that refuses a word. */
static void print_values(krysp_solver *solver, const char *name) {
    for (int k = 0; krysp_option_choice(name, k); k++)
        printf(k ? " `%s`" : "`%s`", krysp_option_choice(name, k));
    if (krysp_option_choice(name, 0) || krysp_set_option(solver, name, "?") == KRYSP_OK) return;
    const char *range = strstr(krysp_message(solver), "from "), *unbounded = strstr(range, " to 1.79");
    printf(unbounded ? "%.*s up" : "%.*s", (int)(unbounded ? unbounded - range : (long)strlen(range)), range);
}

int main(void) {
    static const struct {
        krysp_scope scope;
        const char *title;
    } sections[] = {{KRYSP_FOR_DEVICE, "The device"},
                    {KRYSP_FOR_SOLVE, "The solve"},
                    {KRYSP_FOR_METHOD, "The method"},
                    {KRYSP_FOR_PRECONDITIONER, "The preconditioner"}};
    krysp_solver *solver;
    if (krysp_create(&solver)) return 1;
    for (size_t s = 0; s < sizeof sections / sizeof sections[0]; s++) {
        printf("\n## %s\n\n| Option | Default | Values | Meaning |\n|---|---|---|---|\n", sections[s].title);
        for (int k = 0; krysp_option_at(k); k++) {
            const krysp_option *option = krysp_option_at(k);
            if (option->scope != sections[s].scope) continue;
            printf("| `%s` | `%s` | ", option->name, option->initial);
            print_values(solver, option->name);
            printf(" | "), print_cell(option->help), printf(" |\n");
        }
    }
    krysp_destroy(solver);
    return 0;
}
