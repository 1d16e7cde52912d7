/* What libFuzzer calls. $FUZZ_TARGET picks the target; tests/fuzz/run.sh sets it. */
#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static const fuzz_target *target;
/* With $FUZZ_STEADY, a folder of seeds, an unsteady target's inputs come from these and a counter
 * and not from coverage, so that they are the same every time. */
static lathe_strings seeds;

static void read_seeds(const char *folder) {
    lathe_strings names = lathe_folder_list(folder, false);
    for (size_t i = 0; i < names.count; i++) {
        char *path = lathe_path_join(folder, names.items[i]);
        lathe_strings_take(&seeds, lathe_file_read(path, NULL, NULL));
        free(path);
    }
    lathe_strings_free(&names);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    for (target = fuzz_targets; target->name; target++)
        if (lathe_same(target->name, getenv("FUZZ_TARGET")))
            break;
    if (!target->name) {
        for (target = fuzz_targets; target->name; target++)
            puts(target->name);
        exit(2);
    }
    if (target->unsteady && getenv("FUZZ_STEADY"))
        read_seeds(getenv("FUZZ_STEADY"));
    fuzz_prepare();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fuzz_run(target, bytes, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    static unsigned turn;
    if (!seeds.count && (!target->json || (!target->unsteady && seed % 8 == 0)))
        return LLVMFuzzerMutate(bytes, size, room);
    const char *from = seeds.count ? seeds.items[turn++ % seeds.count] : (const char *)bytes;
    char *text = seeds.count ? fuzz_mutate_json(from, strlen(from), turn)
                             : fuzz_mutate_json(from, size, seed);
    if (!text)
        return LLVMFuzzerMutate(bytes, size, room);
    size = strnlen(text, room);
    memcpy(bytes, text, size);
    free(text);
    return size;
}
