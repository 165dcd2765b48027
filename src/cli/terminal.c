/* Messages, the status line and signals. */
#include "cli/cli.h"
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t status_is_shown;

void status_show(const char *format, ...) {
    struct winsize window = {0};
    const char *terminal = getenv("TERM");
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || (terminal && strcmp(terminal, "dumb") == 0)) return;
    char line[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    status_is_shown = true;
    fprintf(stderr, "\r%.*s\033[K", (window.ws_col ? window.ws_col : 80) - 1, line);
}

void status_clear(void) {
    if (status_is_shown) fputs("\r\033[K", stderr);
    status_is_shown = false;
}

bool complain(const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    status_clear();
    fputs("krysp: ", stderr);
    print_text(stderr, message, IN_TERMINAL);
    fputc('\n', stderr);
    return false;
}

/* Ends by the same signal, so that a shell's loop ends too. The last line of progress stays on the screen. */
static void end_by_signal(int number) {
    static const char message[] = "\nkrysp: interrupted\n";
    outputs_unlink();
    if (number == SIGINT)
        (void)!write(STDERR_FILENO, message + !status_is_shown, sizeof message - 1 - !status_is_shown);
    signal(number, SIG_DFL);
    raise(number);
}

void handle_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t k = 0; k < sizeof endings / sizeof *endings; k++) {
        struct sigaction old, action = {.sa_handler = end_by_signal};
        sigaction(endings[k], NULL, &old);
        if (old.sa_handler != SIG_IGN) sigaction(endings[k], &action, NULL); /* nohup stays in force */
    }
    signal(SIGXFSZ, SIG_IGN); /* a file past its limit is then an error like a full disk */
}

bool report_delivered(void) {
    signal(SIGPIPE, SIG_IGN);
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    return errno == EPIPE || complain("cannot write the report: %s", strerror(errno));
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
