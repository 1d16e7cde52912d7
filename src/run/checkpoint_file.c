/* A run's checkpoints as files: finding, reading and pinning them. Any process may. */
#include "run/folder.h"

#include "io/metadata.h"

#include <inttypes.h>
#include <zlib.h>

lathe_place lathe_checkpoint_place(const char *dir, int64_t step) {
    return lathe_in(dir, "checkpoints/%" PRId64 ".safetensors", step);
}

static int compare_steps(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

int64_t *lathe_checkpoint_steps(const char *dir, size_t *count) {
    lathe_strings names = lathe_folder_list(lathe_in(dir, "checkpoints").text, false);
    int64_t *steps = lathe_alloc(names.count, sizeof *steps);
    *count = 0;
    for (size_t i = 0; i < names.count; i++) {
        char *end;
        int64_t step = strtoll(names.items[i], &end, 10);
        if (step >= 0 && lathe_same(end, ".safetensors"))
            steps[(*count)++] = step;
    }
    lathe_strings_free(&names);
    qsort(steps, *count, sizeof *steps, compare_steps);
    return steps;
}

int64_t lathe_checkpoint_before(const char *dir, int64_t step) {
    size_t count;
    int64_t *steps = lathe_checkpoint_steps(dir, &count), found = -1;
    for (size_t i = 0; i < count && steps[i] <= step; i++)
        found = steps[i];
    free(steps);
    return found;
}

lathe_json *lathe_checkpoint_position(const char *dir, int64_t step, lathe_error *error) {
    lathe_place place = lathe_checkpoint_place(dir, step);
    lathe_safetensors file;
    if (!lathe_safetensors_open(&file, place.text, error))
        return NULL;
    lathe_json *position = lathe_metadata_get(file.metadata, "lathe");
    lathe_safetensors_close(&file);
    if (lathe_json_get_int(position, "step", -1) != step ||
        lathe_json_get_int(position, "stage_step", 0) < 0 ||
        !lathe_json_get_text(position, "stage", NULL)) {
        lathe_refuse(error, "%s: not a checkpoint of step %" PRId64, place.text, step);
        lathe_json_replace(&position, NULL);
    }
    return position;
}

double lathe_checkpoint_sum(const lathe_state *arrays) {
    uint32_t sum = 0;
    for (size_t i = 0; i < arrays->count; i++) {
        const lathe_array *array = &arrays->items[i].array;
        sum += (uint32_t)crc32_z(0, array->data, lathe_array_bytes(array));
    }
    return sum;
}

lathe_json *lathe_checkpoint_verified(const char *dir, int64_t step, lathe_error *error) {
    lathe_place place = lathe_checkpoint_place(dir, step);
    lathe_json *position = lathe_checkpoint_position(dir, step, error);
    lathe_safetensors file;
    bool ok = position && lathe_safetensors_open(&file, place.text, error);
    if (ok) {
        double sum = lathe_checkpoint_sum(&file.state);
        lathe_safetensors_close(&file);
        ok = sum == lathe_json_get_number(position, "checksum", sum) ||
             lathe_refuse(error, "%s: its arrays do not match their checksum", place.text);
    }
    if (!ok)
        lathe_json_replace(&position, NULL);
    return position;
}

static lathe_place pin_place(const char *dir, int64_t step) {
    return lathe_in(dir, "checkpoints/%" PRId64 ".keep", step);
}

void lathe_checkpoint_pin(const char *dir, int64_t step) {
    lathe_file_write(pin_place(dir, step).text, "", 0, LATHE_WRITE_QUICK, NULL);
}

bool lathe_checkpoint_is_pinned(const char *dir, int64_t step) {
    return lathe_path_exists(pin_place(dir, step).text);
}
