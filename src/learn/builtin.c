#include "learn/source.h"

#include "base/files.h"
#include "base/random.h"

#include <math.h>

bool lathe_dataset_is_builtin(const char *name) {
    return name && lathe_listed(LATHE_BUILTIN_DATA, name);
}

/* Two interleaved half circles with Gaussian noise, to four decimals; the same points every time.
 */
static lathe_table *make_moons(const lathe_table_options *options, lathe_error *error) {
    enum { POINTS = 1000 };
    const double noise = 0.15;
    lathe_rng rng = lathe_rng_seeded(0, "moons");
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "x1,x2,moon\n");
    for (int i = 0; i < POINTS; i++) {
        double angle = M_PI * lathe_rng_uniform(&rng);
        bool lower = i % 2;
        double point[] = {lower ? 1 - cos(angle) : cos(angle),
                          lower ? 0.5 - sin(angle) : sin(angle)};
        for (int axis = 0; axis < 2; axis++) {
            double value = round(1e4 * (point[axis] + noise * lathe_rng_normal(&rng))) / 1e4;
            lathe_buffer_format(&text, "%s,", lathe_format_exact(value).text);
        }
        lathe_buffer_add(&text, lower ? "lower\n" : "upper\n");
    }
    lathe_contents contents = {.bytes = text.data, .size = text.length, .encoding = "UTF-8"};
    lathe_table *table = lathe_table_parse(&contents, "moons", options, error);
    lathe_buffer_free(&text);
    return table;
}

lathe_table *lathe_builtin_table(const char *name, const lathe_table_options *options,
                                 lathe_error *error) {
    if (lathe_same(name, "fashion-mnist"))
        return NULL;
    if (lathe_same(name, "moons"))
        return make_moons(options, error);
    char *path = lathe_format("builtin:assets/data/%s.csv.gz", name);
    lathe_table *table = lathe_table_read(path, options, error);
    free(path);
    if (table)
        lathe_replace(&table->path, name);
    return table;
}

static bool load_fashion(lathe_dataset *data, const lathe_dataset_options *options,
                         lathe_error *error) {
    const char *folder = getenv("LATHE_FASHION_MNIST");
    folder = lathe_key_given(folder) ? folder : "/usr/share/datasets/fashion-mnist";
    if (!lathe_is_folder(folder))
        return lathe_refuse(
            error,
            "data: fashion-mnist is not in %s; install the Debian package "
            "dataset-fashion-mnist, or set LATHE_FASHION_MNIST to a folder with its "
            "four IDX files",
            folder);
    bool ok = lathe_load_array_folder(data, folder, options, error);
    lathe_strings_free(&data->files);
    return ok;
}

bool lathe_load_builtin(lathe_dataset *data, const lathe_dataset_options *options,
                        lathe_error *error) {
    data->builtin = true;
    if (lathe_same(options->data, "fashion-mnist"))
        return load_fashion(data, options, error);
    if (lathe_same(options->data, "digits")) {
        data->range = (lathe_range){0, 16};
        memcpy(data->image_shape, (int64_t[]){8, 8, 1}, sizeof data->image_shape);
    }
    data->table = lathe_builtin_table(options->data,
                                      &(lathe_table_options){.cancel = options->cancel}, error);
    return data->table;
}
