/* Fuzz targets: each takes any bytes, reads them as one kind of input, uses what it read, and
 * checks what must hold. They work in the current folder. See docs/testing.md. */
#ifndef LATHE_TESTS_FUZZ_H
#define LATHE_TESTS_FUZZ_H

#include "run/view.h"

/* `text` has a NUL after its `size` bytes. Returns whether Lathe accepted it. */
typedef bool fuzz_function(const char *text, size_t size);

typedef struct {
    const char *name;
    fuzz_function *run;
    bool json;     /* inputs are JSON, and are mostly mutated as trees */
    bool unsteady; /* threads or clocks decide some of its coverage */
} fuzz_target;

extern const fuzz_target fuzz_targets[]; /* ends with a row of {0} */

fuzz_function fuzz_table, fuzz_json, fuzz_records, fuzz_arrays, fuzz_safetensors, fuzz_picture,
    fuzz_number, fuzz_formula, fuzz_arch, fuzz_reply, fuzz_hub, fuzz_keys, fuzz_tokenizer,
    fuzz_encode, fuzz_robot, fuzz_view, fuzz_config, fuzz_folder, fuzz_resume, fuzz_inputs,
    fuzz_models;

/* Registers the methods, caps memory, and turns off the hub and other programs. */
void fuzz_prepare(void);
bool fuzz_run(const fuzz_target *target, const void *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_broken(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_broken(const char *condition, const char *file, int line);
/* Returns `accepted`, once it is known that just the refusals come with a reason. */
bool fuzz_outcome(bool accepted, const lathe_error *error);
bool fuzz_is_utf8(const char *text, size_t size);
void fuzz_require_printable(const char *text);
/* In cells, as `look` picks among sizes, glyphs and options. */
void fuzz_draw(const lathe_view *view, uint32_t look);

/* bundle.c */

const char *fuzz_write(const char *path, const void *bytes, size_t size); /* returns `path` */
/* Whether no path in the text could lead out of the current folder. */
bool fuzz_stays_inside(const char *text);
/* Makes `folder` anew, with a file for each member of a JSON object, whose key is its path:
 *   - a string is the file's text;
 *   - a list named *.jsonl has a line for each item;
 *   - an object named *.safetensors, *.npz or *.npy has {dtype, shape, values} for each array,
 * where the values repeat, and `__metadata__`, whose members become JSON text unless they are
 * strings;
 *   - anything else is written as JSON.
 * False if it is no such object, or names a place outside. */
bool fuzz_unpack(const lathe_json *bundle, const char *folder);

/* mutate.c */

/* A JSON text with a few of its values changed, for the caller to free; NULL if it is not JSON. */
char *fuzz_mutate_json(const char *text, size_t size, uint64_t seed);

#endif
