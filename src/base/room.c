#include "base/room.h"

#include "base/number.h"
#include "base/text.h"

#include <ctype.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

/* What is taken is looked up once for each CLAIMED_UNSEEN bytes, and never held against a limit
 * below LEAST_TOTAL, which the program alone comes near. */
enum { CLAIMED_UNSEEN = 4 << 20, LEAST_TOTAL = 32 << 20 };
enum { PROGRAM_BYTES = 12000000 }; /* its code, stacks and OpenBLAS's buffers */
static const char LACKING[] = " of memory, and the limit is ";

static void lower(lathe_room *room, double bytes, const char *source) {
    if (bytes >= 1 && bytes < (double)room->bytes)
        *room = (lathe_room){(size_t)bytes, source};
}

/* The number at `index` in a file's first line, or 0, as for the word "max". */
static double number_in(const char *path, int index) {
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char line[160], *at = fgets(line, sizeof line, file);
    fclose(file);
    double number = 0;
    for (int i = 0; at && i <= index; i++)
        number = (double)strtoull(at, &at, 10);
    return number;
}

/* A container may see its own group at the top of the tree, under another path: so all are tried.
 */
static void lower_to_group(lathe_room *room, const char *root, bool version_1, char *group) {
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = 0;
        char *path =
            version_1 ? lathe_format("%s/sys/fs/cgroup/memory%s/memory.limit_in_bytes", root, group)
                      : lathe_format("%s/sys/fs/cgroup%s/memory.max", root, group);
        lower(room, number_in(path, 0), "the control group's");
        free(path);
    }
}

/* Lines are ID:CONTROLLERS:PATH, with no controllers in version 2. */
static void lower_to_groups(lathe_room *room, const char *root) {
    char *path = lathe_format("%s/proc/self/cgroup", root), line[4096];
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return;
    while (fgets(line, sizeof line, file)) {
        char *controllers = strchr(line, ':'),
             *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = 0;
        if (!*controllers || lathe_listed(controllers, "memory"))
            lower_to_group(room, root, *controllers, lathe_trim(group));
    }
    fclose(file);
}

static double variable(const char *name) {
    const char *text = getenv(name);
    double number;
    return text && lathe_number_parse(text, &number) ? number : 0;
}

lathe_room lathe_room_of_system(const char *root) {
    lathe_room room = {(size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
                       "the machine's"};
    double mebibytes = variable("SLURM_MEM_PER_NODE");
    if (mebibytes <= 0)
        mebibytes = variable("SLURM_MEM_PER_CPU") * variable("SLURM_CPUS_ON_NODE");
    lower(&room, mebibytes * 0x1p20, "the Slurm job's");
    lower_to_groups(&room, root);
    return room;
}

static lathe_room system_room;

static void find_system_room(void) {
    system_room = lathe_room_of_system("");
}

double lathe_room_parse(const char *text) {
    static const char UNITS[] = "KMGT";
    size_t digits = strcspn(text, "kKmMgGtTbB");
    const char *rest = text + digits, *unit = *rest ? strchr(UNITS, toupper(*rest)) : NULL;
    bool binary = unit && tolower((unsigned char)rest[1]) == 'i';
    rest += (unit != NULL) + binary;
    char number[32];
    double bytes;
    snprintf(number, sizeof number, "%.*s", (int)digits, text);
    if (digits >= sizeof number || !lathe_number_parse(number, &bytes) ||
        (*rest && strcasecmp(rest, "B") != 0))
        return 0;
    bytes *= unit ? pow(binary ? 1024 : 1000, (double)(unit - UNITS + 1)) : 1;
    return bytes >= 1 && bytes < 1e18 ? round(bytes) : 0;
}

lathe_room lathe_room_allowed(void) {
    const char *text = getenv("LATHE_MEMORY");
    double chosen = text ? lathe_room_parse(text) : 0;
    if (chosen > 0)
        return (lathe_room){(size_t)chosen, "set by LATHE_MEMORY"};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_system_room);
    return system_room;
}

size_t lathe_memory_limit(void) {
    return lathe_room_allowed().bytes;
}

size_t lathe_memory_resident(void) {
    return (size_t)number_in("/proc/self/statm", 1) * (size_t)sysconf(_SC_PAGESIZE);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
size_t __sanitizer_get_current_allocated_bytes(void);

size_t lathe_room_taken(void) {
    return PROGRAM_BYTES + __sanitizer_get_current_allocated_bytes();
}
#else
size_t lathe_room_taken(void) {
    struct mallinfo2 heap = mallinfo2();
    return PROGRAM_BYTES + heap.uordblks + heap.hblkhd;
}
#endif

static bool refuse(const char *degree, double bytes, size_t limit, lathe_error *error) {
    lathe_room room = lathe_room_allowed();
    return lathe_fail(error, LATHE_FAILED, "this needs %s %s%s%s (%s)", degree,
                      lathe_format_bytes(bytes).text, LACKING,
                      lathe_format_bytes((double)limit).text,
                      limit == room.bytes ? room.source : "this part's share");
}

bool lathe_memory_fits(double bytes, size_t limit, lathe_error *error) {
    return bytes <= (double)limit || refuse("at least", bytes, limit, error);
}

bool lathe_room_claim(double bytes, lathe_error *error) {
    static atomic_size_t unseen;
    bool look = bytes >= CLAIMED_UNSEEN ||
                atomic_fetch_add(&unseen, (size_t)bytes) + (size_t)bytes >= CLAIMED_UNSEEN;
    if (!look)
        return bytes < 1e5 || lathe_memory_fits(bytes, lathe_memory_limit(), error);
    atomic_store(&unseen, 0);
    size_t limit = lathe_memory_limit();
    /* Counting the heap walks its free lists. All writable mappings bound it, and cost less. */
    double mapped = number_in("/proc/self/statm", 5) * (double)sysconf(_SC_PAGESIZE);
    if (limit >= LEAST_TOTAL && (mapped == 0 || mapped + bytes > (double)limit))
        bytes += (double)lathe_room_taken();
    return lathe_memory_fits(bytes, limit, error);
}

bool lathe_room_was_lacking(const lathe_error *error) {
    return error->code == LATHE_FAILED && strstr(error->message, LACKING);
}
