/* Numbers in words, safe printing of text, and JSON. */
#include "cli/cli.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

Words count_words(int64_t count) {
    char digits[24];
    Words words = {{0}};
    const int length = snprintf(digits, sizeof digits, "%lld", (long long)count);
    for (int k = 0, at = 0; k < length; k++) {
        if (k > 0 && (length - k) % 3 == 0) words.text[at++] = ',';
        words.text[at++] = digits[k];
    }
    return words;
}

static Words measure(double amount, const char *unit) {
    Words words;
    snprintf(words.text, sizeof words.text, "%.*f %s", amount < 10 ? 2 : amount < 100, amount, unit);
    return words;
}

Words duration_words(double seconds) {
    return seconds < 1 ? measure(1e3 * seconds, "ms") : measure(seconds, "s");
}

Words byte_words(double bytes) {
    return bytes < 1e6   ? measure(bytes / 1e3, "kB")
           : bytes < 1e9 ? measure(bytes / 1e6, "MB")
                         : measure(bytes / 1e9, "GB");
}

void print_text(FILE *to, const char *text, Setting setting) {
    for (const char *end = text + strlen(text); text < end;) {
        wchar_t c = 0;
        const size_t length = mbrtowc(&c, text, end - text, &(mbstate_t){0});
        const bool valid = length <= 4 && c <= 0x10FFFF && c != 0xFFFE && c != 0xFFFF;
        const bool control = c < ' ' || (c >= 0x7F && c < 0xA0);
        if (valid && setting == IN_JSON && (control || c == '"' || c == '\\'))
            fprintf(to, "\\u%04x", (unsigned)c);
        else if (!valid || control)
            fputs("\xEF\xBF\xBD", to);
        else if (setting == IN_XML && (c == '<' || c == '>' || c == '&' || c == '"'))
            fprintf(to, "&#%d;", (int)c);
        else
            fwrite(text, 1, length, to);
        text += valid ? length : 1;
    }
}

void json_key(Json *object, const char *key) { printf("%s\"%s\": ", object->members++ ? ", " : "{", key); }

void json_text(Json *object, const char *key, const char *text) {
    json_key(object, key);
    putchar('"');
    print_text(stdout, text ? text : "", IN_JSON);
    putchar('"');
}

void json_number(Json *object, const char *key, double number) {
    json_key(object, key);
    if (isfinite(number))
        printf("%.17g", number);
    else
        fputs("null", stdout);
}

void json_bool(Json *object, const char *key, bool value) {
    json_key(object, key);
    fputs(value ? "true" : "false", stdout);
}

void json_report(Json *object, const krysp_report *report, bool converged) {
    json_bool(object, "converged", converged);
    json_text(object, "reason", krysp_reason_name(report->reason));
    json_number(object, "iterations", report->iterations);
    json_number(object, "residual", report->residual);
    json_number(object, "setup_seconds", report->setup_seconds);
    json_number(object, "solve_seconds", report->solve_seconds);
    json_text(object, "ksp", report->ksp);
    json_text(object, "pc", report->pc);
    json_text(object, "ordering", report->ordering);
    json_text(object, "device", report->device);

    json_text(object, "hardware", report->hardware);
    json_number(object, "levels", report->levels);
    json_number(object, "shift", report->shift);
    json_number(object, "repaired_pivots", (double)report->repaired_pivots);
    json_number(object, "peak_bytes", (double)report->peak_bytes);
}
