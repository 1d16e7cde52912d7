#include "plot/ladder.h"

#include <math.h>

lathe_ladder lathe_ladder_fit(const lathe_view *view, double room) {
    lathe_ladder ladder = {.view = view};
    ladder.lanes =
        (size_t)fmin(fmin(fmax(room, 1), LATHE_LADDER_MOST_LANES), (double)view->series_count);
    while (ladder.leader < view->series_count &&
           view->series[ladder.leader]->style != LATHE_STYLE_LINE)
        ladder.leader++;
    for (size_t lane = 0; lane < ladder.lanes; lane++)
        ladder.series[lane] = lane;
    if (ladder.leader < view->series_count && ladder.leader >= ladder.lanes)
        ladder.series[ladder.lanes - 1] = ladder.leader;
    return ladder;
}

lathe_rung lathe_ladder_rung(const lathe_view *view, size_t series, size_t column) {
    const lathe_series *placed = view->series[series];
    size_t at = lathe_series_find_row(placed, column);
    double row = at < placed->count ? placed->y[at] : NAN, rows = (double)view->rows.count;
    if (!(row >= 0 && row < rows))
        return (lathe_rung){0, -1, -1};
    double low = placed->low ? fmin(placed->low[at], row) : row;
    double high = placed->low ? fmax(placed->high[at], row) : row;
    return (lathe_rung){(int)fmax(low, 0), (int)row, (int)fmin(high, rows - 1)};
}

int lathe_ladder_lane(const lathe_ladder *ladder, size_t series) {
    for (size_t lane = 0; lane < ladder->lanes; lane++)
        if (ladder->series[lane] == series)
            return (int)lane;
    return -1;
}

lathe_ladder_crowd lathe_ladder_crowd_at(const lathe_ladder *ladder, size_t row, size_t column) {
    lathe_ladder_crowd crowd = {0};
    for (int leading = 1; leading >= 0; leading--)
        for (size_t s = 0; s < ladder->view->series_count; s++)
            if ((s == ladder->leader) == leading &&
                lathe_ladder_rung(ladder->view, s, column).row == (int)row)
                *LATHE_PUSH(crowd.series, crowd.count) = s;
    return crowd;
}

char *lathe_ladder_landmarks(const lathe_view *view, size_t row, size_t column) {
    lathe_buffer text = {0};
    for (size_t i = 0; i < view->mark_count; i++) {
        const lathe_mark *mark = &view->marks[i];
        if (mark->kind == LATHE_MARK_POINT && mark->label && mark->x == (double)column &&
            mark->y == (double)row)
            lathe_buffer_format(&text, "%s%s", text.length ? ", " : "", mark->label);
    }
    return lathe_buffer_take(&text);
}
