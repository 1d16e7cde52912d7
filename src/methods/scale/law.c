#include "methods/scale/law.h"

#include "base/number.h"
#include "io/decode.h"
#include "numeric/order.h"

#include <math.h>

enum { FORMAT = 1 };

const char *const lathe_scale_coefficient_names[] = {"coef_a", "coef_b", "coef_e", "alpha", "beta"};
static const char *const axis_names[] = {"params", "tokens", "tokens_per_param"};

double lathe_scale_loss(const lathe_scale_law *law, double params, double tokens) {
    return law->e + law->a * pow(params, -law->alpha) + law->b * pow(tokens, -law->beta);
}

bool lathe_scale_law_falls(const lathe_scale_law *law) {
    return law->a > 0 && law->b > 0 && law->e >= 0 && law->alpha > 0 && law->beta > 0 &&
           isfinite(law->a + law->b + law->e + law->alpha + law->beta);
}

char *lathe_scale_law_text(const lathe_scale_law *law) {
    return lathe_format("L = %s + %s/N^%s + %s/D^%s", lathe_format_short(law->e, 4).text,
                        lathe_format_short(law->a, 4).text, lathe_format_short(law->alpha, 4).text,
                        lathe_format_short(law->b, 4).text, lathe_format_short(law->beta, 4).text);
}

bool lathe_scale_evidence_named(lathe_scale_evidence *evidence, const char *name) {
    /* Few of Chinchilla's runs were trained for long, so its laws are trusted to 100 tokens a
     * parameter. That threshold is Lathe's own. */
    static const lathe_scale_evidence known[] = {
        {.law = {{406.4, 410.7, 1.69, 0.336, 0.283}},
         .name = "chinchilla",
         .fitted = {{0, INFINITY}, {0, INFINITY}, {0, 100}}},
        {.law = {{477.83, 2143.4, 1.81722, 0.34731, 0.36717}},
         .name = "epoch",
         .fitted = {{0, INFINITY}, {0, INFINITY}, {0, 100}}},
        {.law = {{35.388, 133.02, 1.46296, 0.17884, 0.23160}},
         .name = "sardana",
         .fitted = {{1.51e8, 6.05e9}, {1.51e9, 1.51e12}, {10, 10000}}},
    };
    for (size_t i = 0; i < LATHE_COUNT(known); i++)
        if (lathe_same(name, known[i].name)) {
            *evidence = lathe_scale_evidence_copy(&known[i]);
            return evidence->identifiable = true;
        }
    return false;
}

static bool read_draws(lathe_scale_evidence *evidence, const lathe_json *draws,
                       lathe_error *error) {
    evidence->draws = lathe_alloc(lathe_json_count(draws), sizeof *evidence->draws);
    LATHE_JSON_EACH (row, draws) {
        lathe_scale_law *draw = &evidence->draws[evidence->draw_count++];
        for (size_t i = 0; i < LATHE_SCALE_COEFFICIENTS; i++)
            if (isnan(draw->at[i] = lathe_json_to_number(lathe_json_at(row, i), NAN)))
                return lathe_refuse(error, "draw %zu is not a list of five numbers",
                                    evidence->draw_count);
    }
    return true;
}

static bool read_evidence(lathe_scale_evidence *evidence, const lathe_json *json,
                          lathe_error *error) {
    if (lathe_json_get_number(json, "format", FORMAT) > FORMAT)
        return lathe_refuse(error, "it was written by a newer Lathe");
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++) {
        const char *name = lathe_scale_coefficient_names[i];
        if (isnan(evidence->law.at[i] = lathe_json_get_number(json, name, NAN)))
            return lathe_refuse(error, "it has no number '%s'", name);
    }
    for (int i = 0; i < LATHE_SCALE_AXES; i++) {
        const lathe_json *span = lathe_json_get(lathe_json_get(json, "fitted"), axis_names[i]);
        evidence->fitted[i].low = lathe_json_to_number(lathe_json_at(span, 0), 0);
        evidence->fitted[i].high = lathe_json_to_number(lathe_json_at(span, 1), INFINITY);
    }
    evidence->identifiable = lathe_json_get_bool(json, "identifiable", true);
    lathe_replace(&evidence->name, lathe_json_get_text(json, "name", NULL));
    return read_draws(evidence, lathe_json_get(json, "draws"), error);
}

bool lathe_scale_evidence_load(lathe_scale_evidence *evidence, const char *path,
                               lathe_error *error) {
    lathe_contents text = {0};
    lathe_json *json = lathe_read_text(&text, path, NULL, error)
                           ? lathe_json_parse(text.bytes, text.size, error)
                           : NULL;
    bool ok = json && read_evidence(evidence, json, error);
    if (!ok)
        lathe_error_at(error,
                       "%s is not a law as scale.fit saves it (a table of runs goes in data)",
                       lathe_path_name(path));
    if (!evidence->name)
        evidence->name = lathe_copy(lathe_path_name(path));
    lathe_json_free(json);
    lathe_contents_free(&text);
    return ok;
}

bool lathe_scale_evidence_save(const lathe_scale_evidence *evidence, const char *path,
                               lathe_error *error) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "format", FORMAT);
    lathe_json_set_text(json, "name", evidence->name);
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++)
        lathe_json_set_number(json, lathe_scale_coefficient_names[i], evidence->law.at[i]);
    lathe_json_set_bool(json, "identifiable", evidence->identifiable);
    lathe_json *fitted = lathe_json_set(json, "fitted", lathe_json_object());
    for (int i = 0; i < LATHE_SCALE_AXES; i++) {
        double span[] = {evidence->fitted[i].low, evidence->fitted[i].high};
        lathe_json_set(fitted, axis_names[i], lathe_json_numbers(span, 2));
    }
    lathe_json *draws = lathe_json_set(json, "draws", lathe_json_array());
    for (size_t i = 0; i < evidence->draw_count; i++)
        lathe_json_push(draws, lathe_json_numbers(evidence->draws[i].at, LATHE_SCALE_COEFFICIENTS));
    bool ok = lathe_json_save(json, path, LATHE_WRITE_DURABLE, error);
    lathe_json_free(json);
    return ok;
}

lathe_scale_evidence lathe_scale_evidence_copy(const lathe_scale_evidence *evidence) {
    lathe_scale_evidence copy = *evidence;
    copy.name = lathe_copy(evidence->name);
    copy.draws = copy.draw_count
                     ? lathe_duplicate(evidence->draws, copy.draw_count, sizeof *copy.draws)
                     : NULL;
    return copy;
}

void lathe_scale_evidence_free(lathe_scale_evidence *evidence) {
    free(evidence->name);
    free(evidence->draws);
    *evidence = (lathe_scale_evidence){0};
}

char *lathe_scale_beyond(const lathe_scale_evidence *evidence, double params, double tokens) {
    static const char *const units[] = {"parameters", "tokens", "tokens a parameter"};
    const double values[] = {params, tokens, tokens / params}, slack = 1 + 1e-9;
    lathe_buffer words = {0};
    for (int i = 0; i < LATHE_SCALE_AXES; i++) {
        lathe_scale_span span = evidence->fitted[i];
        bool above = values[i] > span.high * slack;
        if (above || values[i] * slack < span.low)
            lathe_buffer_format(&words, "%s%s %s (the law's runs %s at %s)",
                                words.length ? ", " : "", lathe_format_count(values[i]).text,
                                units[i], above ? "end" : "start",
                                lathe_format_count(above ? span.high : span.low).text);
    }
    return words.data;
}

lathe_scale_span lathe_scale_interval(double *values, size_t count) {
    lathe_sort(values, count);
    return (lathe_scale_span){lathe_quantile(values, count, 0.025),
                              lathe_quantile(values, count, 0.975)};
}

lathe_scale_span lathe_scale_coefficient_interval(const lathe_scale_evidence *evidence, int which) {
    double *values = lathe_alloc(evidence->draw_count, sizeof *values);
    for (size_t i = 0; i < evidence->draw_count; i++)
        values[i] = evidence->draws[i].at[which];
    lathe_scale_span interval = lathe_scale_interval(values, evidence->draw_count);
    free(values);
    return interval;
}
