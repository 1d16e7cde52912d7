#include "tui/handoff.h"

#include "tui/popup.h"

const char *lathe_handoff_label(const lathe_task *task) {
    const lathe_handoff *first = task->handoffs;
    if (!first || !first->task)
        return NULL;
    return first[1].task || strchr(first->label, ',') ? "take further" : first->label;
}

/* `offers` holds {task, settings} by label. */
static void take_offer(lathe_screen *screen, const char *label, const lathe_json *offers) {
    const lathe_json *offer = lathe_json_get(offers, label);
    lathe_error error = {0};
    const lathe_task *task = lathe_task_find(lathe_json_get_text(offer, "task", ""), &error);
    if (!lathe_ui_complain(screen->ui, &error))
        lathe_open_task(screen->ui, task, lathe_json_get(offer, "settings"));
}

void lathe_hand_off(lathe_screen *screen, const lathe_config *config, const lathe_json *results,
                    const lathe_json *artifacts) {
    const lathe_handoff *handoffs = config->task->handoffs;
    lathe_json *offers = lathe_json_object();
    for (const lathe_handoff *handoff = handoffs; handoff->task; handoff++) {
        lathe_json *offer = lathe_json_set(offers, handoff->label, lathe_json_object());
        lathe_json_set_text(offer, "task", handoff->task);
        lathe_json_set(offer, "settings", handoff->settings(config, results, artifacts));
    }
    if (!handoffs[1].task) {
        take_offer(screen, handoffs->label, offers);
        lathe_json_free(offers);
        return;
    }
    lathe_popup *popup = lathe_popup_open(screen->ui, LATHE_POPUP_MENU, "Take this further", NULL,
                                          take_offer, offers);
    for (const lathe_handoff *handoff = handoffs; handoff->task; handoff++)
        lathe_popup_add(popup, (lathe_choice){.value = handoff->label, .detail = handoff->task});
}
