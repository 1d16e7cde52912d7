#include "methods/prune/leaf_file.h"

#include "io/safetensors.h"
#include "tensor/kernels.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { PIECE = 1 << 18 }; /* numbers moved at a time */

struct lathe_leaf_file {
    lathe_draft draft;
    int reader;       /* the draft again, to read spilled sums back */
    int64_t start;    /* of the numbers in the file, in bytes */
    int64_t *offsets; /* of each matrix among the numbers */
    int64_t count;
    float *held; /* all the sums, or NULL if they spill */
    float *piece;
};

static char *leaf_path(const char *folder, lathe_formula_op leaf) {
    return lathe_format("%s/%s.safetensors", folder, lathe_formula_op_name(leaf));
}

bool lathe_prune_leaf_exists(const char *folder, lathe_formula_op leaf) {
    char *path = leaf_path(folder, leaf);
    bool exists = lathe_path_exists(path);
    free(path);
    return exists;
}

bool lathe_prune_leaf_read(const char *folder, lathe_formula_op leaf, const char *matrix,
                           int64_t count, float *out, lathe_error *error) {
    char *path = leaf_path(folder, leaf);
    lathe_safetensors file;
    bool ok = lathe_safetensors_open(&file, path, error);
    const lathe_array *array = ok ? lathe_state_find(&file.state, matrix) : NULL;
    if (array && array->dtype == LATHE_F32 && lathe_array_count(array) == count)
        memcpy(out, array->data, lathe_array_bytes(array));
    else
        ok = lathe_refuse(error, "%s does not fit the model at %s", path, matrix);
    lathe_safetensors_close(&file);
    free(path);
    return ok;
}

static void write_header(lathe_leaf_file *file, lathe_formula_op leaf,
                         const lathe_prune_setup *setup) {
    lathe_json *header = lathe_json_object();
    lathe_json_set_text(lathe_json_set(header, "__metadata__", lathe_json_object()), "format", "1");
    for (int i = 0; i < setup->matrices; i++) {
        const lathe_lm_weight *weight = lathe_prune_matrix(setup, i);
        bool whole = leaf == LATHE_OP_G;
        file->offsets[i + 1] = file->count += weight->in * (whole ? weight->out : 1);
        double shape[] = {(double)weight->out, (double)weight->in};
        double bytes[] = {4.0 * (double)file->offsets[i], 4.0 * (double)file->count};
        lathe_json *entry = lathe_json_set(header, weight->name, lathe_json_object());
        lathe_json_set_text(entry, "dtype", "F32");
        lathe_json_set(entry, "shape", lathe_json_numbers(shape + !whole, 1 + whole));
        lathe_json_set(entry, "data_offsets", lathe_json_numbers(bytes, 2));
    }
    lathe_buffer text = {0};
    lathe_json_write(&text, header, false);
    while (text.length % 8)
        lathe_buffer_char(&text, ' ');
    fwrite(&(uint64_t){text.length}, sizeof(uint64_t), 1, file->draft.stream);
    fwrite(text.data, 1, text.length, file->draft.stream);
    file->start = (int64_t)(sizeof(uint64_t) + text.length);
    lathe_buffer_free(&text);
    lathe_json_free(header);
}

static bool fail_disk(const lathe_leaf_file *file, lathe_error *error) {
    return lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", file->draft.path);
}

static bool make_room(lathe_leaf_file *file, lathe_error *error) {
    size_t bytes = (size_t)file->count * sizeof(float);
    if (fflush(file->draft.stream) != 0 ||
        ftruncate(fileno(file->draft.stream), file->start + (int64_t)bytes) != 0)
        return fail_disk(file, error);
    if (bytes <= lathe_memory_limit() / 4)
        return (file->held = lathe_alloc_data(bytes, 1, error)) != NULL;
    file->piece = lathe_alloc(PIECE, sizeof(float));
    file->reader = open(file->draft.temporary, O_RDONLY | O_CLOEXEC);
    return file->reader >= 0 || fail_disk(file, error);
}

/* Tagged as a cache, the folder stays out of `out` and of backups. */
static bool make_folder(const char *folder, lathe_error *error) {
    static const char tag[] = "Signature: 8a477f597d28d172789f06886806bc55\n";
    char *path = lathe_path_join(folder, "CACHEDIR.TAG");
    bool ok = lathe_folder_make(folder, error) &&
              lathe_file_write(path, tag, strlen(tag), LATHE_WRITE_QUICK, error);
    free(path);
    return ok;
}

lathe_leaf_file *lathe_leaf_file_open(const char *folder, lathe_formula_op leaf,
                                      const lathe_prune_setup *setup, lathe_error *error) {
    lathe_draft draft;
    char *path = leaf_path(folder, leaf);
    bool ok = make_folder(folder, error) && lathe_draft_open(&draft, path, error);
    free(path);
    if (!ok)
        return NULL;
    lathe_leaf_file *file = LATHE_NEW(lathe_leaf_file);
    *file = (lathe_leaf_file){draft, .reader = -1,
                              .offsets = lathe_alloc((size_t)setup->matrices + 1, sizeof(int64_t))};
    write_header(file, leaf, setup);
    if (make_room(file, error))
        return file;
    lathe_leaf_file_discard(file);
    return NULL;
}

bool lathe_leaf_file_spills(const lathe_leaf_file *file) {
    return !file->held;
}

/* The sums from number `at` on, or NULL with errno set. */
static float *fetch(lathe_leaf_file *file, int64_t at, int64_t count) {
    if (file->held)
        return file->held + at;
    errno = EIO; /* for a short read */
    ssize_t got = pread(file->reader, file->piece, (size_t)count * 4, file->start + 4 * at);
    return got == 4 * count ? file->piece : NULL;
}

static bool store(lathe_leaf_file *file, int64_t at, int64_t count, const float *sums) {
    int descriptor = fileno(file->draft.stream);
    return lseek(descriptor, file->start + 4 * at, SEEK_SET) >= 0 &&
           lathe_write_all(descriptor, sums, (size_t)count * 4);
}

bool lathe_leaf_file_add(lathe_leaf_file *file, int matrix, const float *squares,
                         lathe_error *error) {
    int64_t first = file->offsets[matrix], end = file->offsets[matrix + 1];
    for (int64_t at = first; at < end; at += PIECE) {
        int64_t count = end - at < PIECE ? end - at : PIECE;
        float *sums = fetch(file, at, count);
        if (sums)
            lathe_kernels_of(LATHE_F32)->add(count, sums, 1, squares + (at - first), 1, sums);
        if (!sums || (!file->held && !store(file, at, count, sums)))
            return fail_disk(file, error);
    }
    return true;
}

static void free_file(lathe_leaf_file *file) {
    if (file->reader >= 0)
        close(file->reader);
    free(file->offsets);
    free(file->held);
    free(file->piece);
    free(file);
}

bool lathe_leaf_file_commit(lathe_leaf_file *file, double factor, lathe_error *error) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    for (int64_t at = 0; at < file->count; at += PIECE) {
        int64_t count = file->count - at < PIECE ? file->count - at : PIECE;
        float *sums = fetch(file, at, count);
        if (sums) {
            f32->scale(count, factor, sums, sums);
            f32->sqrt(count, sums, sums);
        }
        if (!sums || !store(file, at, count, sums)) {
            fail_disk(file, error);
            lathe_leaf_file_discard(file);
            return false;
        }
    }
    bool ok = lathe_draft_commit(&file->draft, LATHE_WRITE_DURABLE, error);
    free_file(file);
    return ok;
}

void lathe_leaf_file_discard(lathe_leaf_file *file) {
    if (!file)
        return;
    lathe_draft_discard(&file->draft);
    free_file(file);
}
