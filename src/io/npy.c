/* NPY and IDX differ only in their headers: both go on with packed elements of one type. */
#include "io/npy.h"

#include "base/escape.h"
#include "base/number.h"
#include "tensor/half.h"

#include <math.h>

typedef struct {
    char kind;   /* NumPy's letter: b, i, u, f, S or U */
    size_t size; /* bytes of an element */
    bool big_endian, fortran;
} packing;

static lathe_dtype widened(packing p) {
    if (p.kind == 'f')
        return p.size == 8 ? LATHE_F64 : LATHE_F32;
    if (p.kind == 'b' || (p.kind == 'u' && p.size == 1))
        return LATHE_U8;
    bool small = p.kind == 'i' ? p.size <= 4 : p.kind == 'u' && p.size == 2;
    return small ? LATHE_I32 : LATHE_I64;
}

static char *unpack_text(const char *at, packing p) {
    if (p.kind == 'S')
        return lathe_copy_bytes(at, strnlen(at, p.size));
    lathe_buffer text = {0};
    for (size_t i = 0; i < p.size; i += 4) {
        uint64_t code = lathe_load_integer(at + i, 4, p.big_endian);
        if (code)
            lathe_utf8_add(&text, code <= 0x10FFFF ? (int32_t)code : 0xFFFD);
    }
    return lathe_buffer_take(&text);
}

/* False for a uint64 that no int64 can hold. */
static bool unpack_element(lathe_stored_array *stored, int64_t index, const char *at, packing p) {
    lathe_array *array = &stored->array;
    uint64_t bits = (uint64_t)index;
    if (p.kind == 'S' || p.kind == 'U')
        lathe_strings_take(&stored->texts, unpack_text(at, p));
    else
        bits = lathe_load_integer(at, p.size, p.big_endian);
    if (p.kind == 'i' && p.size < 8 && bits >> (8 * p.size - 1))
        bits |= UINT64_MAX << 8 * p.size;
    if (p.kind == 'f' && p.size == 2)
        lathe_floats_load(LATHE_F16, 1, &(uint16_t){(uint16_t)bits}, (float *)array->data + index);
    else if (array->dtype == LATHE_U8)
        ((uint8_t *)array->data)[index] = p.kind == 'b' ? bits != 0 : (uint8_t)bits;
    else if (array->dtype == LATHE_I32 || array->dtype == LATHE_F32)
        memcpy((char *)array->data + 4 * index, &(uint32_t){(uint32_t)bits}, 4);
    else
        memcpy((char *)array->data + 8 * index, &bits, 8);
    return p.kind != 'u' || bits <= INT64_MAX;
}

/* Where row-major element `index` lies when the first axis runs fastest. */
static int64_t fortran_position(const lathe_array *array, int64_t index) {
    int64_t position = 0;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        position = position * array->shape[axis] + index % array->shape[axis];
        index /= array->shape[axis];
    }
    return position;
}

static bool unpack(lathe_stored_array *stored, packing p, const char *bytes, size_t size,
                   lathe_error *error) {
    lathe_array *array = &stored->array;
    double promised = (double)p.size, span = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        promised *= (double)array->shape[axis];
        span *= fmax(1, (double)array->shape[axis]);
    }
    /* Without columns, rows take no bytes of the file, but each costs its reader something. */
    if (span > (promised > 0 ? 1e15 : 1e8) || promised > (double)size)
        return lathe_refuse(
            error, "the file is cut short or damaged: its header promises %s, and %s follow",
            lathe_format_bytes(span * (double)p.size).text, lathe_format_bytes((double)size).text);
    int64_t count = lathe_array_count(array);
    enum { STRING_BYTES = 48 }; /* the least that each takes, however short */
    if (strchr("SU", p.kind) &&
        !lathe_memory_fits((double)count * STRING_BYTES, lathe_memory_limit(), error))
        return false;
    array->dtype = widened(p);
    array->data = lathe_alloc_data((size_t)count, lathe_dtype_size(array->dtype), error);
    if (!array->data)
        return false;
    bool native = p.size == 1 || p.big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    bool same = p.size == lathe_dtype_size(array->dtype) &&
                (p.kind == 'f' || p.kind == 'i' || (p.kind == 'u' && p.size == 1));
    if (native && same && !p.fortran) {
        memcpy(array->data, bytes, lathe_array_bytes(array));
        return true;
    }
    for (int64_t i = 0; i < count; i++) {
        size_t position = (size_t)(p.fortran ? fortran_position(array, i) : i);
        if (!unpack_element(stored, i, bytes + position * p.size, p))
            return lathe_refuse(error, "a uint64 value is too large; save the array as float64");
    }
    return true;
}

/* What follows `'key':` in the header, which is a Python dictionary; "" if it is absent. */
static const char *header_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_packing(packing *p, const char *header, lathe_error *error) {
    const char *type = header_value(header, "descr");
    if (*type == '[')
        return lathe_refuse(error, "this is a record array; save it as CSV or as plain arrays");
    if (!*type || !strchr("<>|=", *type) || !type[1])
        return lathe_refuse(error, "the NPY header is damaged: it has no dtype");
    if (type[1] == 'O')
        return lathe_refuse(error, "this is an object array, and loading a pickle could run code; "
                                   "save it with astype(float) or astype(str)");
    long size = strtol(type + 2, NULL, 10);
    bool word = size == 2 || size == 4 || size == 8;
    bool known = strchr("SU", type[1])   ? size > 0 && size < 1 << 24
                 : strchr("iu", type[1]) ? word || size == 1
                 : type[1] == 'f'        ? word
                                         : type[1] == 'b' && size == 1;
    if (!known)
        return lathe_refuse(error, "dtype '%.*s' cannot be read; save the array as float64",
                            (int)strcspn(type, "'\""), type);
    *p = (packing){.kind = type[1],
                   .size = (size_t)size * (type[1] == 'U' ? 4 : 1),
                   .big_endian = *type == '>',
                   .fortran = *header_value(header, "fortran_order") == 'T'};
    return true;
}

static bool read_shape(lathe_array *array, const char *header, lathe_error *error) {
    const char *at = header_value(header, "shape");
    for (at = *at == '(' ? at + 1 : ""; *(at += strspn(at, "L, ")) != ')';) {
        if (*at < '0' || *at > '9')
            return lathe_refuse(error, "the NPY header is damaged: it has no valid shape");
        if (array->rank == LATHE_MAX_RANK)
            return lathe_refuse(error, "the array has more than %d axes", LATHE_MAX_RANK);
        char *end;
        array->shape[array->rank++] = strtoll(at, &end, 10);
        at = end;
    }
    return true;
}

bool lathe_is_npy(const char *bytes, size_t size) {
    return size >= 6 && memcmp(bytes, "\x93NUMPY", 6) == 0;
}

bool lathe_npy_parse(lathe_stored_array *stored, const char *bytes, size_t size,
                     lathe_error *error) {
    if (size < 12 || !lathe_is_npy(bytes, size) || bytes[6] < 1 || bytes[6] > 3)
        return lathe_refuse(error, "this is no NPY file of version 1, 2 or 3");
    size_t start = bytes[6] == 1 ? 10 : 12,
           length = lathe_load_integer(bytes + 8, start - 8, false);
    if (length > size - start)
        return lathe_refuse(error, "the file is cut short inside its header");
    char *header = lathe_copy_bytes(bytes + start, length);
    packing p = {0};
    bool ok = read_packing(&p, header, error) && read_shape(&stored->array, header, error) &&
              unpack(stored, p, bytes + start + length, size - start - length, error);
    free(header);
    return ok;
}

static const packing idx_types[] = {
    [0x08] = {'u', 1, true, false}, [0x09] = {'i', 1, true, false}, [0x0B] = {'i', 2, true, false},
    [0x0C] = {'i', 4, true, false}, [0x0D] = {'f', 4, true, false}, [0x0E] = {'f', 8, true, false},
};

bool lathe_is_idx(const char *bytes, size_t size) {
    const unsigned char *magic = (const unsigned char *)bytes;
    return size >= 4 && !magic[0] && !magic[1] && magic[2] < LATHE_COUNT(idx_types) &&
           idx_types[magic[2]].kind && magic[3] >= 1 && magic[3] <= LATHE_MAX_RANK;
}

bool lathe_idx_parse(lathe_stored_array *stored, const char *bytes, size_t size,
                     lathe_error *error) {
    size_t rank = (unsigned char)bytes[3], start = 4 + 4 * rank;
    if (size < start)
        return lathe_refuse(error, "the file is cut short inside its header");
    stored->array.rank = (int)rank;
    for (size_t axis = 0; axis < rank; axis++)
        stored->array.shape[axis] = (int64_t)lathe_load_integer(bytes + 4 + 4 * axis, 4, true);
    return unpack(stored, idx_types[(unsigned char)bytes[2]], bytes + start, size - start, error);
}
