#include "io/scan.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXACT_DIGITS = 19, EXACT_POWER = 27 }; /* 10^19 and 5^27 fit in 64 bits */

// clang-format off
static const uint64_t fives[EXACT_POWER + 1] = {
    1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125,
    6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625,
    476837158203125, 2384185791015625, 11920928955078125, 59604644775390625, 298023223876953125,
    1490116119384765625, 7450580596923828125};
// clang-format on

/* digits * 10^power for digits > 0. The product or quotient with 5^|power| is exact in 128 bits. Its leading
 * 62 or 63 bits, the last one set if anything was dropped, round to the same double as the whole. */
static double scale_exactly(uint64_t digits, int power) {
    const uint64_t five = fives[abs(power)];
    const int digit_bits = 64 - __builtin_clzll(digits), five_bits = 64 - __builtin_clzll(five);
    int shift = 0;
    uint64_t leading = 0;
    if (power < 0) {
        shift = digit_bits - five_bits - 62;
        const __uint128_t numerator = (__uint128_t)digits << -shift;
        leading = (uint64_t)(numerator / five);
        leading |= leading * five != (uint64_t)numerator;
    } else {
        shift = digit_bits + five_bits > 63 ? digit_bits + five_bits - 63 : 0;
        const __uint128_t product = (__uint128_t)digits * five;
        leading = (uint64_t)(product >> shift);
        leading |= (__uint128_t)leading << shift != product;
    }
    const union {
        uint64_t bits;
        double value;
    } power_of_two = {(uint64_t)(1023 + power + shift) << 52};
    return (double)(int64_t)leading * power_of_two.value;
}

/* Any other number goes to strtod, with its exponent spelled as C spells it. */
static double scale_with_strtod(const char *mantissa, size_t length, int64_t exponent) {
    char text[1200]; /* a double written out in full has at most 1,076 characters */
    if (length > sizeof text - 32) return NAN;
    memcpy(text, mantissa, length);
    snprintf(text + length, 32, "e%lld", (long long)exponent);
    return strtod(text, NULL);
}

/* e5, E+05, D-5; or -105, as Fortran prints an exponent of three digits. Returns p if there is none. */
static const char *scan_exponent(const char *p, bool after_point, int64_t *exponent) {
    const bool lettered = (*p | 32) == 'e' || (*p | 32) == 'd';
    const char *sign = p + lettered, *first = sign + (*sign == '+' || *sign == '-'), *end = first;
    int64_t size = 0;
    for (; is_digit(*end); end++)
        if (size < 100000) size = 10 * size + (*end - '0');
    if (lettered ? end == first : !after_point || end != first + 3 || size < 100) return p;
    *exponent = *sign == '-' ? -size : size;
    return end;
}

const char *scan_real(const char *p, double *value) {
    const bool negative = *p == '-';
    const char *mantissa = p + (negative || *p == '+');
    uint64_t digits = 0;
    const char *point = scan_digits(mantissa, &digits);
    const bool has_point = *point == '.';
    const char *mantissa_end = has_point ? scan_digits(point + 1, &digits) : point, *end = mantissa_end;
    int64_t count = mantissa_end - mantissa - has_point, exponent = 0;
    if (count == 0) return NULL;
    if (!ends_word(*end)) end = scan_exponent(end, has_point, &exponent);
    if (!ends_word(*end)) return NULL;

    if (count > EXACT_DIGITS)
        for (p = mantissa; *p == '0' || *p == '.'; p++) count -= *p == '0';
    const int64_t power = exponent - (mantissa_end - point - has_point);
    double size = 0;
    if (count > EXACT_DIGITS || llabs(power) > EXACT_POWER)
        size = scale_with_strtod(mantissa, mantissa_end - mantissa, exponent);
    else if (digits > 0)
        size = scale_exactly(digits, (int)power);
    *value = negative ? -size : size;
    return isfinite(size) ? end : NULL;
}

bool is_cell_error(const char *p) {
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
    for (size_t k = 0; k < sizeof errors / sizeof *errors; k++)
        if (strncmp(p, errors[k], strlen(errors[k])) == 0) return true;
    return false;
}

static const char *advice_on(const char *word) {
    char *end = NULL;
    const bool infinite = !isfinite(strtod(word, &end)) && !*end;
    if (infinite || strstr(word, "1.#")) return "; numbers must be finite in double precision";
    if (strpbrk(word, ",;")) return "; write decimals with a point, and separate numbers with spaces";
    if (word[0] == '"') return "; write numbers without quotes";
    if (word[0] == '*') return "; Fortran prints stars when a number does not fit its format";
    return "";
}

Cause explain_word(const char *p, const char *expected) {
    char word[41] = "";
    bool plain = true;
    for (size_t k = 0; k < sizeof word - 1 && !ends_word(p[k]); k++) {
        const bool printable = p[k] > ' ' && p[k] <= '~';
        word[k] = (char)(printable ? p[k] : '?');
        plain &= printable;
    }
    const char *hint = plain ? advice_on(word) : "; it holds a character that is not plain ASCII";
    Cause cause;
    if (*word)
        snprintf(cause.text, sizeof cause.text, "expected %s, found '%s'%s", expected, word, hint);
    else
        snprintf(cause.text, sizeof cause.text, "expected %s, but the line ends", expected);
    return cause;
}
