/* What every unit test includes: cmocka, and the assertions that it lacks. */
#ifndef LATHE_TESTS_CHECK_H
#define LATHE_TESTS_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(got, want, tolerance) check_near(got, want, tolerance, #got, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
/* Shows the error's message when `succeeded` is false or NULL. */
#define assert_ok(succeeded, error)                                                                \
    ((succeeded) ? (void)0 : check_failed((error)->message, __FILE__, __LINE__))

void check_near(double got, double want, double tolerance, const char *what, const char *file,
                int line);
void check_contains(const char *text, const char *part, const char *file, int line);
_Noreturn void check_failed(const char *message, const char *file, int line);

/* Writes a file into the test's scratch folder, which is the working directory. */
void write_text(const char *path, const char *text);

#endif
