/* Writes the pruned folder, one tensor at a time. What stays is copied byte for byte. */
#include "methods/moe/layout.h"

static const bool *kept_in(const lathe_moe_layout *layout, const bool *kept, int layer) {
    return kept + (size_t)layer * (size_t)layout->shape.experts;
}

static int survivors(const lathe_moe_layout *layout, const bool *kept, int layer) {
    return lathe_moe_count_kept(kept_in(layout, kept, layer), (size_t)layout->shape.experts);
}

bool lathe_moe_check_surgery(const lathe_moe_layout *layout, lathe_moe_surgery surgery,
                             lathe_error *error) {
    if (!surgery.drop)
        return true;
    const lathe_json *config = lathe_moe_expert_config(layout->folder->config);
    int left = survivors(layout, surgery.kept, 0);
    for (int layer = 1; layer < layout->shape.layers; layer++)
        if (survivors(layout, surgery.kept, layer) != left)
            return lathe_refuse(
                error,
                "router: drop would leave %d experts in layer 0 and %d in layer %d, "
                "but config.json holds one count; use router=zero",
                left, survivors(layout, surgery.kept, layer), layer);
    int needed = (int)lathe_json_get_int(config, "num_experts_per_tok", 1);
    if (left < needed)
        return lathe_refuse(error,
                            "router: drop would leave %d in a layer, but num_experts_per_tok "
                            "is %d; keep more, or use router=zero",
                            left, needed);
    LATHE_JSON_EACH (entry, config)
        if (lathe_moe_states_count(entry))
            return true;
    return lathe_refuse(error, "router: drop must update num_local_experts or num_experts, and "
                               "config.json has neither; add it, or use router=zero");
}

/* How many of a tensor's elements are stored. */
static double stored_share(const lathe_moe_layout *layout, lathe_moe_surgery surgery,
                           const lathe_moe_part *part, int64_t elements) {
    if (!surgery.kept || !surgery.drop || part->role == LATHE_MOE_OTHER)
        return (double)elements;
    if (part->role == LATHE_MOE_EXPERT)
        return kept_in(layout, surgery.kept, part->layer)[part->expert] ? (double)elements : 0;
    int64_t row = elements / layout->shape.experts;
    return (double)row * survivors(layout, surgery.kept, part->layer);
}

double lathe_moe_elements(const lathe_moe_layout *layout, lathe_moe_surgery surgery) {
    double total = 0;
    for (const lathe_moe_part *part = layout->parts; part < layout->parts + layout->count; part++)
        total += stored_share(layout, surgery, part, lathe_array_count(part->array));
    return total;
}

/* The survivors take the first names, so the last names go. */
static void shrink(const lathe_moe_layout *layout, int left, lathe_model_writer *writer) {
    for (const lathe_moe_part *part = layout->parts; part < layout->parts + layout->count; part++) {
        lathe_array form = *part->array;
        form.shape[0] = left;
        if (part->role == LATHE_MOE_EXPERT && part->expert >= left)
            lathe_model_writer_drop(writer, part->name);
        else if (part->role != LATHE_MOE_EXPERT && part->role != LATHE_MOE_OTHER)
            lathe_model_writer_declare(writer, part->name, form);
    }
}

static void write_config(const lathe_model_files *folder, int left, lathe_model_writer *writer) {
    lathe_json *config = lathe_json_copy(folder->config);
    LATHE_JSON_EACH (entry, lathe_moe_expert_config(folder->config))
        if (lathe_moe_states_count(entry))
            lathe_json_set_number(lathe_moe_expert_config(config), entry->key, left);
    lathe_model_writer_json(writer, "config.json", config);
    lathe_json_free(config);
}

static bool write_part(const lathe_moe_layout *layout, lathe_moe_surgery surgery,
                       const lathe_moe_part *part, lathe_model_writer *writer) {
    const bool *kept = kept_in(layout, surgery.kept, part->layer);
    if (part->role == LATHE_MOE_OTHER || (!surgery.drop && part->role < LATHE_MOE_FUSED))
        return lathe_model_writer_bytes(writer, part->name, part->array->data);
    if (part->role == LATHE_MOE_EXPERT) {
        if (!kept[part->expert])
            return surgery.drop || lathe_model_writer_bytes(writer, part->name, NULL);
        int place = surgery.drop ? lathe_moe_count_kept(kept, (size_t)part->expert) : part->expert;
        char *name = lathe_moe_part_name(part, place);
        bool ok = lathe_model_writer_bytes(writer, name, part->array->data);
        free(name);
        return ok;
    }
    const void **rows = lathe_alloc((size_t)layout->shape.experts, sizeof *rows);
    for (int expert = 0, place = 0; expert < layout->shape.experts; expert++)
        if (kept[expert] || !surgery.drop)
            rows[place++] = kept[expert] ? lathe_moe_row_of(part->array, expert).data : NULL;
    bool ok = lathe_model_writer_rows(writer, part->name, rows);
    free(rows);
    return ok;
}

bool lathe_moe_rewrite(const lathe_moe_layout *layout, lathe_moe_surgery surgery,
                       const lathe_json *record, const char *path, lathe_moe_progress progress,
                       lathe_error *error) {
    lathe_model_writer *writer = lathe_model_writer_open(path, layout->folder);
    int left = survivors(layout, surgery.kept, 0);
    if (surgery.drop && left < layout->shape.experts) {
        shrink(layout, left, writer);
        write_config(layout->folder, left, writer);
    }
    bool ok = lathe_model_writer_json(writer, LATHE_MOE_RECORD, record);
    for (size_t i = 0; ok && !error->code && i < layout->count; i++)
        ok = lathe_moe_go_on(progress, (double)i / (double)layout->count, error) &&
             write_part(layout, surgery, &layout->parts[i], writer);
    if (!error->code)
        return lathe_model_writer_commit(writer, error);
    lathe_model_writer_discard(writer);
    return false;
}
