#include "methods/levels/benchmark.h"
#include "numeric/order.h"

#include <math.h>

static bool add_person(lathe_levels_people *people, const lathe_levels_sheet *sheet, size_t row,
                       double score, bool percent, lathe_error *error) {
    const char *name = lathe_levels_cell(sheet, row, LATHE_FIELD_TASK);
    if (!*name)
        return lathe_levels_refuse(sheet, row, LATHE_FIELD_TASK, error, "the name is missing");
    size_t samples = people->tasks.words.count, marks = samples;
    size_t task = (size_t)lathe_dictionary_add(&people->tasks, name);
    if (task == samples) {
        (void)LATHE_PUSH(people->samples, samples);
        *LATHE_PUSH(people->percent, marks) = percent;
    }
    if (percent != people->percent[task])
        return lathe_levels_refuse(sheet, row, LATHE_FIELD_SCORE, error,
                                   "only some scores of '%.60s' have a percent sign; write them "
                                   "alike",
                                   name);
    lathe_levels_sample *sample = &people->samples[task];
    *LATHE_PUSH(sample->scores, sample->count) = score;
    return true;
}

lathe_levels_people *lathe_levels_people_of(const lathe_levels_sheet *sheet, lathe_error *error) {
    lathe_levels_people *people = LATHE_NEW(lathe_levels_people);
    size_t blank = 0;
    for (size_t row = 0; row < sheet->rows; row++) {
        double score;
        bool percent;
        if (!lathe_levels_number(sheet, row, LATHE_FIELD_SCORE, &score, &percent, error) ||
            (!isnan(score) && !add_person(people, sheet, row, score, percent, error))) {
            lathe_levels_people_free(people);
            return NULL;
        }
        blank += isnan(score) != 0;
    }
    for (size_t task = 0; task < people->tasks.words.count; task++) {
        lathe_levels_sample *sample = &people->samples[task];
        lathe_sort(sample->scores, sample->count);
        sample->bounds = lathe_alloc(sample->count + 1, sizeof *sample->bounds);
    }
    for (size_t i = 0; i < sheet->notes.count; i++)
        lathe_strings_take(&people->notes, lathe_format("humans: %s", sheet->notes.items[i]));
    if (blank)
        lathe_strings_take(&people->notes,
                           lathe_format("humans: left out %zu row%s without a score", blank,
                                        blank == 1 ? "" : "s"));
    return people;
}

void lathe_levels_people_free(lathe_levels_people *people) {
    if (!people)
        return;
    for (size_t task = 0; task < people->tasks.words.count; task++) {
        free(people->samples[task].scores);
        free((void *)people->samples[task].bounds);
    }
    free(people->samples);
    free(people->percent);
    lathe_dictionary_free(&people->tasks);
    lathe_strings_free(&people->notes);
    free(people);
}
