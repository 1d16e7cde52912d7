/* The views that all tasks share: a round's picture, its reply, and the grid of rounds. */
#ifndef LATHE_METHODS_PIVOT_VIEWS_H
#define LATHE_METHODS_PIVOT_VIEWS_H

#include "methods/pivot/human.h"

/* A chart's caption is fixed, so it cannot know the selector. */
#define LATHE_PIVOT_CHART_NOTE                                                                     \
    "With selector=simulated: Picked by a simulated selector, not a model."

/* An overview has room for two panes: the picture, and the reply or a task's own. */
#define LATHE_PIVOT_FIRST_VIEWS(reply_in_overview)                                                 \
    {"picture", "The round", .overview = true, .editor = &lathe_pivot_pick_editor}, {              \
        "reply", "The reply", .overview = (reply_in_overview)                                      \
    }
#define LATHE_PIVOT_LAST_VIEWS                                                                     \
    {"rounds", "Instances by rounds", .overview = false}, {                                        \
        "spread", "Spread and error, instance after instance", "std,error",                        \
            "share of the box's diagonal", .caption = LATHE_PIVOT_CHART_NOTE                       \
    }

/* The round that was answered last, and the answer if the search is over. */
void lathe_pivot_show_search(lathe_pivot_session *session);
/* A round that waits for a person. */
void lathe_pivot_show_question(lathe_pivot_session *session, const lathe_pivot_round *round,
                               const char *text);
/* A view whose title carries the stand-in's mark. */
lathe_view *lathe_pivot_view_new(const lathe_pivot_session *session, lathe_view_kind kind,
                                 const char *title);

#endif
