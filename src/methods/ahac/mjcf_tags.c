/* Attributes, through the classes of defaults. */
#include "methods/ahac/mjcf.h"

#include "base/number.h"
#include "methods/ahac/algebra.h"

#include <math.h>

bool lathe_ahac_mjcf_refuse(lathe_ahac_mjcf *file, const lathe_ahac_element *element,
                            const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    const char *name = lathe_ahac_xml_get(element, "name");
    lathe_refuse(&file->error, "line %ld: <%.40s%s%.80s%s>: %s", element->line, element->tag,
                 name ? " name=\"" : "", name ? name : "", name ? "\"" : "", text);
    free(text);
    return false;
}

void lathe_ahac_mjcf_unsupported(lathe_ahac_mjcf *file, const lathe_ahac_element *element) {
    lathe_ahac_mjcf_refuse(file, element, "%.40s is not supported inside <%s>", element->tag,
                           element->parent->tag);
}

void lathe_ahac_mjcf_ignore(lathe_ahac_mjcf *file, const char *what) {
    if (lathe_strings_find(&file->robot->ignored, what) < 0)
        lathe_strings_add(&file->robot->ignored, what);
}

static const lathe_ahac_element *class_of(lathe_ahac_mjcf *file,
                                          const lathe_ahac_element *element) {
    const char *name = lathe_ahac_xml_get(element, "class");
    for (const lathe_ahac_element *above = element->parent; above && !name; above = above->parent)
        name = lathe_ahac_xml_get(above, "childclass");
    for (size_t i = 0; i < file->class_count; i++) {
        const lathe_ahac_element *class = file->classes[i];
        bool top = !lathe_same(class->parent->tag, "default");
        if (name && !lathe_same(name, "main") ? lathe_same(name, lathe_ahac_xml_get(class, "class"))
                                              : top)
            return class;
    }
    if (name && !lathe_same(name, "main"))
        lathe_ahac_mjcf_refuse(file, element, "there is no default class '%.80s'", name);
    return NULL;
}

static void add_layers(lathe_ahac_tag *tag, const lathe_ahac_element *class, const char *kinds) {
    AHAC_EACH_CHILD (layer, class) {
        if (!lathe_listed(kinds, layer->tag))
            continue;
        if (tag->count < AHAC_MOST_LAYERS)
            tag->layers[tag->count++] = layer;
        else
            lathe_ahac_mjcf_refuse(tag->file, class, "the classes nest too deeply; the limit is %d",
                                   AHAC_MOST_LAYERS - 1);
    }
}

lathe_ahac_tag lathe_ahac_tag_of(lathe_ahac_mjcf *file, const lathe_ahac_element *element,
                                 const char *kinds) {
    lathe_ahac_tag tag = {file, {element}, 1};
    const lathe_ahac_element *class = kinds ? class_of(file, element) : NULL;
    for (; class && lathe_same(class->parent->tag, "default"); class = class->parent)
        add_layers(&tag, class, kinds);
    for (size_t i = file->class_count; class && i--;) /* the top class may come in several parts */
        if (file->classes[i]->parent == class->parent)
            add_layers(&tag, file->classes[i], kinds);
    return tag;
}

const char *lathe_ahac_tag_text(const lathe_ahac_tag *tag, const char *name, const char *fallback) {
    for (int i = 0; i < tag->count; i++)
        if (lathe_ahac_xml_get(tag->layers[i], name))
            return lathe_ahac_xml_get(tag->layers[i], name);
    return fallback;
}

/* How many numbers there are, or -1 if there is anything else. */
static int parse_numbers(const char *text, int most, double *values) {
    for (int count = 0;; count++) {
        text += strspn(text, " \t\r\n");
        if (!*text)
            return count;
        char *end;
        double value = lathe_strtod(text, &end);
        if (end == text || !strchr(" \t\r\n", *end) || !(fabs(value) <= 1e12))
            return -1;
        if (count < most)
            values[count] = value;
        text = end;
    }
}

bool lathe_ahac_tag_numbers(const lathe_ahac_tag *tag, const char *name, int least, int most,
                            double *values) {
    bool found = false;
    for (int i = tag->count; i--;) {
        const char *text = lathe_ahac_xml_get(tag->layers[i], name);
        int count = text ? parse_numbers(text, most, values) : 0;
        if (text && (count < least || count > most))
            return lathe_ahac_mjcf_refuse(tag->file, tag->layers[i],
                                          "%s=\"%.80s\" should be %s%d number%s", name, text,
                                          least < most ? "up to " : "", most, most > 1 ? "s" : "");
        found |= text != NULL;
    }
    return found;
}

double lathe_ahac_tag_amount(const lathe_ahac_tag *tag, const char *name, double fallback) {
    if (lathe_ahac_tag_numbers(tag, name, 1, 1, &fallback) && fallback < 0)
        lathe_ahac_mjcf_refuse(tag->file, tag->layers[0], "%s cannot be negative", name);
    return fallback;
}

int lathe_ahac_tag_choice(const lathe_ahac_tag *tag, const char *name, const char *choices) {
    lathe_strings list = lathe_split(choices, ',');
    const char *text = lathe_ahac_tag_text(tag, name, list.items[0]);
    long index = lathe_strings_find(&list, text);
    if (index < 0)
        lathe_ahac_mjcf_refuse(tag->file, tag->layers[0], "%s=\"%.40s\" is not supported; only %s",
                               name, text, choices);
    lathe_strings_free(&list);
    return index < 0 ? 0 : (int)index;
}

bool lathe_ahac_tag_limits(const lathe_ahac_tag *tag, const char *flag, const char *name,
                           double *range) {
    range[0] = range[1] = 0;
    lathe_ahac_tag_numbers(tag, name, 2, 2, range);
    int choice = lathe_ahac_tag_choice(tag, flag, "auto,true,false");
    bool limited = choice == 1 || (choice == 0 && (range[0] != 0 || range[1] != 0));
    if (limited && range[0] >= range[1])
        lathe_ahac_mjcf_refuse(tag->file, tag->layers[0],
                               "it is limited, and needs a %s from low to high", name);
    return limited;
}

static bool is_off(const char *text) {
    return lathe_listed("false,none,auto", text) || !text[strspn(text, "0. ")];
}

void lathe_ahac_tag_check(const lathe_ahac_tag *tag, const char *read, const char *ignored,
                          const char *inert) {
    for (int i = 0; i < tag->count; i++)
        for (size_t j = 0; j < tag->layers[i]->names.count; j++) {
            const char *name = tag->layers[i]->names.items[j];
            if (lathe_listed(read, name) || lathe_listed("name,class", name))
                continue;
            if (lathe_listed(ignored, name) || lathe_listed("group,user,rgba,material", name))
                lathe_ahac_mjcf_ignore(tag->file, name);
            else if (!lathe_listed(inert, name) || !is_off(lathe_ahac_tag_text(tag, name, "")))
                lathe_ahac_mjcf_refuse(tag->file, tag->layers[i],
                                       "the attribute %.40s is not supported", name);
        }
}

double lathe_ahac_normalise(double *x, int count) {
    double squares = 0;
    for (int i = 0; i < count; i++)
        squares += x[i] * x[i];
    for (int i = 0; i < count && squares > 0; i++)
        x[i] /= sqrt(squares);
    return sqrt(squares);
}

/* Rounding errors become zeros, which then drop out of the equations. */
static void store_rotation(mat m, double *rotation) {
    for (int i = 0; i < 9; i++) {
        double entry = m.row[i / 3].at[i % 3].k;
        rotation[i] = fabs(entry - round(entry)) < 1e-15 ? round(entry) : entry;
    }
}

void lathe_ahac_rotation_to(const double *z, double *rotation) {
    double axis[3] = {-z[1], z[0], 0}, sine = lathe_ahac_normalise(axis, 3);
    if (sine < 1e-10)
        memcpy(axis, (double[]){1, 0, 0}, sizeof axis);
    store_rotation(mat_of_turn(axis, constant(atan2(sine, z[2]))), rotation);
}

/* Small letters turn about the moving axes, and capitals about the fixed ones. */
static mat euler_rotation(const lathe_ahac_mjcf *file, const double *angles) {
    mat m = mat_of((double[]){1, 0, 0, 0, 1, 0, 0, 0, 1});
    for (int i = 0; i < 3; i++) {
        char letter = file->euler_order[i];
        double axis[3] = {0};
        axis[letter - (letter >= 'x' ? 'x' : 'X')] = 1;
        mat turn = mat_of_turn(axis, constant(angles[i] * file->angle));
        m = letter >= 'x' ? mat_mul(&m, &turn) : mat_mul(&turn, &m);
    }
    return m;
}

enum { QUAT, EULER, AXISANGLE, XYAXES, ZAXIS, FORMS };

/* False if the numbers have no direction. */
static bool make_rotation(const lathe_ahac_mjcf *file, int form, double *x, double *rotation) {
    if (form != EULER && lathe_ahac_normalise(x, form == QUAT ? 4 : 3) < 1e-10)
        return false;
    if (form == QUAT) {
        term p[4] = {constant(x[0]), constant(x[1]), constant(x[2]), constant(x[3])};
        store_rotation(mat_of_quaternion(p), rotation);
    } else if (form == EULER) {
        store_rotation(euler_rotation(file, x), rotation);
    } else if (form == AXISANGLE) {
        store_rotation(mat_of_turn(x, constant(x[3] * file->angle)), rotation);
    } else if (form == ZAXIS) {
        lathe_ahac_rotation_to(x, rotation);
    } else {
        double along = x[0] * x[3] + x[1] * x[4] + x[2] * x[5];
        for (int i = 0; i < 3; i++)
            x[3 + i] -= along * x[i];
        if (lathe_ahac_normalise(x + 3, 3) < 1e-10)
            return false;
        mat axes = {{vec_of(x), vec_of(x + 3), cross(vec_of(x), vec_of(x + 3))}};
        store_rotation((mat){{column(&axes, 0), column(&axes, 1), column(&axes, 2)}}, rotation);
    }
    return true;
}

lathe_ahac_placement lathe_ahac_tag_placement(const lathe_ahac_tag *tag) {
    static const char *const names[] = {"quat", "euler", "axisangle", "xyaxes", "zaxis"};
    static const int counts[] = {4, 3, 4, 6, 3};
    lathe_ahac_placement placement = {.rotation = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
    lathe_ahac_tag_numbers(tag, "pos", 3, 3, placement.position);
    for (int i = 0, found = 0; i < tag->count && !found; i++) {
        lathe_ahac_tag layer = lathe_ahac_tag_of(tag->file, tag->layers[i], NULL);
        for (int form = 0; form < FORMS; form++) {
            double x[6] = {0};
            if (!lathe_ahac_tag_numbers(&layer, names[form], counts[form], counts[form], x))
                continue;
            if (found++)
                lathe_ahac_mjcf_refuse(tag->file, tag->layers[i], "%s is a second orientation",
                                       names[form]);
            if (!make_rotation(tag->file, form, x, placement.rotation))
                lathe_ahac_mjcf_refuse(tag->file, tag->layers[i], "%s has no direction",
                                       names[form]);
        }
    }
    return placement;
}
