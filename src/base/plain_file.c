#include "base/plain_file.h"

#include "base/number.h"

#include <dirent.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 256000000 };

bool lathe_plain_check(const char *path, lathe_error *error) {
    struct stat info;
    if (stat(path, &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))
        return true;
    return lathe_refuse(error, "%s is a %s, and an ordinary file is needed here", path,
                        S_ISFIFO(info.st_mode)   ? "pipe"
                        : S_ISSOCK(info.st_mode) ? "socket"
                                                 : "device");
}

static bool is_own_folder(const char *path) {
    struct stat info;
    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool lathe_plain_check_folder(const char *path, lathe_error *error) {
    DIR *folder = opendir(path);
    bool ok = true;
    for (const struct dirent *entry; ok && folder && (entry = readdir(folder));) {
        if (entry->d_type == DT_REG || lathe_listed(".,..", entry->d_name))
            continue;
        char *inner = lathe_path_join(path, entry->d_name);
        ok = (is_own_folder(inner) ? lathe_plain_check_folder : lathe_plain_check)(inner, error);
        free(inner);
    }
    if (folder)
        closedir(folder);
    return ok;
}

char *lathe_plain_read(const char *path, size_t *size, lathe_error *error) {
    int64_t bytes = lathe_file_size(path);
    bool ok = lathe_plain_check(path, error) &&
              (bytes <= LARGEST_FILE ||
               lathe_refuse(error, "%s has %s, and the limit for such a file is %s", path,
                            lathe_format_bytes((double)bytes).text,
                            lathe_format_bytes(LARGEST_FILE).text));
    return ok ? lathe_file_read(path, size, error) : NULL;
}
