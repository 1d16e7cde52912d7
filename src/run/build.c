#include "run/build.h"

#include "base/pool.h"
#include "base/version.h"
#include "numeric/openblas.h"
#include "tensor/kernels.h"

#ifdef __linux__
#include <link.h>

/* The linker's hash of the program, from its note of that name. */
static int read_build_id(struct dl_phdr_info *info, size_t size, void *text) {
    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
        const unsigned char *at = (const unsigned char *)(info->dlpi_addr + part->p_vaddr);
        for (const unsigned char *end = at + part->p_memsz; part->p_type == PT_NOTE && at < end;) {
            const ElfW(Nhdr) *note = (const void *)at;
            at += sizeof *note + ((note->n_namesz + 3) & ~3U);
            for (size_t i = 0; note->n_type == NT_GNU_BUILD_ID && i < note->n_descsz && i < 8; i++)
                lathe_buffer_format(text, "%02x", at[i]);
            at += (note->n_descsz + 3) & ~3U;
        }
    }
    return 1; /* the program comes first, and its libraries do not matter here */
}
#endif

lathe_json *lathe_build_facts(bool load_blas) {
    lathe_openblas_names blas = load_blas ? lathe_openblas_loaded() : lathe_openblas_expected();
    lathe_buffer id = {0};
#ifdef __linux__
    dl_iterate_phdr(read_build_id, &id);
#endif
    lathe_json *facts = lathe_json_object();
    lathe_json_set_text(facts, "lathe", LATHE_VERSION);
    lathe_json_set_text(facts, "binary", id.data);
    lathe_json_set_text(facts, "blas", blas.version);
    lathe_json_set_text(facts, "blas_kernel", blas.kernel);
    lathe_json_set_text(facts, "vector_kernels", lathe_kernel_path());
    lathe_json_set_number(facts, "threads", lathe_thread_count());
    lathe_buffer_free(&id);
    return facts;
}

lathe_json *lathe_build_changes(const lathe_json *then) {
    lathe_json *now = lathe_build_facts(true), *changes = lathe_json_array();
    LATHE_JSON_EACH (fact, now) {
        const char *old = lathe_json_get_text(then, fact->key, NULL);
        if (!fact->text || !old || lathe_same(old, fact->text))
            continue;
        char *text =
            lathe_format("the build differs, so the last bits may too: %s was %s, and is %s",
                         fact->key, old, fact->text);
        lathe_json_push(changes, lathe_json_string(text));
        free(text);
    }
    lathe_json_free(now);
    return changes;
}
