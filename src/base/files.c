#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

char *lathe_path_join(const char *folder, const char *name) {
    return lathe_format("%s%s%s", folder, lathe_ends_with(folder, "/") ? "" : "/", name);
}

static const char *home_folder(void) {
    const char *home = getenv("HOME");
    return home && *home ? home : NULL;
}

char *lathe_path_absolute(const char *path) {
    if (path[0] == '~' && (path[1] == '/' || !path[1]) && home_folder())
        return lathe_format("%s%s", home_folder(), path + 1);
    char here[PATH_MAX];
    if (path[0] == '/' || !getcwd(here, sizeof here))
        return lathe_copy(path);
    while (lathe_starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    return !*path || lathe_same(path, ".") ? lathe_copy(here) : lathe_path_join(here, path);
}

/* What follows "folder/" in `path`, or NULL. */
static const char *below(const char *path, const char *folder) {
    size_t length = folder ? strlen(folder) : 0;
    return length > 1 && lathe_starts_with(path, folder) && path[length] == '/' && path[length + 1]
               ? path + length + 1
               : NULL;
}

char *lathe_path_short(const char *path) {
    char here[PATH_MAX];
    const char *rest = below(path, getcwd(here, sizeof here));
    if (rest)
        return lathe_copy(rest);
    rest = below(path, home_folder());
    return rest ? lathe_format("~/%s", rest) : lathe_copy(path);
}

const char *lathe_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *lathe_path_parent(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? lathe_copy_bytes(path, slash == path ? 1 : (size_t)(slash - path))
                 : lathe_copy(".");
}

char *lathe_path_user(const char *variable, const char *fallback) {
    const char *chosen = getenv(variable);
    if (chosen && *chosen)
        return lathe_path_join(chosen, "lathe");
    return lathe_format("%s/%s/lathe", home_folder() ? home_folder() : ".", fallback);
}

bool lathe_path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool lathe_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool lathe_same_file(const char *a, const char *b) {
    struct stat one, other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

int64_t lathe_file_size(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 ? info.st_size : -1;
}

bool lathe_folder_make(const char *path, lathe_error *error) {
    if (lathe_is_folder(path))
        return true;
    char *parent = lathe_path_parent(path);
    bool ok = lathe_same(parent, path) || lathe_folder_make(parent, error);
    free(parent);
    return ok && (mkdir(path, 0777) == 0 || (errno == EEXIST && lathe_is_folder(path)) ||
                  lathe_fail_errno(error, LATHE_FAILED, "cannot make the folder %s", path));
}

lathe_strings lathe_folder_list(const char *path, bool hidden) {
    lathe_strings names = {0};
    DIR *folder = opendir(path);
    if (!folder)
        return names;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' || (hidden && !lathe_listed(".,..", entry->d_name)))
            lathe_strings_add(&names, entry->d_name);
    closedir(folder);
    lathe_strings_sort(&names);
    return names;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

bool lathe_remove(const char *path, lathe_error *error) {
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           lathe_fail_errno(error, LATHE_FAILED, "cannot remove %s", path);
}

/* `capacity` is a first guess; one byte more than the file's size finds its end at once. */
static char *read_to_end(int descriptor, size_t capacity, size_t *size, lathe_error *error) {
    char *bytes = lathe_alloc_data(capacity + 1, 1, error);
    size_t used = 0;
    while (bytes) {
        ssize_t got = read(descriptor, bytes + used, capacity - used);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR) {
            lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot be read");
            free(bytes);
            return NULL;
        }
        used += got > 0 ? (size_t)got : 0;
        if (used == capacity) {
            char *larger = lathe_alloc_data((capacity = 2 * capacity + 4096) + 1, 1, error);
            if (larger)
                memcpy(larger, bytes, used);
            free(bytes);
            bytes = larger;
        }
    }
    *size = used;
    return bytes;
}

char *lathe_file_read(const char *path, size_t *size, lathe_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot read %s", path);
        return NULL;
    }
    struct stat info;
    size_t expected = fstat(descriptor, &info) == 0 ? (size_t)info.st_size : 0, used = 0;
    lathe_error cause = {0};
    char *bytes = read_to_end(descriptor, expected + 1, &used, &cause);
    close(descriptor);
    if (!bytes)
        lathe_fail(error, cause.code, "%s: %s", path, cause.message);
    if (size)
        *size = used;
    return bytes;
}

bool lathe_write_all(int descriptor, const void *bytes, size_t size) {
    for (const char *at = bytes; size;) {
        ssize_t written = write(descriptor, at, size);
        if (written < 0 && errno != EINTR)
            return false;
        at += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool lathe_draft_open(lathe_draft *draft, const char *path, lathe_error *error) {
    static atomic_uint drafts;
    *draft = (lathe_draft){.path = lathe_copy(path)};
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode)) {
        draft->stream = fopen(path, "wbe"); /* a device or a pipe must not be replaced */
    } else {
        char *folder = lathe_path_parent(path);
        draft->temporary = lathe_format("%s/.draft-%ld-%u", folder, (long)getpid(), drafts++);
        free(folder);
        draft->stream = fopen(draft->temporary, "wbe");
    }
    if (draft->stream)
        return true;
    lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", path);
    lathe_draft_discard(draft);
    return false;
}

void lathe_draft_discard(lathe_draft *draft) {
    if (draft->stream)
        fclose(draft->stream);
    if (draft->temporary)
        unlink(draft->temporary);
    free(draft->path);
    free(draft->temporary);
    *draft = (lathe_draft){0};
}

static void sync_folder_of(const char *path) {
    char *folder = lathe_path_parent(path);
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    free(folder);
}

bool lathe_draft_commit(lathe_draft *draft, lathe_write_mode mode, lathe_error *error) {
    bool durable = mode == LATHE_WRITE_DURABLE && draft->temporary;
    bool ok = fflush(draft->stream) == 0 && !ferror(draft->stream) &&
              (!durable || fsync(fileno(draft->stream)) == 0);
    if (ok) {
        ok = fclose(draft->stream) == 0;
        draft->stream = NULL;
    }
    if (ok && draft->temporary && (ok = rename(draft->temporary, draft->path) == 0))
        lathe_replace(&draft->temporary, NULL);
    if (!ok)
        lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", draft->path);
    else if (durable)
        sync_folder_of(draft->path);
    lathe_draft_discard(draft);
    return ok;
}

bool lathe_file_write(const char *path, const void *bytes, size_t size, lathe_write_mode mode,
                      lathe_error *error) {
    lathe_draft draft;
    if (!lathe_draft_open(&draft, path, error))
        return false;
    if (size)
        fwrite(bytes, 1, size, draft.stream);
    return lathe_draft_commit(&draft, mode, error);
}

bool lathe_file_copy(const char *from, const char *to, int64_t size, lathe_error *error) {
    FILE *source = fopen(from, "rbe");
    if (!source)
        return lathe_fail_errno(error, LATHE_FAILED, "cannot read %s", from);
    lathe_draft draft;
    bool ok = lathe_draft_open(&draft, to, error);
    char chunk[1 << 15];
    for (uint64_t left = (uint64_t)size; ok && left;) {
        size_t got = fread(chunk, 1, left < sizeof chunk ? left : sizeof chunk, source);
        if (!got)
            break;
        fwrite(chunk, 1, got, draft.stream);
        left -= got;
    }
    if (ok && ferror(source)) {
        ok = lathe_fail_errno(error, LATHE_FAILED, "cannot read %s", from);
        lathe_draft_discard(&draft);
    }
    fclose(source);
    return ok && lathe_draft_commit(&draft, LATHE_WRITE_DURABLE, error);
}
