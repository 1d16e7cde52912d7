#include "methods/moe/layout.h"

#include "tensor/half.h"

#define DIGITS "0123456789"

enum { MOST_EXPERTS = 1 << 14 };

static const char *const router_endings[] = {".gate.weight", ".router.classifier.weight"};

/* Runs of digits compare as numbers, so 2 comes before 10. */
static int natural_order(const void *left, const void *right) {
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    for (; *a && *b; a++, b++) {
        size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);
        if (a_digits && b_digits && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b)
            break;
    }
    return (unsigned char)*a - (unsigned char)*b;
}

/* A gate is a router only beside experts: dense models have gates too. */
static void find_modules(lathe_moe_layout *layout) {
    const lathe_state *tensors = &layout->folder->tensors;
    lathe_strings *modules = &layout->modules, seen = {0};
    for (size_t i = 0; i < tensors->count; i++) {
        const char *name = tensors->items[i].name, *experts = strstr(name, ".experts.");
        char *module = experts ? lathe_copy_bytes(name, (size_t)(experts - name)) : NULL;
        if (module && lathe_strings_find(&seen, module) < 0)
            lathe_strings_add(&seen, module);
        free(module);
    }
    for (size_t i = 0; i < seen.count; i++) {
        bool routed = false;
        for (size_t ending = 0; ending < LATHE_COUNT(router_endings); ending++) {
            char *router = lathe_format("%s%s", seen.items[i], router_endings[ending]);
            routed = routed || lathe_state_find(tensors, router);
            free(router);
        }
        if (routed)
            lathe_strings_add(modules, seen.items[i]);
    }
    lathe_strings_free(&seen);
    if (modules->count)
        qsort(modules->items, modules->count, sizeof *modules->items, natural_order);
}

/* `rest` follows "P.experts.". */
static bool place_expert(lathe_moe_part *part, const char *rest) {
    if (lathe_listed("gate_up_proj,down_proj,gate_up_proj_bias,down_proj_bias", rest)) {
        part->role = LATHE_MOE_FUSED;
        return true;
    }
    rest += lathe_starts_with(rest, "expert_") ? strlen("expert_") : 0;
    size_t digits = strspn(rest, DIGITS);
    if (!digits || digits > 8 || (*rest == '0' && digits > 1) || rest[digits] != '.')
        return false;
    part->role = LATHE_MOE_EXPERT;
    part->expert = (int)strtol(rest, NULL, 10);
    part->number_at = (size_t)(rest - part->name);
    part->suffix_at = part->number_at + digits;
    return true;
}

/* False for an expert's tensor that has no place. */
static bool place(const lathe_strings *modules, lathe_moe_part *part) {
    for (size_t layer = 0; layer < modules->count; layer++) {
        const char *module = modules->items[layer];
        if (!lathe_starts_with(part->name, module) || part->name[strlen(module)] != '.')
            continue;
        const char *rest = part->name + strlen(module);
        part->layer = (int)layer;
        if (lathe_starts_with(rest, ".experts."))
            return place_expert(part, rest + strlen(".experts."));
        if (lathe_same(rest, router_endings[0]) || lathe_same(rest, router_endings[1]))
            part->role = LATHE_MOE_ROUTER;
        else if (lathe_starts_with(rest, ".gate.") || lathe_starts_with(rest, ".router.") ||
                 lathe_same(rest, ".expert_bias") ||
                 lathe_ends_with(rest, ".e_score_correction_bias"))
            part->role = LATHE_MOE_ROUTER_BIAS;
        if (part->role)
            return true;
    }
    return !strstr(part->name, ".experts.");
}

static bool refuse_part(const lathe_moe_part *part, const char *why, lathe_error *error) {
    return lathe_refuse(error, "cannot place the expert tensor '%s': %s", part->name, why);
}

static bool count_experts(lathe_moe_layout *layout, lathe_error *error) {
    for (const lathe_moe_part *part = layout->parts; part < layout->parts + layout->count; part++) {
        const lathe_array *array = part->array;
        if (part->role != LATHE_MOE_ROUTER)
            continue;
        if (array->rank != 2 || !lathe_array_count(array) || array->shape[0] > MOST_EXPERTS)
            return lathe_refuse(error, "the router '%s' is not a matrix with a row for each expert",
                                part->name);
        if (layout->shape.experts && layout->shape.experts != array->shape[0])
            return lathe_refuse(error, "the router '%s' has %d experts, and another has %d",
                                part->name, (int)array->shape[0], layout->shape.experts);
        layout->shape.experts = (int)array->shape[0];
    }
    return true;
}

char *lathe_moe_part_name(const lathe_moe_part *part, int expert) {
    return lathe_format("%.*s%d%s", (int)part->number_at, part->name, expert,
                        part->name + part->suffix_at);
}

lathe_array lathe_moe_row_of(const lathe_array *array, int expert) {
    lathe_array row = lathe_vector(array->dtype, NULL, lathe_array_count(array) / array->shape[0]);
    row.data = (char *)array->data + (size_t)expert * lathe_array_bytes(&row);
    return row;
}

/* Each tensor is compared with the next expert's, round the ring, so all experts are alike. */
static bool check_sibling(const lathe_moe_layout *layout, const lathe_moe_part *part,
                          lathe_error *error) {
    if (part->expert >= layout->shape.experts)
        return refuse_part(part, "its router has no row for it", error);
    char *name = lathe_moe_part_name(part, (part->expert + 1) % layout->shape.experts);
    const lathe_array *own = part->array, *next = lathe_state_find(&layout->folder->tensors, name);
    bool alike = next && next->dtype == own->dtype && next->rank == own->rank &&
                 memcmp(next->shape, own->shape, (size_t)own->rank * sizeof *own->shape) == 0;
    char *why =
        alike ? NULL
              : lathe_format("'%s' %s", name, next ? "has another shape or type" : "is missing");
    if (why)
        refuse_part(part, why, error);
    free(why);
    free(name);
    return alike;
}

static bool check_part(const lathe_moe_layout *layout, const lathe_moe_part *part,
                       lathe_error *error) {
    if (part->role == LATHE_MOE_OTHER)
        return true;
    if (!lathe_stores_floats(part->array->dtype))
        return lathe_refuse(error,
                            "the expert tensor '%s' is %s; quantised weights are not supported",
                            part->name, lathe_dtype_name(part->array->dtype));
    if (part->role == LATHE_MOE_EXPERT)
        return check_sibling(layout, part, error);
    return (part->array->rank && part->array->shape[0] == layout->shape.experts) ||
           refuse_part(part, "its first axis is not as long as its router's", error);
}

bool lathe_moe_states_count(const lathe_json *entry) {
    return lathe_listed("num_local_experts,num_experts,n_routed_experts,moe_num_experts",
                        entry->key) &&
           entry->kind == LATHE_JSON_NUMBER;
}

lathe_json *lathe_moe_expert_config(const lathe_json *config) {
    lathe_json *inner = lathe_json_get(config, "text_config");
    LATHE_JSON_EACH (entry, lathe_json_is(inner, LATHE_JSON_OBJECT) ? inner : NULL)
        if (lathe_moe_states_count(entry))
            return inner;
    return (lathe_json *)config;
}

static bool check_config(const lathe_moe_layout *layout, lathe_error *error) {
    const lathe_json *config = lathe_moe_expert_config(layout->folder->config);
    if (lathe_json_get_int(config, "n_group", 1) > 1)
        return lathe_refuse(error, "its routing is limited to groups (n_group is above 1), which "
                                   "removing experts would break");
    LATHE_JSON_EACH (entry, config)
        if (lathe_moe_states_count(entry) && entry->number != layout->shape.experts)
            return lathe_refuse(error, "config.json has %s=%g, but each router has %d experts",
                                entry->key, entry->number, layout->shape.experts);
    return true;
}

bool lathe_moe_layout_find(lathe_moe_layout *layout, const lathe_model_files *folder,
                           lathe_error *error) {
    const lathe_state *tensors = &folder->tensors;
    *layout =
        (lathe_moe_layout){folder, .parts = lathe_alloc(tensors->count, sizeof *layout->parts),
                           .count = tensors->count};
    find_modules(layout);
    if (!layout->modules.count)
        return lathe_refuse(error,
                            "%s has no router (P.gate.weight or P.router.classifier.weight "
                            "beside P.experts), so it is no mixture of experts that Lathe knows",
                            folder->path);
    layout->shape = (lathe_moe_shape){(int)layout->modules.count, 0, 1};
    for (size_t i = 0; i < layout->count; i++) {
        layout->parts[i] =
            (lathe_moe_part){tensors->items[i].name, .array = &tensors->items[i].array};
        if (!place(&layout->modules, &layout->parts[i]))
            return refuse_part(&layout->parts[i],
                               "its name is of no known form, or it has no router", error);
    }
    bool ok = count_experts(layout, error) && check_config(layout, error);
    for (size_t i = 0; ok && i < layout->count; i++)
        ok = check_part(layout, &layout->parts[i], error);
    return ok;
}

void lathe_moe_layout_free(lathe_moe_layout *layout) {
    lathe_strings_free(&layout->modules);
    free(layout->parts);
    *layout = (lathe_moe_layout){0};
}
