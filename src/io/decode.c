/* From bytes to UTF-8 text. */
#include "io/decode.h"

#include "io/text_form.h"

#include <utf8proc.h>

enum { SAMPLE = 4096, REPLACEMENT = 0xFFFD };

#define SAVE_AS_CSV "save the table as CSV"
#define UNPACK "unpack it first (only gzip is unpacked for you)"
#define MAGIC(text) text, sizeof(text) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *what;
} binaries[] = {
    {MAGIC("\xd0\xcf\x11\xe0"), "an old Excel or Office file; " SAVE_AS_CSV},
    {MAGIC("PAR1\x15"), "a Parquet file; " SAVE_AS_CSV},
    {MAGIC("ARROW1\0"), "an Arrow or Feather file; " SAVE_AS_CSV},
    {MAGIC("\x89HDF"), "an HDF5 file; " SAVE_AS_CSV},
    {MAGIC("MATLAB 5.0"), "a MATLAB file; " SAVE_AS_CSV},
    {MAGIC("SQLite format 3"), "an SQLite database; " SAVE_AS_CSV},
    {MAGIC("$FL2"), "an SPSS file; " SAVE_AS_CSV},
    {MAGIC("<stata_dta>"), "a Stata file; " SAVE_AS_CSV},
    {MAGIC("RDX3\n"), "an R data file; " SAVE_AS_CSV},
    {MAGIC("\x80\x04\x95"), "a Python pickle; " SAVE_AS_CSV},
    {MAGIC("\x80\x05\x95"), "a Python pickle; " SAVE_AS_CSV},
    {MAGIC("\x93NUMPY"), "a NumPy array, and text is needed here"},
    {MAGIC("%PDF-"), "a PDF document, and text is needed here"},
    {MAGIC("\x89PNG"), "a PNG image, and text is needed here"},
    {MAGIC("\xff\xd8\xff"), "a JPEG image, and text is needed here"},
    {MAGIC("BZh91AY"), "a bzip2 archive; " UNPACK},
    {MAGIC("\xfd\x37zXZ"), "an xz archive; " UNPACK},
    {MAGIC("\x28\xb5\x2f\xfd"), "a Zstandard archive; " UNPACK},
    {MAGIC("7z\xbc\xaf"), "a 7-Zip archive; " UNPACK},
    {MAGIC("version https://git-lfs"), "a Git LFS pointer; fetch the file with `git lfs pull`"},
};

static bool starts_with(const lathe_contents *contents, const char *magic, size_t length) {
    return contents->size >= length && memcmp(contents->bytes, magic, length) == 0;
}

static const char *binary_kind(const lathe_contents *contents) {
    if (starts_with(contents, MAGIC("PK\3\4"))) {
        bool workbook = memmem(contents->bytes, contents->size, MAGIC("xl/work")) ||
                        memmem(contents->bytes, contents->size, MAGIC("opendocument.spreadsheet"));
        return workbook ? "a spreadsheet workbook (xlsx or ods); save the sheet as CSV"
                        : "a zip archive; " UNPACK;
    }
    if (contents->size > 263 && memcmp(contents->bytes + 257, "ustar", 6) == 0)
        return "a tar archive; " UNPACK;
    for (size_t i = 0; i < LATHE_COUNT(binaries); i++)
        if (starts_with(contents, binaries[i].magic, binaries[i].length))
            return binaries[i].what;
    return NULL;
}

typedef lathe_text_form text_form;

static text_form find_form(const lathe_contents *contents) {
    if (starts_with(contents, MAGIC("\xef\xbb\xbf")))
        return (text_form){1, false, 3};
    if (starts_with(contents, MAGIC("\xff\xfe")))
        return starts_with(contents, MAGIC("\xff\xfe\0\0")) ? (text_form){4, false, 4}
                                                            : (text_form){2, false, 2};
    if (starts_with(contents, MAGIC("\xfe\xff")))
        return (text_form){2, true, 2};
    if (starts_with(contents, MAGIC("\0\0\xfe\xff")))
        return (text_form){4, true, 4};
    /* Without a mark, digits and delimiters give wide text away by the places of their zeros. */
    size_t zeros[4] = {0}, size = contents->size < SAMPLE ? contents->size / 4 * 4 : SAMPLE;
    for (size_t i = 0; i < size; i++)
        zeros[i % 4] += !contents->bytes[i];
    size_t even = zeros[0] + zeros[2], odd = zeros[1] + zeros[3];
    if (size && (zeros[0] == size / 4 || zeros[3] == size / 4) && even + odd > size / 2)
        return (text_form){4, zeros[0] > zeros[3], 0};
    if ((even + odd) * 16 > size && even + odd > 1 && (even > 4 * odd || odd > 4 * even))
        return (text_form){2, even > odd, 0};
    return (text_form){1, false, 0};
}

typedef struct {
    size_t wide, invalid, nuls; /* multi-byte characters, bytes outside any, and NULs */
} census;

/* Eight bytes from 1 to 127. */
static bool starts_with_ascii_word(const void *at, const void *end) {
    const uint64_t ones = 0x0101010101010101u;
    uint64_t word = 0;
    if ((const char *)end - (const char *)at >= 8)
        memcpy(&word, at, 8);
    return !((word | (word - ones)) & ones << 7);
}

static const char *skip_ascii(const char *at, const char *end) {
    enum { RUN = 64 };
    for (; end - at >= RUN; at += RUN) {
        uint8_t bits = 0;
        for (int i = 0; i < RUN; i++)
            bits |= (uint8_t)(at[i] | (at[i] - 1));
        if (bits & 0x80)
            break;
    }
    return at;
}

static census take_census(const lathe_contents *contents) {
    const char *at = contents->bytes, *end = at + contents->size;
    census found = {0};
    for (at = skip_ascii(at, end); at < end;) {
        if (starts_with_ascii_word(at, end)) {
            at += 8;
            continue;
        }
        int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)at, end - at, &code);
        found.wide += length > 1;
        found.invalid += length < 1 && !(contents->partial && end - at < 4);
        found.nuls += !*at;
        at += length < 1 ? 1 : length;
    }
    return found;
}

static int32_t from_windows_1252(uint8_t byte) {
    static const uint16_t upper[32] = {
        0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021, 0x2C6,  0x2030, 0x160,
        0x2039, 0x152,  0x8D,   0x17D,  0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    return byte >= 0x80 && byte < 0xA0 ? upper[byte - 0x80] : byte;
}

static uint32_t unit_at(const uint8_t *at, text_form form) {
    uint32_t value = 0;
    for (size_t i = 0; i < form.unit; i++)
        value = value << 8 | at[form.big_endian ? i : form.unit - 1 - i];
    return value;
}

/* Among single bytes UTF-8 stays what it is, so that files joined from both kinds come out right.
 */
static int32_t next_code_point(const uint8_t **at, const uint8_t *end, text_form form) {
    if (form.unit == 1) {
        int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate(*at, end - *at, &code);
        *at += length < 1 ? 1 : length;
        return length < 1 ? from_windows_1252((*at)[-1]) : code;
    }
    uint32_t code = unit_at(*at, form);
    *at += form.unit;
    if (form.unit == 2 && code >> 10 == 0x36 && end - *at >= 2 &&
        unit_at(*at, form) >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3FF) << 10) + (unit_at(*at, form) & 0x3FF);
        *at += 2;
    }
    return code <= 0x10FFFF && utf8proc_codepoint_valid((int32_t)code) ? (int32_t)code
                                                                       : REPLACEMENT;
}

static bool looks_binary(const lathe_contents *contents, text_form form) {
    const uint8_t *at = (const uint8_t *)contents->bytes, *end = at + contents->size;
    size_t odd = 0, padding = 0, seen = 0;
    for (; seen < SAMPLE && (size_t)(end - at) >= form.unit; seen++) {
        int32_t code = next_code_point(&at, end, form);
        padding += code == 0;
        odd += (code > 0 && code < '\a') || (code > '\r' && code < 26) || code == REPLACEMENT;
    }
    return (odd > 1 && odd * 50 > seen) || padding * 2 > seen;
}

/* NULs, which fixed-width exports leave as padding, are dropped. */
static bool transcode(lathe_contents *contents, text_form form, size_t bound, lathe_error *error) {
    uint8_t *text = lathe_alloc_data(bound + 1, 1, error), *out = text;
    if (!text)
        return false;
    const uint8_t *at = (const uint8_t *)contents->bytes, *end = at + contents->size;
    for (at += form.mark; (size_t)(end - at) >= form.unit;) {
        int32_t code = next_code_point(&at, end, form);
        if (code)
            out += utf8proc_encode_char(code, out);
    }
    lathe_contents old = *contents;
    contents->bytes = contents->block = text;
    contents->size = (size_t)(out - text);
    lathe_contents_free(&old);
    return true;
}

const char *lathe_text_form_find(const char *bytes, size_t size, lathe_text_form *form) {
    lathe_contents start = {.bytes = bytes, .size = size};
    *form = find_form(&start);
    const char *kind = binary_kind(&start);
    return kind || !looks_binary(&start, *form) ? kind : "a binary file, not text; " SAVE_AS_CSV;
}

/* Of the text up to the first NUL or byte that is not UTF-8. */
static size_t valid_utf8_size(const uint8_t *start, const uint8_t *end) {
    const uint8_t *at = start;
    while (at < end && *at) {
        int32_t code;
        utf8proc_ssize_t length = starts_with_ascii_word(at, end) ? 8
                                  : *at < 0x80                    ? 1
                                               : utf8proc_iterate(at, end - at, &code);
        if (length < 1)
            break;
        at += length;
    }
    return (size_t)(at - start);
}

size_t lathe_text_form_decode(lathe_text_form form, const char *bytes, size_t size, bool last,
                              lathe_buffer *out) {
    const uint8_t *start = (const uint8_t *)bytes, *at = start, *end = at + size;
    for (size_t needed = last ? form.unit : 4; (size_t)(end - at) >= needed;) {
        size_t valid = form.unit == 1 ? valid_utf8_size(at, end) : 0;
        if (valid) {
            lathe_buffer_bytes(out, at, valid);
            at += valid;
            continue;
        }
        uint8_t encoded[4];
        int32_t code = next_code_point(&at, end, form);
        if (code)
            lathe_buffer_bytes(out, encoded, (size_t)utf8proc_encode_char(code, encoded));
    }
    return (size_t)(at - start);
}

const char *lathe_narrow_encoding(int64_t foreign) {
    return foreign > 0 ? "Windows-1252" : "UTF-8";
}

bool lathe_decode_narrow(lathe_contents *contents, size_t mark, int64_t *foreign,
                         lathe_error *error) {
    census found = take_census(contents);
    *foreign = (int64_t)found.invalid - (int64_t)found.wide;
    contents->encoding = lathe_narrow_encoding(*foreign);
    if (found.invalid || found.nuls)
        return transcode(contents, (text_form){1, false, mark},
                         contents->size + 2 * found.invalid + 6, error);
    contents->bytes += mark;
    contents->size -= mark;
    return true;
}

bool lathe_decode_text(lathe_contents *contents, const char *name, lathe_error *error) {
    text_form form;
    const char *kind = lathe_text_form_find(contents->bytes, contents->size, &form);
    if (kind)
        return lathe_refuse(error, "%s: this is %s", name, kind);
    if (form.unit > 1) {
        contents->encoding = form.unit == 2 ? "UTF-16" : "UTF-32";
        return transcode(contents, form, contents->size / 2 * 3, error);
    }
    return lathe_decode_narrow(contents, form.mark, &(int64_t){0}, error);
}

bool lathe_read_text(lathe_contents *contents, const char *path, const lathe_read_options *options,
                     lathe_error *error) {
    return lathe_read_bytes(contents, path, options, error) &&
           lathe_decode_text(contents, path, error);
}
