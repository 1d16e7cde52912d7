#include "methods/pivot/words.h"

#include <ctype.h>
#include <math.h>

/* These bound the work on a reply that is all braces. */
enum { MOST_BRACES = 1024, LONGEST_OBJECT = 1 << 16 };

char *lathe_pivot_labels_text(const lathe_pivot_round *round) {
    if (round->count > 3 && round->labels[round->count - 1] == round->count)
        return lathe_format("1 to %d", round->count);
    lathe_buffer text = {0};
    for (int i = 0; i < round->count; i++)
        lathe_buffer_format(&text, "%s%d", i ? ", " : "", round->labels[i]);
    return lathe_buffer_take(&text);
}

void lathe_pivot_round_name(const lathe_pivot_round *round, char name[48]) {
    if (round->kind == LATHE_PIVOT_VOTE)
        snprintf(name, 48, "vote between instances");
    else if (round->kind == LATHE_PIVOT_FINAL)
        snprintf(name, 48, "instance %d, final pick", round->instance + 1);
    else
        snprintf(name, 48, "instance %d, round %d", round->instance + 1, round->turn + 1);
}

static char *usual_pattern(const lathe_pivot_space *space, int wanted) {
    const char *meaning =
        !space->moves
            ? "Each marks one place: its centre, or the end of its short line if it has one."
        : space->waypoints > 1
            ? "Each ends a path that the robot could follow, from where all the paths start."
            : "Each ends an arrow, which is a move that the robot could make.";
    const char *depth = space->axes == 3
                            ? " Blue, with a larger circle, comes towards the camera; red, with a "
                              "smaller circle, goes away from it."
                            : "";
    return lathe_format(
        "The picture has numbered circles drawn on it, labelled {labels}. %s%s\n\n"
        "Instruction: {instruction}\n\n"
        "Reason briefly about which circles suit the instruction. If none is exactly right, prefer "
        "the nearest. Then choose %s. End your reply with this JSON, with %s in the list, and "
        "write nothing after it:\n{\"points\": [...]}",
        meaning, depth, wanted > 1 ? "the best {k}, best first" : "the best one",
        wanted > 1 ? "their labels" : "its label");
}

char *lathe_pivot_prompt(const char *pattern, const lathe_pivot_space *space,
                         const lathe_pivot_round *round, const char *instruction) {
    char *usual = usual_pattern(space, round->wanted), *labels = lathe_pivot_labels_text(round);
    char *k = lathe_format("%d", round->wanted);
    const char *const fields[][2] = {
        {"{instruction}", instruction}, {"{k}", k}, {"{labels}", labels}};
    lathe_buffer text = {0};
    for (const char *at = pattern ? pattern : usual; *at;) {
        size_t i = 0;
        while (i < LATHE_COUNT(fields) && !lathe_starts_with(at, fields[i][0]))
            i++;
        if (i < LATHE_COUNT(fields)) {
            lathe_buffer_add(&text, fields[i][1]);
            at += strlen(fields[i][0]);
        } else {
            lathe_buffer_char(&text, *at++);
        }
    }
    if (round->tries) /* at temperature 0, the same words would get the same reply */
        lathe_buffer_format(&text,
                            "\n\nThis is attempt %d. The last reply named no circle on show: end "
                            "with {\"points\": [...]}, using only the labels %s.",
                            round->tries + 1, labels);
    free(usual);
    free(labels);
    free(k);
    return lathe_buffer_take(&text);
}

/* The length up to the brace that closes the one at `start`, or 0. */
static size_t balanced_length(const char *start) {
    int depth = 0;
    bool quoted = false;
    for (size_t i = 0; start[i] && i < LONGEST_OBJECT; i++) {
        if (quoted && start[i] == '\\' && start[i + 1])
            i++;
        else if (start[i] == '"')
            quoted = !quoted;
        else if (!quoted && start[i] == '{')
            depth++;
        else if (!quoted && start[i] == '}' && !--depth)
            return i + 1;
    }
    return 0;
}

/* Of two objects, the one that ends later: so an outer one, and not one inside it. */
static lathe_json *last_points(const char *reply) {
    lathe_json *points = NULL;
    size_t end = 0, braces = 0;
    for (size_t at = strlen(reply); at-- > 0 && braces < MOST_BRACES;) {
        if (reply[at] != '{')
            continue;
        braces++;
        size_t length = balanced_length(reply + at);
        if (!length || at + length <= end)
            continue;
        lathe_json *object = lathe_json_parse(reply + at, length, &(lathe_error){0});
        if (lathe_json_get(object, "points")) {
            lathe_json_replace(&points, lathe_json_take(object, "points"));
            end = at + length;
        }
        lathe_json_free(object);
    }
    return points;
}

/* 0, which is never on show, for anything but an integer or a string of digits. */
static int label_of(const lathe_json *item) {
    double number = item->kind == LATHE_JSON_NUMBER ? item->number : 0;
    if (item->kind == LATHE_JSON_STRING && !item->text[strspn(item->text, "0123456789")])
        number = (double)strtol(item->text, NULL, 10);
    return number >= 1 && number <= LATHE_PIVOT_MOST_MARKERS && number == floor(number)
               ? (int)number
               : 0;
}

int lathe_pivot_parse(const char *reply, const lathe_pivot_round *round, int *labels) {
    lathe_json *points = last_points(reply);
    if (points && points->kind != LATHE_JSON_ARRAY) {
        lathe_json *list = lathe_json_array();
        lathe_json_push(list, points);
        points = list;
    }
    bool taken[LATHE_PIVOT_MOST_MARKERS + 1] = {0};
    int count = 0;
    LATHE_JSON_EACH (item, points) {
        int label = label_of(item);
        if (count < round->wanted && !taken[label] && lathe_pivot_find(round, label) >= 0)
            labels[count++] = label;
        taken[label] = true;
    }
    lathe_json_free(points);
    return count;
}

const char *lathe_pivot_mention(const char *text, const char *word) {
    for (const char *at = text; (at = strcasestr(at, word)); at++)
        if ((at == text || !isalpha((unsigned char)at[-1])) &&
            !isalpha((unsigned char)at[strlen(word)]))
            return at;
    return NULL;
}
