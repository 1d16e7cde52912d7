#include "methods/dp/ledger.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/random.h"
#include "methods/dp/solve.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 1 };

static double term(const lathe_dp_ledger *ledger, const char *name) {
    return lathe_json_get_number(ledger->terms, name, NAN);
}

lathe_json *lathe_dp_ledger_terms(double epsilon, double delta, lathe_dp_phase typical) {
    lathe_dp_meter meter = {.delta = delta, .renyi = true};
    typical.steps = LATHE_DP_MAX_STEPS;
    typical.steps = fmax(lathe_dp_affordable(&meter, &(lathe_dp_course){0}, typical, epsilon), 1);
    lathe_key random = lathe_key_from_system();
    lathe_digest id = lathe_hash(&random, sizeof random);
    id.hex[16] = '\0';
    lathe_json *terms = lathe_json_object();
    lathe_json_set_number(terms, "format", FORMAT);
    lathe_json_set_text(terms, "id", id.hex);
    lathe_json_set_number(terms, "epsilon", epsilon);
    lathe_json_set_number(terms, "delta", delta);
    lathe_json_set_number(terms, "order",
                          lathe_dp_rdp(&(lathe_dp_course){&typical, 1}, delta).order);
    return terms;
}

double lathe_dp_ledger_cost(const lathe_dp_ledger *ledger, lathe_dp_phase phase) {
    lathe_dp_phase one = {phase.sigma, phase.q, 1};
    return phase.steps * lathe_dp_divergence(&(lathe_dp_course){&one, 1}, term(ledger, "order"));
}

double lathe_dp_ledger_capacity(const lathe_dp_ledger *ledger) {
    return term(ledger, "epsilon") -
           lathe_dp_renyi_overhead(term(ledger, "order"), term(ledger, "delta"));
}

double lathe_dp_ledger_epsilon(const lathe_dp_ledger *ledger, double spent) {
    double overhead = lathe_dp_renyi_overhead(term(ledger, "order"), term(ledger, "delta"));
    return spent > 0 ? fmax(spent + overhead, 0) : 0;
}

/* Locks. They belong to the descriptor, so they also keep the threads of one process apart. Byte 0
 * stands for the whole file, and byte N for hold N. */

static bool lock_byte(const lathe_dp_ledger *ledger, int64_t byte, short type, lathe_error *error) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    while (fcntl(ledger->descriptor, F_OFD_SETLKW, &range) != 0)
        if (errno != EINTR)
            return lathe_fail_errno(error, LATHE_FAILED, "cannot lock %s", ledger->path);
    return true;
}

static double held_by_others(const lathe_dp_ledger *ledger) {
    double held = 0;
    LATHE_JSON_EACH (hold, ledger->holds) {
        struct flock range = {.l_type = F_RDLCK,
                              .l_whence = SEEK_SET,
                              .l_start = strtoll(hold->key, NULL, 10),
                              .l_len = 1};
        if (fcntl(ledger->descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK)
            held += hold->number;
    }
    return held;
}

/* Lines. */

static int64_t line_count(const lathe_dp_ledger *ledger) {
    return (ledger->terms != NULL) + (int64_t)ledger->charges->count;
}

static lathe_digest chained(const lathe_dp_ledger *ledger, const lathe_json *line) {
    char *json = lathe_json_text(line, false),
         *text = lathe_format("%s%s", ledger->check.hex, json);
    lathe_digest check = lathe_hash(text, strlen(text));
    check.hex[16] = '\0';
    free(text);
    free(json);
    return check;
}

static void accept_line(lathe_dp_ledger *ledger, lathe_json *line, size_t length) {
    ledger->check = chained(ledger, line);
    ledger->size += (int64_t)length;
    if (!ledger->terms) {
        ledger->terms = line;
        return;
    }
    lathe_json_push(ledger->charges, line);
    ledger->spent += lathe_json_get_number(line, "cost", INFINITY);
    double ahead = lathe_json_get_number(line, "ahead", 0);
    lathe_json_set(ledger->holds, lathe_format_exact(lathe_json_get_number(line, "hold", 0)).text,
                   ahead > 0 ? lathe_json_number(ahead) : NULL);
}

static bool refuse_damaged(const lathe_dp_ledger *ledger, lathe_error *error) {
    return lathe_refuse(error,
                        "%s, line %lld: this is no ledger, or a damaged one, so what was spent is "
                        "not known; put a good copy back",
                        ledger->path, (long long)line_count(ledger) + 1);
}

static bool read_line(lathe_dp_ledger *ledger, const char *text, size_t length,
                      lathe_error *error) {
    lathe_json *line = lathe_json_parse(text, length, NULL);
    lathe_json *check = line ? lathe_json_take(line, "check") : NULL;
    bool ok = false;
    if (!ledger->terms && lathe_json_get_number(line, "format", 0) > FORMAT)
        lathe_refuse(error, "%s is from a newer Lathe", ledger->path);
    else if (!check || !lathe_same(lathe_json_to_text(check, NULL), chained(ledger, line).hex))
        refuse_damaged(ledger, error);
    else
        ok = true;
    if (ok)
        accept_line(ledger, line, length);
    else
        lathe_json_free(line);
    lathe_json_free(check);
    return ok;
}

static char *head_path(const char *path) {
    char *real = realpath(path, NULL), *head = lathe_format("%s.head", real ? real : path);
    free(real);
    return head;
}

static bool check_head(const lathe_dp_ledger *ledger, bool torn, lathe_error *error) {
    char *path = head_path(ledger->path);
    lathe_json *head = lathe_json_load(path, NULL);
    int64_t lines = lathe_json_get_int(head, "lines", -1);
    bool ok = lines <= line_count(ledger);
    if (!ok)
        lathe_refuse(error,
                     "%s has %lld of the %lld lines that %s counts, so spending is missing from "
                     "it; put a good copy back",
                     ledger->path, (long long)line_count(ledger), (long long)lines, path);
    else if (torn && lines < 0)
        ok = refuse_damaged(ledger, error);
    lathe_json_free(head);
    free(path);
    return ok;
}

/* Reads what others have added. Call it with the file locked. */
static bool catch_up(lathe_dp_ledger *ledger, lathe_error *error) {
    struct stat opened, named;
    if (fstat(ledger->descriptor, &opened) != 0 || stat(ledger->path, &named) != 0 ||
        opened.st_ino != named.st_ino || opened.st_size < ledger->size)
        return lathe_refuse(error, "%s was removed, replaced or cut while in use", ledger->path);
    if (!S_ISREG(opened.st_mode))
        return refuse_damaged(ledger, error);
    size_t size = (size_t)(opened.st_size - ledger->size);
    char *text = lathe_alloc_data(size + 1, 1, error), *at = text;
    bool ok = text && (pread(ledger->descriptor, text, size, ledger->size) == (ssize_t)size ||
                       lathe_fail_errno(error, LATHE_FAILED, "cannot read %s", ledger->path));
    for (char *end; ok && (end = memchr(at, '\n', size - (size_t)(at - text))); at = end + 1)
        ok = read_line(ledger, at, (size_t)(end + 1 - at), error);
    free(text);
    return ok && check_head(ledger, ledger->size < opened.st_size, error);
}

/* Takes `line`. The head follows the line, so it never counts one that is not on disk. */
static bool append(lathe_dp_ledger *ledger, lathe_json *line, lathe_error *error) {
    lathe_json_set_text(line, "check", chained(ledger, line).hex);
    lathe_buffer text = {0};
    lathe_json_write(&text, line, false);
    lathe_buffer_char(&text, '\n');
    lathe_json_set(line, "check", NULL);
    bool ok = (ftruncate(ledger->descriptor, ledger->size) == 0 &&
               lathe_write_all(ledger->descriptor, text.data, text.length) &&
               fsync(ledger->descriptor) == 0) ||
              lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", ledger->path);
    if (ok)
        accept_line(ledger, line, text.length);
    else
        lathe_json_free(line);
    lathe_buffer_free(&text);
    char *path = head_path(ledger->path);
    char *head = lathe_format("{\"format\":1,\"lines\":%lld}\n", (long long)line_count(ledger));
    ok = ok &&
         lathe_file_write(path, head, strlen(head),
                          ledger->charges->count ? LATHE_WRITE_QUICK : LATHE_WRITE_DURABLE, error);
    free(head);
    free(path);
    return ok;
}

static bool refuse_absent(const char *path, lathe_error *error) {
    return lathe_refuse(
        error, "there is no ledger at %s; a fresh run with ledger_epsilon starts one", path);
}

static bool start(lathe_dp_ledger *ledger, const char *path, int flags, const lathe_json *terms,
                  lathe_error *error) {
    *ledger = (lathe_dp_ledger){.path = lathe_copy(path),
                                .descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666),
                                .charges = lathe_json_array(),
                                .holds = lathe_json_object()};
    if (ledger->descriptor < 0)
        return errno == ENOENT && !terms
                   ? refuse_absent(path, error)
                   : lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot open %s", path);
    bool ok = lock_byte(ledger, 0, flags == O_RDONLY ? F_RDLCK : F_WRLCK, error) &&
              catch_up(ledger, error);
    if (ok && !ledger->terms)
        ok = terms ? append(ledger, lathe_json_copy(terms), error) : refuse_absent(path, error);
    lock_byte(ledger, 0, F_UNLCK, NULL);
    return ok;
}

bool lathe_dp_ledger_read(lathe_dp_ledger *ledger, const char *path, lathe_error *error) {
    return start(ledger, path, O_RDONLY, NULL, error);
}

bool lathe_dp_ledger_open(lathe_dp_ledger *ledger, const char *path, const lathe_json *terms,
                          lathe_error *error) {
    return start(ledger, path, O_RDWR | O_APPEND | (terms ? O_CREAT : 0), terms, error);
}

void lathe_dp_ledger_close(lathe_dp_ledger *ledger) {
    if (ledger->path && ledger->descriptor >= 0)
        close(ledger->descriptor);
    free(ledger->path);
    lathe_json_free(ledger->terms);
    lathe_json_free(ledger->charges);
    lathe_json_free(ledger->holds);
    *ledger = (lathe_dp_ledger){0};
}

/* Charges. */

static lathe_json *charge_line(const lathe_dp_ledger *ledger, const lathe_dp_charge *charge,
                               double cost, double ahead) {
    lathe_json *line = lathe_json_object();
    lathe_json_set_text(line, "run", charge->run);
    lathe_json_set_text(line, "task", charge->task);
    lathe_json_set_bool(line, "secure", charge->secure);
    lathe_json_set_number(line, "time", floor(lathe_wall_time()));
    lathe_json_set_number(line, "sigma", charge->phase.sigma);
    lathe_json_set_number(line, "q", charge->phase.q);
    lathe_json_set_number(line, "steps", charge->phase.steps);
    lathe_json_set_number(line, "cost", cost);
    lathe_json_set_number(line, "hold", (double)ledger->hold);
    lathe_json_set_number(line, "ahead", ahead);
    return line;
}

static bool refuse_overspending(const lathe_dp_ledger *ledger, double wanted, double held,
                                lathe_error *error) {
    return lathe_refuse(
        error,
        "this run would overspend %s: it would come to epsilon %s, and its budget is %s (%s is "
        "spent%s); ask for a smaller epsilon or fewer trainings",
        ledger->path,
        lathe_format_up(lathe_dp_ledger_epsilon(ledger, ledger->spent + held + wanted), 4).text,
        lathe_format_short(term(ledger, "epsilon"), 6).text,
        lathe_format_up(lathe_dp_ledger_epsilon(ledger, ledger->spent), 4).text,
        held > 0 ? ", and runs under way hold more" : "");
}

static bool book(lathe_dp_ledger *ledger, const lathe_dp_charge *charge, lathe_error *error) {
    double cost = lathe_dp_ledger_cost(ledger, charge->phase), held = held_by_others(ledger);
    double left = lathe_dp_ledger_capacity(ledger) - ledger->spent - held - cost;
    if (!ledger->hold) {
        if (!(charge->ahead <= left))
            return refuse_overspending(ledger, cost + charge->ahead, held, error);
        ledger->hold = line_count(ledger);
        if (!lock_byte(ledger, ledger->hold, F_WRLCK, error))
            return false;
    }
    return (left >= 0 || cost < 0) &&
           append(ledger, charge_line(ledger, charge, cost, fmax(fmin(charge->ahead, left), 0)),
                  error);
}

bool lathe_dp_ledger_charge(lathe_dp_ledger *ledger, const lathe_dp_charge *charge,
                            lathe_error *error) {
    bool ok = lock_byte(ledger, 0, F_WRLCK, error) && catch_up(ledger, error) &&
              book(ledger, charge, error);
    lock_byte(ledger, 0, F_UNLCK, NULL);
    return ok;
}
