#include "support/check.h"

#include "base/files.h"

void check_near(double got, double want, double tolerance, const char *what, const char *file,
                int line) {
    if (got == want || fabs(got - want) <= tolerance)
        return;
    print_error("%s is %.12g, expected %.12g within %g\n", what, got, want, tolerance);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (text && strstr(text, part))
        return;
    print_error("no \"%s\" in \"%s\"\n", part, text ? text : "(null)");
    _fail(file, line);
}

void check_failed(const char *message, const char *file, int line) {
    print_error("failed: %s\n", message);
    _fail(file, line);
    abort(); /* cmocka has jumped out by now */
}

void write_text(const char *path, const char *text) {
    lathe_error error = {0};
    assert_ok(lathe_file_write(path, text, strlen(text), LATHE_WRITE_QUICK, &error), &error);
}
