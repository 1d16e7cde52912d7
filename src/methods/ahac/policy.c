#include "methods/ahac/policy.h"

#include "io/metadata.h"

#include <math.h>

enum { MOST_OBSERVATIONS = 4 * AHAC_MOST_DOFS };

bool lathe_ahac_policy_open(lathe_ahac_policy *policy, lathe_ahac_design design, int observations,
                            int actions, int64_t rows, lathe_rng *rng, lathe_error *error) {
    design.widths[0] = observations;
    design.widths[design.layers] = design.extra = actions;
    *policy = (lathe_ahac_policy){.observations = observations, .actions = actions};
    policy->moments = lathe_alloc(2 * (size_t)observations + 1, sizeof(double));
    for (int i = 0; i <= observations; i++)
        policy->moments[observations + i] = i < observations ? 1 : 1e-4;
    if (!lathe_ahac_net_open(&policy->actor, &design, rows, false, rng, error))
        return false;
    for (int i = 0; i < actions; i++)
        lathe_ahac_policy_log_deviations(policy)[i] = design.normed ? -1 : 0;
    return true;
}

void lathe_ahac_policy_free(lathe_ahac_policy *policy) {
    lathe_ahac_net_free(&policy->actor);
    free(policy->moments);
    *policy = (lathe_ahac_policy){0};
}

void lathe_ahac_policy_scales(const lathe_ahac_policy *policy, double *scales) {
    for (int i = 0; i < policy->observations; i++)
        scales[i] = 1 / sqrt(policy->moments[policy->observations + i] + 1e-5);
}

void lathe_ahac_policy_look(const lathe_ahac_policy *policy, const lathe_ahac_batch *batch,
                            double *inputs) {
    double scales[MOST_OBSERVATIONS];
    lathe_ahac_policy_scales(policy, scales);
    for (int env = 0; env < batch->count; env++)
        for (int i = 0; i < policy->observations; i++)
            *inputs++ =
                (lathe_ahac_outcome(batch, env, AHAC_OBSERVATION + i) - policy->moments[i]) *
                scales[i];
}

void lathe_ahac_policy_absorb(lathe_ahac_policy *policy, const double *inputs, int64_t rows) {
    int n = policy->observations;
    double scales[MOST_OBSERVATIONS], *variance = policy->moments + n;
    lathe_ahac_policy_scales(policy, scales);
    variance[n] += (double)rows;
    double share = (double)rows / variance[n];
    for (int i = 0; i < n; i++) {
        double sum = 0, squares = 0;
        for (int64_t r = 0; r < rows; r++) {
            double gap = inputs[r * n + i] / scales[i];
            sum += gap;
            squares += gap * gap;
        }
        double moved = share * sum / (double)rows;
        policy->moments[i] += moved;
        variance[i] =
            fmax((1 - share) * variance[i] + share * squares / (double)rows - moved * moved, 0);
    }
}

static lathe_state name_arrays(const lathe_ahac_policy *policy) {
    lathe_state state = {0};
    int n = policy->observations;
    lathe_ahac_net_name_weights(&policy->actor, &state);
    lathe_state_add(
        &state, "log_std",
        lathe_vector(LATHE_F64, lathe_ahac_policy_log_deviations(policy), policy->actions));
    lathe_state_add(&state, "observation_mean", lathe_vector(LATHE_F64, policy->moments, n));
    lathe_state_add(&state, "observation_variance",
                    lathe_vector(LATHE_F64, policy->moments + n, n));
    return state;
}

bool lathe_ahac_policy_save(const lathe_ahac_policy *policy, const lathe_json *settings,
                            const char *path, lathe_error *error) {
    const lathe_ahac_design *design = &policy->actor.design;
    lathe_json *about = lathe_json_object();
    lathe_json_set_number(about, "format", 1);
    lathe_json *widths = lathe_json_set(about, "widths", lathe_json_array());
    for (int l = 0; l <= design->layers; l++)
        lathe_json_push(widths, lathe_json_number(design->widths[l]));
    lathe_json_set_bool(about, "layer_norm", design->normed);
    lathe_json_set(about, "settings", lathe_json_copy(settings));
    lathe_state state = name_arrays(policy);
    bool ok = lathe_metadata_save(path, &state, "ahac", about, error);
    lathe_state_free(&state);
    return ok;
}

static bool read_design(const lathe_json *about, lathe_ahac_design *design, lathe_error *error) {
    if (!about)
        return lathe_refuse(error, "it is not a policy that ahac.train saved");
    if (lathe_json_get_number(about, "format", 0) != 1)
        return lathe_refuse(error, "this Lathe reads policies of format 1 only");
    const lathe_json *widths = lathe_json_get(about, "widths");
    *design = (lathe_ahac_design){(int)lathe_json_count(widths) - 1,
                                  .normed = lathe_json_get_bool(about, "layer_norm", true)};
    bool ok = design->layers >= 1 && design->layers <= AHAC_MOST_DEPTH &&
              lathe_json_is(lathe_json_get(about, "settings"), LATHE_JSON_OBJECT);
    for (int l = 0; ok && l <= design->layers; l++) {
        double width = lathe_json_to_number(lathe_json_at(widths, (size_t)l), 0);
        ok = width >= 1 && width <= 4096;
        design->widths[l] = ok ? (int)width : 0;
    }
    return ok || lathe_refuse(error, "its description is damaged");
}

static bool copy_arrays(lathe_ahac_policy *policy, const lathe_state *from, lathe_error *error) {
    lathe_state state = name_arrays(policy);
    bool ok = true;
    for (size_t i = 0; ok && i < state.count; i++) {
        const lathe_array *to = &state.items[i].array,
                          *saved = lathe_state_find(from, state.items[i].name);
        ok =
            saved && saved->dtype == LATHE_F64 && lathe_array_count(saved) == lathe_array_count(to);
        if (ok)
            memcpy(to->data, saved->data, lathe_array_bytes(to));
        for (int64_t j = 0; ok && j < lathe_array_count(to); j++)
            ok = isfinite(((double *)to->data)[j]);
        if (!ok)
            lathe_refuse(error, "%s is missing or damaged", state.items[i].name);
    }
    lathe_state_free(&state);
    return ok;
}

lathe_json *lathe_ahac_policy_load(lathe_ahac_policy *policy, const char *path,
                                   lathe_error *error) {
    lathe_safetensors file;
    if (!lathe_safetensors_open(&file, path, error))
        return NULL;
    lathe_json *about = lathe_metadata_get(file.metadata, "ahac"), *settings = NULL;
    lathe_ahac_design design = {0};
    if (read_design(about, &design, error) &&
        lathe_ahac_policy_open(policy, design, design.widths[0], design.widths[design.layers], 1,
                               NULL, error) &&
        copy_arrays(policy, &file.state, error))
        settings = lathe_json_take(about, "settings");
    else
        lathe_error_at(error, "%s", path);
    lathe_json_free(about);
    lathe_safetensors_close(&file);
    return settings;
}
