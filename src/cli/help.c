/* The help text, from the tables of commands, flags, library options and problems. */
#include "cli/cli.h"
#include <string.h>

enum { PAGE_WIDTH = 80, TERM_WIDTH = 26 };

typedef struct {
    FILE *to;
    int column, indent;
} Paragraph;

static void add_unbroken(Paragraph *paragraph, const char *text, int length) {
    if (paragraph->column + 1 + length > PAGE_WIDTH) {
        fprintf(paragraph->to, "\n%*s", paragraph->indent, "");
        paragraph->column = paragraph->indent;
    }
    paragraph->column +=
        fprintf(paragraph->to, "%s%.*s", paragraph->column > paragraph->indent ? " " : "", length, text);
}

static void add_words(Paragraph *paragraph, const char *text) {
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        const int length = (int)strcspn(text, " ");
        add_unbroken(paragraph, text, length);
        text += length;
    }
}

static void print_paragraph(FILE *to, const char *text) {
    add_words(&(Paragraph){to, 0, 0}, text);
    fputs("\n\n", to);
}

/* A term, with its meaning beside it. The caller ends the line. */
static Paragraph define(FILE *to, const char *prefix, const char *term, const char *suffix,
                        const char *meaning) {
    int width = fprintf(to, "  %s%s%s", prefix, term, suffix);
    if (width + 2 > TERM_WIDTH) fputc('\n', to), width = 0;
    fprintf(to, "%*s", TERM_WIDTH - width, "");
    Paragraph paragraph = {to, TERM_WIDTH, TERM_WIDTH};
    add_words(&paragraph, meaning);
    return paragraph;
}

static void print_problems(FILE *to) {
    for (int k = 0; problem_at(k); k++) {
        define(to, "", problem_at(k)->name, ":N", problem_at(k)->summary);
        fputc('\n', to);
    }
}

void print_overview(FILE *to) {
    fputs("krysp solves sparse linear systems, on an NVIDIA GPU or the CPU.\n\nusage:\n", to);
    for (int k = 0; command_at(k); k++) {
        const Command *command = command_at(k);
        fprintf(to, "  krysp %-8s %-24s %s\n", command->name, command->operands, command->summary);
    }
    fputs("  krysp COMMAND --help\n  krysp --version\n\n"
          "A is a Matrix Market or PETSc binary file, gzipped or not, or one of these:\n",
          to);
    print_problems(to);
    fputs("\nexamples:\n"
          "  krysp solve diffusion3d:50\n"
          "  krysp solve A.mtx b.mtx -o x.mtx --pc ic0 --rtol 1e-6\n\n"
          "Exit status: 0 done, 1 not converged, 2 bad input or usage.\n",
          to);
}

static void print_library_option(const krysp_option *option) {
    const bool named = krysp_option_choice(option->name, 0) != NULL;
    Paragraph paragraph = define(stdout, "--", option->name, named ? " NAME" : " NUMBER", option->help);
    char initial[64];
    add_unbroken(&paragraph, initial, snprintf(initial, sizeof initial, "(default %s)", option->initial));
    if (named) paragraph.column = PAGE_WIDTH;
    for (int k = 0; krysp_option_choice(option->name, k); k++) {
        char word[64];
        snprintf(word, sizeof word, "%s%s", krysp_option_choice(option->name, k),
                 krysp_option_choice(option->name, k + 1) ? "," : "");
        add_words(&paragraph, word);
    }
    putchar('\n');
}

static void print_other_names(const Command *command) {
    fputs("\nmore solver options, which 'krysp options' explains:\n  ", stdout);
    Paragraph paragraph = {stdout, 2, 2};
    for (int k = 0; krysp_option_at(k); k++) {
        char word[64];
        snprintf(word, sizeof word, "--%s", krysp_option_at(k)->name);
        if (!is_among(krysp_option_at(k)->name, command->options)) add_words(&paragraph, word);
    }
    putchar('\n');
}

void print_help(const Command *command) {
    printf("usage: krysp %s %s [options]\n\n", command->name, command->operands);
    print_paragraph(stdout, command->details);
    puts("options:");
    for (int id = 0; id < FLAG_COUNT; id++) {
        if (!command_has_flag(command, id)) continue;
        char prefix[8] = "--", value[32] = "";
        if (flags[id].letter) snprintf(prefix, sizeof prefix, "-%c, --", flags[id].letter);
        if (flags[id].value) snprintf(value, sizeof value, " %s", flags[id].value);
        define(stdout, prefix, flags[id].name, value, flags[id].help);
        putchar('\n');
    }
    if (*command->options) puts("\nsolver options:");
    for (int k = 0; krysp_option_at(k); k++)
        if (is_among(krysp_option_at(k)->name, command->options)) print_library_option(krysp_option_at(k));
    if (command->all_options) print_other_names(command);
    if (command->most_operands == 0) return;
    puts("\ngenerated problems:");
    print_problems(stdout);
}

ExitStatus run_options(const Request *request) {
    static const char *const headings[] = {[KRYSP_FOR_DEVICE] = "the device",
                                           [KRYSP_FOR_PRECONDITIONER] = "the preconditioner",
                                           [KRYSP_FOR_METHOD] = "the method",
                                           [KRYSP_FOR_SOLVE] = "each solve"};
    (void)request;
    for (krysp_scope scope = 0; scope < sizeof headings / sizeof *headings; scope++) {
        printf("%sfor %s:\n", scope ? "\n" : "", headings[scope]);
        for (int k = 0; krysp_option_at(k); k++)
            if (krysp_option_at(k)->scope == scope) print_library_option(krysp_option_at(k));
    }
    return DONE;
}
