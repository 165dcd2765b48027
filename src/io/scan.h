/* Words and numbers in text whose lines all end in a line break, with eight more bytes readable past the
 * last. */
#pragma once
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_break(char c) { return c == '\n' || c == '\r'; }

/* A comment does not end a word: 1.#INF and 5% are not the numbers 1 and 5. */
static inline bool ends_word(char c) { return is_blank(c) || is_break(c); }

/* #N/A, #DIV/0! and the like, which a spreadsheet saves in place of a number. */
bool is_cell_error(const char *p);

/* Whether the line's data is over before the word at p: a comment may follow it. */
static inline bool ends_data(const char *p) {
    return is_break(*p) || *p == '%' || (*p == '#' && !is_cell_error(p));
}

static inline const char *skip_blanks(const char *p) {
    while (is_blank(*p)) p++;
    return p;
}

static inline const char *next_line(const char *p) {
    while (!is_break(*p)) p++;
    return p + 1 + (p[0] == '\r' && p[1] == '\n');
}

/* Appends the digits at p to `number`, eight at a time, modulo 2^64. Returns their end. */
static inline const char *scan_digits(const char *p, uint64_t *number) {
    static const uint32_t tens[9] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (;; p += 8) {
        uint64_t word;
        memcpy(&word, p, 8);
        word = le64toh(word) ^ 0x3030303030303030;
        const uint64_t others = (word | (word + 0x7676767676767676)) & 0x8080808080808080; /* bytes above 9 */
        const int count = others ? __builtin_ctzll(others) / 8 : 8;
        if (count == 0) return p;
        word <<= 64 - 8 * count;
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
        *number = *number * tens[count] + (uint32_t)(word * 10000 + (word >> 32));
        if (count < 8) return p + count;
    }
}

/* Reads a finite decimal number, correctly rounded, as C or Fortran prints it. Returns its end, or NULL if
 * the word at p is anything else. */
const char *scan_real(const char *p, double *value);

/* The same for a whole number up to 2^53 in size, however it is spelled: 12, +12, 1.2e1. */
static inline const char *scan_whole(const char *p, int64_t *value) {
    uint64_t digits = 0;
    const char *end = scan_digits(p, &digits);
    *value = (int64_t)digits;
    if (end > p && end - p < 16 && ends_word(*end)) return end;
    double real = 0;
    end = scan_real(p, &real);
    if (!end || real > 0x1p53 || real < -0x1p53) return NULL;
    *value = (int64_t)real;
    return (double)*value == real ? end : NULL;
}

typedef struct {
    char text[200];
} Cause;

/* Says why the word at p is not what was `expected`, such as "a number". */
Cause explain_word(const char *p, const char *expected);
