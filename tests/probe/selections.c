/* A task whose table and bars have a detail view and actions. Linking this file registers it. */
#include "run/run.h"

static void show_fruit(lathe_run *run) {
    lathe_view *bars = lathe_view_new(LATHE_VIEW_BARS, "Fruit");
    for (int i = 1; i <= 40; i++) {
        char *name = lathe_format("fruit%d", i);
        lathe_view_add_bar(bars, name, i, NULL);
        free(name);
    }
    lathe_show(run, "table", lathe_view_as_table(bars));
    lathe_show(run, "bars", bars);
}

static lathe_view *describe(const lathe_inspection *request, lathe_error *error) {
    (void)error;
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, NULL);
    view->text = lathe_format("the %s %s is chosen, and %s is kept",
                              lathe_json_get_text(request->cursor, "kind", "-"),
                              lathe_json_get_text(request->cursor, "name", "-"),
                              lathe_config_text(request->config, "kept"));
    return view;
}

static lathe_json *keeping(const char *name) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "kept", name);
    return settings;
}

static lathe_json *keep(const lathe_action_request *request) {
    return keeping(lathe_json_get_text(request->cursor, "name", ""));
}

static lathe_json *drop(const lathe_action_request *request) {
    return lathe_same(lathe_json_get_text(request->values, "kept", ""), "none") ? NULL
                                                                                : keeping("none");
}

static const lathe_view_action actions[] = {
    {"keep", "Keep this fruit", keep}, {"drop", "Keep no fruit", drop}, {0}};

static const lathe_param params[] = {
    {"kept", LATHE_TEXT, "none", "a fruit to keep", .flags = LATHE_VIEW_ONLY}, {0}};

static const lathe_task task = {
    .name = "basket.show",
    .summary = "rows to select",
    .params = (const lathe_param *const[]){params, NULL},
    .views = (const lathe_view_spec[]){{"table", "Table", .overview = true, .detail = "about",
                                        .actions = actions},
                                       {"bars", "Bars", .detail = "about"},
                                       {"about", "About", .compute = describe},
                                       {0}},
    .run = show_fruit,
};

static const lathe_method basket = {
    .name = "basket",
    .summary = "try selections",
    .paper = "none",
    .bring = "nothing",
    .get = "rows",
    .demo = "basket.show",
    .tasks = (const lathe_task *const[]){&task, NULL},
};

__attribute__((constructor)) static void add_basket(void) {
    lathe_method_add(&basket);
}
