#include "methods/otm/snapshot.h"

#include "io/metadata.h"

static const char FILE_NAME[] = "snapshot.safetensors";

/* The arrays are one block, in the order of the struct. */
static int64_t size_of(const lathe_otm_snapshot *snapshot) {
    return snapshot->d * (snapshot->d + 2 * snapshot->rows + 1);
}

bool lathe_otm_snapshot_allocate(lathe_otm_snapshot *snapshot, lathe_error *error) {
    if (!(snapshot->weights = lathe_alloc_data((size_t)size_of(snapshot), sizeof(double), error)))
        return false;
    snapshot->table = snapshot->weights + snapshot->d * snapshot->d;
    snapshot->gaps = snapshot->table + snapshot->rows * snapshot->d;
    snapshot->gap_shares = snapshot->gaps + snapshot->rows * snapshot->d;
    return true;
}

bool lathe_otm_snapshot_save(const lathe_otm_snapshot *snapshot, const char *dir,
                             lathe_error *error) {
    lathe_json *about = lathe_json_object();
    lathe_json_set_number(about, "format", 1);
    lathe_json_set(about, "names", lathe_json_strings(&snapshot->names));
    lathe_json_set_number(about, "rows", (double)snapshot->rows);
    lathe_json_set_number(about, "stride", (double)snapshot->stride);
    lathe_json_set_bool(about, "logged", snapshot->logged);
    char *path = lathe_path_join(dir, FILE_NAME);
    lathe_state state = {0};
    lathe_state_add(&state, "numbers",
                    lathe_vector(LATHE_F64, snapshot->weights, size_of(snapshot)));
    bool ok = lathe_metadata_save(path, &state, "otm", about, error);
    lathe_state_free(&state);
    free(path);
    return ok;
}

static bool read_snapshot(lathe_otm_snapshot *snapshot, const lathe_safetensors *file) {
    const lathe_array *numbers = lathe_state_find(&file->state, "numbers");
    lathe_json *about = lathe_metadata_get(file->metadata, "otm");
    LATHE_JSON_EACH (name, lathe_json_get(about, "names"))
        lathe_strings_add(&snapshot->names, lathe_json_to_text(name, "?"));
    snapshot->d = (int64_t)snapshot->names.count;
    snapshot->rows = lathe_json_get_int(about, "rows", 0);
    snapshot->stride = lathe_json_get_int(about, "stride", 0);
    snapshot->logged = lathe_json_get_bool(about, "logged", false);
    bool ok = lathe_json_get_int(about, "format", 0) == 1 && snapshot->d >= 2 &&
              snapshot->rows > 0 && snapshot->rows < INT32_MAX && snapshot->stride > 0 &&
              snapshot->stride < INT32_MAX && numbers && numbers->dtype == LATHE_F64 &&
              lathe_array_count(numbers) == size_of(snapshot) &&
              lathe_otm_snapshot_allocate(snapshot, NULL);
    if (ok)
        memcpy(snapshot->weights, numbers->data, lathe_array_bytes(numbers));
    lathe_json_free(about);
    return ok;
}

bool lathe_otm_snapshot_load(lathe_otm_snapshot *snapshot, const char *dir, lathe_error *error) {
    *snapshot = (lathe_otm_snapshot){0};
    char *path = lathe_path_join(dir, FILE_NAME);
    lathe_safetensors file = {0};
    bool ok = lathe_path_exists(path) ? lathe_safetensors_open(&file, path, error)
                                      : lathe_refuse(error, "the run has not begun to train");
    if (ok) {
        ok = read_snapshot(snapshot, &file) || lathe_refuse(error, "%s is damaged", path);
        lathe_safetensors_close(&file);
    }
    free(path);
    return ok;
}

void lathe_otm_snapshot_free(lathe_otm_snapshot *snapshot) {
    lathe_strings_free(&snapshot->names);
    free(snapshot->weights);
}
