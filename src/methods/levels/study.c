#include "methods/levels/study.h"

#include "base/room.h"
#include "run/task.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

static const char built_in_path[] = "builtin:assets/data/levels-made-up.csv";

typedef struct {
    lathe_levels_benchmark *benchmark;
    lathe_levels_shares *_Atomic *resamples; /* by system; NULL until drawn */
} graded;

static void free_sheet(void *sheet) {
    lathe_levels_sheet_free(sheet);
}

static void free_people(void *people) {
    lathe_levels_people_free(people);
}

static void free_graded(void *thing) {
    graded *self = thing;
    for (size_t i = 0; i < self->benchmark->systems.words.count; i++)
        free(self->resamples[i]);
    free((void *)self->resamples);
    lathe_levels_benchmark_free(self->benchmark);
    free(self);
}

/* A sheet, or with `of_people` the people in it. */
static void *parse_file(lathe_contents *contents, const char *path, bool of_people,
                        lathe_error *error) {
    char *name = path == built_in_path ? lathe_copy(LATHE_LEVELS_BUILT_IN) : lathe_path_short(path);
    lathe_levels_field required = of_people ? LATHE_FIELD_SCORE : LATHE_FIELD_SYSTEM;
    lathe_levels_sheet *sheet = lathe_decode_text(contents, name, error)
                                    ? lathe_levels_sheet_parse(contents, name, required, error)
                                    : NULL;
    free(name);
    if (!sheet || !of_people)
        return sheet;
    lathe_levels_people *people = lathe_levels_people_of(sheet, error);
    lathe_levels_sheet_free(sheet);
    return people;
}

/* A file is known by its bytes, which are far quicker to compare than to parse; its date would miss
 * a script's quick rewrite. A pipe can be read only once, so it is known by its inode. */
static lathe_levels_item *read_file(const char *path, bool of_people, const atomic_bool *cancel,
                                    lathe_error *error) {
    struct stat info;
    bool piped = stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
    lathe_read_options options = {.cancel = cancel};
    lathe_contents contents = {0};
    lathe_buffer key = {0};
    lathe_buffer_format(&key, "file %d %ju %zu %s", of_people, piped ? (uintmax_t)info.st_ino : 0,
                        strlen(path), path);
    bool ok = piped || lathe_read_bytes(&contents, path, &options, error);
    if (ok && !piped)
        lathe_buffer_bytes(&key, contents.bytes, contents.size);
    lathe_levels_item *item = ok ? lathe_levels_shelf_find(&key) : NULL;
    if (ok && !item && (!piped || lathe_read_bytes(&contents, path, NULL, error)))
        item = lathe_levels_shelve(&key, parse_file(&contents, path, of_people, error),
                                   of_people ? free_people : free_sheet);
    lathe_contents_free(&contents);
    lathe_buffer_free(&key);
    return item;
}

typedef struct {
    const lathe_levels_item *sheet, *people; /* `people` may be NULL */
    const char *edits, *system;              /* "" for no what-if */
} recipe;

static graded *grade(const recipe *from, lathe_error *error) {
    lathe_levels_sheet *sheet = lathe_levels_sheet_copy(from->sheet->thing);
    if (*from->edits && !lathe_levels_what_if(sheet, from->edits, from->system, error)) {
        lathe_levels_sheet_free(sheet);
        return NULL;
    }
    lathe_levels_benchmark *benchmark =
        lathe_levels_benchmark_of(sheet, from->people ? from->people->thing : NULL, error);
    if (!benchmark)
        return NULL;
    graded *made = LATHE_NEW(graded);
    *made = (graded){benchmark, lathe_alloc(benchmark->systems.words.count, sizeof(void *))};
    return made;
}

static lathe_levels_item *find_graded(const lathe_config *config, const recipe *from,
                                      lathe_error *error) {
    lathe_buffer key = {0};
    lathe_buffer_format(&key, "graded %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %zu %s%s",
                        from->sheet->serial, from->people ? from->people->serial : 0,
                        lathe_config_int(config, "seed"), lathe_config_int(config, "bootstrap"),
                        strlen(from->system), from->system, from->edits);
    lathe_levels_item *item = lathe_levels_shelf_find(&key);
    if (!item)
        item = lathe_levels_shelve(&key, grade(from, error), free_graded);
    lathe_buffer_free(&key);
    return item;
}

static const lathe_levels_benchmark *benchmark_in(const lathe_levels_item *item) {
    return item ? ((const graded *)item->thing)->benchmark : NULL;
}

static long choose_system(const lathe_config *config, const lathe_levels_benchmark *benchmark,
                          lathe_error *error) {
    const char *name = lathe_config_text(config, "system");
    long system = name ? lathe_levels_find(&benchmark->systems.words, name, "system", error) : 0;
    if (system < 0 && error)
        lathe_error_at(error, "system");
    return system;
}

/* The table as it is comes first, so that its own faults are never blamed on a what-if. */
static bool grade_both(lathe_levels_study *study, recipe from, lathe_error *error) {
    const char *edits = lathe_config_text(study->config, "what_if");
    study->graded = find_graded(study->config, &from, error);
    if (!study->graded || !edits)
        return study->graded != NULL;
    study->graded_original = study->graded;
    const lathe_levels_benchmark *original = benchmark_in(study->graded_original);
    long system = choose_system(study->config, original, NULL);
    const char *newcomer = lathe_config_text(study->config, "system");
    from.edits = edits;
    from.system =
        system < 0 && newcomer ? newcomer : original->systems.words.items[system < 0 ? 0 : system];
    study->graded = find_graded(study->config, &from, error);
    const lathe_levels_sheet *sheet = study->graded ? benchmark_in(study->graded)->sheet : NULL;
    if (sheet && (sheet->change_count || sheet->rows > original->sheet->rows))
        study->original = original;
    return sheet != NULL;
}

static bool load(lathe_levels_study *study, const char *data, lathe_error *error) {
    const char *humans = lathe_config_text(study->config, "humans");
    study->made_up = lathe_same(data, LATHE_LEVELS_BUILT_IN);
    lathe_levels_item *sheet =
        read_file(study->made_up ? built_in_path : data, false, study->cancel, error);
    lathe_levels_item *people =
        sheet && humans ? read_file(humans, true, study->cancel, error) : NULL;
    bool ok =
        sheet && (people || !humans) && grade_both(study, (recipe){sheet, people, "", ""}, error);
    lathe_levels_release(sheet);
    lathe_levels_release(people);
    study->benchmark = benchmark_in(study->graded);
    /* Views hold the table several times over, as text. */
    const double bytes_a_row = 900;
    return ok && lathe_room_claim(bytes_a_row * (double)study->benchmark->sheet->rows, error);
}

static bool rate(lathe_levels_study *study, lathe_error *error) {
    long system = choose_system(study->config, study->benchmark, error);
    if (system < 0)
        return false;
    study->system = (size_t)system;
    /* An audit rates no system, and has something to say even of a table like this. */
    if (!lathe_config_has(study->config, "most"))
        return true;
    if (!study->benchmark->scored_count)
        return lathe_refuse(error,
                            "%s: has only physical and process rows, which are never scored; add "
                            "cognitive tasks",
                            study->benchmark->sheet->path);
    study->standing = lathe_levels_standing_of(study->benchmark, study->system, study->criteria);
    study->capability = (lathe_levels_capability){study->standing.narrow[LATHE_LEVELS_POINT],
                                                  study->standing.general[LATHE_LEVELS_POINT]};
    return true;
}

bool lathe_levels_study_open(lathe_levels_study *study, const lathe_config *config,
                             const atomic_bool *cancel, lathe_error *error) {
    *study = (lathe_levels_study){config, cancel,
                                  .criteria = {lathe_config_number(config, "most"),
                                               (size_t)lathe_config_int(config, "min_domains")},
                                  .capability = {(int)lathe_config_int(config, "narrow_level"),
                                                 (int)lathe_config_int(config, "general_level")}};
    const char *data = lathe_config_text(config, "data");
    if (data && !(load(study, data, error) && rate(study, error)))
        return false;
    study->autonomy = lathe_config_has(config, "autonomy")
                          ? (int)lathe_config_int(config, "autonomy")
                          : lathe_levels_most_autonomy(LATHE_AUTONOMY_LIKELY, study->capability);
    return true;
}

void lathe_levels_study_close(lathe_levels_study *study) {
    lathe_levels_release(study->graded);
    lathe_levels_release(study->graded_original);
}

const char *lathe_levels_system_name(const lathe_levels_study *study, size_t system) {
    return study->benchmark->systems.words.items[system];
}

double lathe_levels_p_breadth(const lathe_levels_study *study, size_t system, int breadth,
                              lathe_error *error) {
    if (!breadth)
        return 1;
    const graded *self = study->graded->thing;
    size_t count = (size_t)lathe_config_int(study->config, "bootstrap");
    lathe_levels_shares *resamples = atomic_load(&self->resamples[system]), *none = NULL;
    if (!resamples) {
        /* One stream for all systems, so that they are compared on the same resamples. */
        lathe_rng rng =
            lathe_rng_seeded((uint64_t)lathe_config_int(study->config, "seed"), "domains");
        resamples =
            lathe_levels_resample(self->benchmark, system, count, rng, study->cancel, error);
        if (!resamples)
            return NAN;
        if (!atomic_compare_exchange_strong(&self->resamples[system], &none, resamples)) {
            free(resamples);
            resamples = none; /* now those of the thread that was quicker */
        }
    }
    return lathe_levels_confidence(resamples, count, breadth, study->criteria.most);
}

const char *lathe_levels_caveat(const lathe_levels_study *study) {
    if (study->original)
        return study->made_up ? "made-up, what-if" : "what-if";
    return study->made_up ? "made-up" : "";
}
