/* Convergence as a CSV table or an SVG plot. */
#include "cli/cli.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 720, HEIGHT = 440, LEFT = 76, RIGHT = WIDTH - 32, TOP = 80, BOTTOM = HEIGHT - 56 };

static void print_table(FILE *to, const History *history) {
    fputs("iteration,residual\n", to);
    for (int k = 0; k < history->count; k++) fprintf(to, "%d,%.17g\n", k, history->residual[k]);
}

typedef struct {
    int last;      /* iteration */
    int low, high; /* powers of ten */
} Axes;

/* The least of 1, 2, 5, 10, 20, ... that cuts the span into at most `most` parts. */
static int64_t tick_step(int64_t span, int most) {
    int64_t step = 1;
    for (int k = 0; step * most < span; k++) step = k % 3 == 1 ? step * 5 / 2 : step * 2;
    return step;
}

static Axes fit_axes(const History *history) {
    double low = 0, high = 0;
    for (int k = 0; k < history->count; k++) {
        const double power = log10(history->residual[k]);
        if (isfinite(power)) low = fmin(low, power), high = fmax(high, power);
        if (history->residual[k] == 0) low = fmin(low, -16);
    }
    return (Axes){history->count > 1 ? history->count - 1 : 1, (int)fmin(floor(low), -1),
                  (int)ceil(high - 1e-9)};
}

static double x_of(Axes axes, int64_t iteration) {
    return LEFT + (RIGHT - LEFT) * (double)iteration / axes.last;
}

/* Zero lands on the bottom edge, and an overflow on the top. */
static double y_of(Axes axes, double power) {
    return TOP +
           (BOTTOM - TOP) * (axes.high - fmax(fmin(power, axes.high), axes.low)) / (axes.high - axes.low);
}

static void print_axes(FILE *to, Axes axes, int columns) {
    const int64_t decades = tick_step(axes.high - axes.low, 12), iterations = tick_step(axes.last, 8);
    for (int power = axes.low; power <= axes.high; power++) {
        if (power % decades) continue;
        const double y = y_of(axes, power);
        fprintf(to, "<path d='M%d %.1fH%d' stroke='#e2e2e2'/><text x='%d' y='%.1f' text-anchor='end'>", LEFT,
                y, RIGHT, LEFT - 8, y + 4);
        fprintf(to, power ? "1e%d</text>\n" : "1</text>\n", power);
    }
    for (int64_t k = 0; k <= axes.last; k += iterations)
        fprintf(to,
                "<path d='M%.1f %dv5' stroke='#777'/><text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
                x_of(axes, k), BOTTOM, x_of(axes, k), BOTTOM + 20, count_words(k).text);
    fprintf(to, "<path d='M%d %dV%dH%d' fill='none' stroke='#777'/>\n", LEFT, TOP, BOTTOM, RIGHT);
    fprintf(to, "<text x='%d' y='%d' text-anchor='middle'>iteration%s</text>\n", (LEFT + RIGHT) / 2,
            HEIGHT - 14, columns > 1 ? ", for the last column of b" : "");
    fprintf(to,
            "<text transform='translate(20 %d) rotate(-90)' text-anchor='middle'>"
            "estimate of |b - Ax| / |b|</text>\n",
            (TOP + BOTTOM) / 2);
}

/* A long history is thinned to the highest and the lowest point of each pixel. */
static void print_curve(FILE *to, const History *history, Axes axes) {
    const double *residual = history->residual;
    const int group = 1 + history->count / (RIGHT - LEFT), last = history->count - 1;
    fputs("<polyline fill='none' stroke='#1764ab' stroke-width='2' stroke-linejoin='round' points='", to);
    for (int first = 0; first <= last; first += group) {
        int lowest = first, highest = first, end = last - first < group ? last + 1 : first + group;
        for (int k = first; k < end; k++) {
            if (residual[k] < residual[lowest]) lowest = k;
            if (residual[k] > residual[highest]) highest = k;
        }
        for (int k = first; k < end; k++)
            if (k == lowest || k == highest || k == 0 || k == last)
                fprintf(to, "%.1f,%.1f ", x_of(axes, k), y_of(axes, log10(residual[k])));
    }
    fputs("'/>\n", to);
    if (last >= 0)
        fprintf(to, "<circle cx='%.1f' cy='%.1f' r='4' fill='%s'/>\n", x_of(axes, last),
                y_of(axes, log10(residual[last])),
                history->report->reason == KRYSP_CONVERGED ? "#1764ab" : "#c22");
}

static void print_plot(FILE *to, const History *history) {
    const krysp_report *report = history->report;
    fprintf(to,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13' fill='#333'>\n<rect width='100%%' height='100%%' "
            "fill='white'/>\n"
            "<text x='%d' y='28' font-size='17' font-weight='bold'>",
            WIDTH, HEIGHT, WIDTH, HEIGHT, LEFT);
    print_text(to, basename(history->matrix), IN_XML);
    fprintf(to, "</text>\n<text x='%d' y='50'>%s + %s on %s: %s at iteration %s, residual %.1e</text>\n",
            LEFT, report->ksp, report->pc, report->device, krysp_reason_name(report->reason),
            count_words(report->iterations).text, report->residual);
    if (*report->tried)
        fprintf(to, "<text x='%d' y='67' font-size='11' fill='#666'>after %.96s%s</text>\n", LEFT,
                report->tried, strlen(report->tried) > 96 ? "..." : "");
    const Axes axes = fit_axes(history);
    print_axes(to, axes, history->columns);
    print_curve(to, history, axes);
    fputs("</svg>\n", to);
}

static bool write_printed(const char *path, void (*print)(FILE *, const History *), const History *history,
                          IoError *error) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) return io_fail(error, "out of memory");
    print(stream, history);
    const bool whole = !ferror(stream),
               printed = (fclose(stream) == 0 && whole) || io_fail(error, "out of memory");
    Output *output = printed ? output_open(path, error) : NULL;
    if (output) output_write(output, text, length);
    free(text);
    return output != NULL;
}

bool write_history(const char *path, const History *history, IoError *error) {
    return write_printed(path, print_table, history, error);
}

bool write_plot(const char *path, const History *history, IoError *error) {
    return write_printed(path, print_plot, history, error);
}
