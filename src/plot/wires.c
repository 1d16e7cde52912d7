/* A* over (cell, heading), and then each wire is lifted and laid again among the others. */
#include "plot/wires.h"

#include <limits.h>

/* Costs, in columns. */
enum {
    ROW = 2,
    TURN = 14,
    CROSSING = 40,
    BY_A_BOX = 8, /* it takes a place where another wire could end */
    CRAMPED = 7,  /* an upright wire with something in the next column is hard to follow */
    SIDEWAYS = 4, /* for each end that is across the flow */
    BACKWARDS = 70,
    BENT_ARROW = 30,
    LOST = 900,
};
enum { RESCUES = 3, ROUNDS = 2, EFFORT = 200000 /* states searched while settling */ };
enum { LEVEL = 1, UPRIGHT = 2, TAKEN = LEVEL | UPRIGHT }; /* how a cell is used */

static const int step_x[] = {1, 0, -1, 0}, step_y[] = {0, 1, 0, -1};

typedef struct {
    int estimate, state;
} candidate;

typedef struct {
    lathe_board *board;
    uint8_t *used, *by_a_box; /* by cell */
    int *cost, *before;       /* by state, which is 4 * cell + heading */
    int *visit, search;       /* a state's cost counts only if it was visited in this search */
    long effort;
    candidate *heap;
    size_t heap_count, heap_room;
} router;

static void heap_add(router *r, candidate item) {
    if (r->heap_count == r->heap_room)
        r->heap = lathe_realloc(r->heap, r->heap_room = 2 * r->heap_room + 256, sizeof item);
    size_t at = r->heap_count++;
    for (; at && r->heap[(at - 1) / 2].estimate > item.estimate; at = (at - 1) / 2)
        r->heap[at] = r->heap[(at - 1) / 2];
    r->heap[at] = item;
}

static candidate heap_take(router *r) {
    candidate top = r->heap[0], last = r->heap[--r->heap_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < r->heap_count; at = child) {
        child += child + 1 < r->heap_count && r->heap[child + 1].estimate < r->heap[child].estimate;
        if (r->heap[child].estimate >= last.estimate)
            break;
        r->heap[at] = r->heap[child];
    }
    r->heap[at] = last;
    return top;
}

static int use_at(const router *r, int x, int y) {
    const lathe_board *board = r->board;
    return x < 0 || y < 0 || x >= board->width || y >= board->height
               ? TAKEN
               : r->used[y * board->width + x];
}

static int axis_of(int heading) {
    return heading % 2 ? UPRIGHT : LEVEL;
}

/* Lays a wire, or lifts one that is laid. Only its straight middle may be crossed. */
static void toggle(router *r, const lathe_wire *wire) {
    for (size_t i = 0; i < wire->count; i++) {
        lathe_wire_cell cell = wire->cells[i];
        bool open = cell.in == cell.out && i > 0 && i + 1 < wire->count;
        r->used[cell.y * r->board->width + cell.x] ^= open ? axis_of((int)cell.in) : TAKEN;
    }
}

/* Of leaving or reaching a box at column x: a little less in its middle. */
static int end_cost(const router *r, lathe_box box, int x, int heading) {
    int against = (heading - (int)r->board->flow + 4) % 4;
    int off_centre = heading % 2 ? abs(2 * (x - box.x) + 1 - box.width) * 6 / box.width : 0;
    return (against == 2 ? BACKWARDS : against ? SIDEWAYS : 0) + off_centre;
}

static int distance_to(lathe_box box, int x, int y) {
    int across = x < box.x ? box.x - x : x >= box.x + box.width ? x - box.x - box.width + 1 : 0;
    int down = abs(y - box.y);
    return across + ROW * down + (across && down ? TURN : 0) - ROW;
}

static int cell_cost(const router *r, int x, int y, int heading) {
    int by_a_box = r->by_a_box[y * r->board->width + x] > 0;
    int cramped = 0;
    for (int side = -1; heading % 2 && side <= 1; side += 2)
        cramped += use_at(r, x + side, y) >= UPRIGHT;
    return (heading % 2 ? ROW : 1) + (use_at(r, x, y) ? CROSSING * (1 + by_a_box) : 0) +
           by_a_box * BY_A_BOX + cramped * CRAMPED;
}

/* What the search would charge for a wire that is lifted. */
static int wire_cost(const router *r, const lathe_wire *wire) {
    if (!wire->count)
        return LOST;
    lathe_wire_cell first = wire->cells[0], last = wire->cells[wire->count - 1];
    int cost = end_cost(r, r->board->boxes[wire->from], first.x, (int)first.in) +
               end_cost(r, r->board->boxes[wire->to], last.x, (int)last.out) +
               (last.in == last.out ? 0 : BENT_ARROW);
    for (const lathe_wire_cell *cell = wire->cells; cell < wire->cells + wire->count; cell++)
        cost += cell_cost(r, cell->x, cell->y, (int)cell->in) + (cell->in == cell->out ? 0 : TURN);
    return cost;
}

static void enter(router *r, lathe_box goal, int x, int y, int heading, int cost, int before) {
    int use = use_at(r, x, y), state = 4 * (y * r->board->width + x) + heading;
    if ((use & axis_of(heading)) || (use && before < 0))
        return;
    cost += cell_cost(r, x, y, heading);
    if (r->visit[state] == r->search && cost >= r->cost[state])
        return;
    r->visit[state] = r->search;
    r->cost[state] = cost;
    r->before[state] = before;
    r->effort++;
    heap_add(r, (candidate){cost + distance_to(goal, x, y), state});
}

static void leave_box(router *r, lathe_box box, lathe_box goal) {
    for (int x = box.x; x < box.x + box.width; x++)
        for (int heading = 0; heading < 4; heading++)
            enter(r, goal, x + step_x[heading], box.y + step_y[heading], heading,
                  end_cost(r, box, x, heading), -1);
}

static void trace_back(const router *r, lathe_wire *wire, int last, int heading) {
    for (int state = last; state >= 0; state = r->before[state])
        wire->count++;
    wire->cells = lathe_realloc(wire->cells, wire->count, sizeof *wire->cells);
    size_t at = wire->count;
    for (int state = last; state >= 0; heading = state % 4, state = r->before[state])
        wire->cells[--at] =
            (lathe_wire_cell){state / 4 % r->board->width, state / 4 / r->board->width,
                              (lathe_heading)(state % 4), (lathe_heading)heading, false};
}

/* Leaves the wire lost if no way costs less than `best`. */
static void find_way(router *r, lathe_wire *wire, int best) {
    const lathe_board *board = r->board;
    lathe_box goal = board->boxes[wire->to];
    int last = -1, arrival = 0;
    r->search++;
    r->heap_count = wire->count = 0;
    leave_box(r, board->boxes[wire->from], goal);
    while (r->heap_count && r->heap[0].estimate < best) {
        candidate next = heap_take(r);
        int state = next.state, in = state % 4;
        int x = state / 4 % board->width, y = state / 4 / board->width;
        if (next.estimate > r->cost[state] + distance_to(goal, x, y))
            continue;
        for (int out = 0; out < 4; out++) {
            int cost = r->cost[state] + (out == in ? 0 : TURN);
            int to_x = x + step_x[out], to_y = y + step_y[out];
            if (out != in && (out % 2 == in % 2 || use_at(r, x, y)))
                continue;
            enter(r, goal, to_x, to_y, out, cost, state);
            if (to_y != goal.y || to_x < goal.x || to_x >= goal.x + goal.width || use_at(r, x, y) ||
                (wire->badged && r->before[state] < 0))
                continue;
            cost += end_cost(r, goal, to_x, out) + (out == in ? 0 : BENT_ARROW);
            if (cost < best)
                best = cost, last = state, arrival = out;
        }
    }
    if (last >= 0)
        trace_back(r, wire, last, arrival);
}

/* Lays the wires in this order, lifting any that is laid already, and returns how many are lost. */
static int lay_all(router *r, const int *order) {
    int lost = 0;
    for (int i = 0; i < r->board->wire_count; i++) {
        lathe_wire *wire = &r->board->wires[order[i]];
        toggle(r, wire);
        find_way(r, wire, INT_MAX);
        toggle(r, wire);
        lost += !wire->count;
    }
    return lost;
}

/* Lifts every wire, and puts the lost ones first. */
static void favour_lost(router *r, int *order) {
    for (int i = 0; i < r->board->wire_count; i++) {
        int index = order[i];
        lathe_wire *wire = &r->board->wires[index];
        if (!wire->count) {
            memmove(order + 1, order, (size_t)i * sizeof *order);
            order[0] = index;
        }
        toggle(r, wire);
        wire->count = 0;
    }
}

static int length_of(const lathe_board *board, int wire) {
    lathe_box from = board->boxes[board->wires[wire].from];
    return distance_to(board->boxes[board->wires[wire].to], from.x + from.width / 2, from.y);
}

static int *shortest_first(const lathe_board *board) {
    int *order = lathe_alloc((size_t)board->wire_count, sizeof *order);
    for (int wire = 0; wire < board->wire_count; wire++) {
        int at = wire;
        for (; at && length_of(board, order[at - 1]) > length_of(board, wire); at--)
            order[at] = order[at - 1];
        order[at] = wire;
    }
    return order;
}

/* `change` is 1 to put the box down, and -1 to lift it. */
static void mark_box(router *r, lathe_box box, int change) {
    const lathe_board *board = r->board;
    for (int x = box.x; x < box.x + box.width; x++) {
        r->used[box.y * board->width + x] ^= TAKEN;
        for (int heading = 0; heading < 4; heading++) {
            int near_x = x + step_x[heading], near_y = box.y + step_y[heading];
            if (near_x >= 0 && near_x < board->width && near_y >= 0 && near_y < board->height)
                r->by_a_box[near_y * board->width + near_x] += (uint8_t)change;
        }
    }
}

bool lathe_board_has_room(const lathe_board *board, int index, lathe_box box) {
    if (box.x < 0 || box.y < 0 || box.x + box.width > board->width || box.y >= board->height)
        return false;
    for (int i = 0; i < board->box_count; i++) {
        lathe_box other = board->boxes[i];
        if (i != index && abs(other.y - box.y) < 2 && other.x <= box.x + box.width &&
            box.x <= other.x + other.width)
            return false;
    }
    return true;
}

/* Settling: boxes slide across the flow wherever that makes their wires cheaper. */

static bool is_disturbed(const lathe_wire *wire, int index, lathe_box box) {
    for (size_t i = 0; i < wire->count; i++)
        if (wire->cells[i].y == box.y && wire->cells[i].x >= box.x &&
            wire->cells[i].x < box.x + box.width)
            return true;
    return wire->from == index || wire->to == index;
}

static void move_box(router *r, int index, lathe_box box) {
    mark_box(r, r->board->boxes[index], -1);
    mark_box(r, r->board->boxes[index] = box, 1);
}

static bool try_move(router *r, const int *order, int index, lathe_box box) {
    lathe_board *board = r->board;
    lathe_box before = board->boxes[index];
    lathe_wire **lifted = lathe_alloc((size_t)board->wire_count, sizeof *lifted);
    lathe_wire *trials = lathe_alloc((size_t)board->wire_count, sizeof *trials);
    int count = 0, gain = 0;
    for (int i = 0; i < board->wire_count; i++) {
        lathe_wire *wire = &board->wires[order[i]];
        if (!is_disturbed(wire, index, box))
            continue;
        toggle(r, lifted[count++] = wire);
        gain += wire_cost(r, wire);
    }
    move_box(r, index, box);
    for (int i = 0; i < count && gain > 0; i++) {
        trials[i] = (lathe_wire){lifted[i]->from, lifted[i]->to, .badged = lifted[i]->badged};
        find_way(r, &trials[i], gain);
        gain -= wire_cost(r, &trials[i]);
        toggle(r, &trials[i]);
    }
    for (int i = 0; i < count; i++) {
        if (gain <= 0)
            toggle(r, &trials[i]);
        free(gain > 0 ? lifted[i]->cells : trials[i].cells);
        if (gain > 0)
            *lifted[i] = trials[i];
    }
    if (gain <= 0)
        move_box(r, index, before);
    for (int i = 0; gain <= 0 && i < count; i++)
        toggle(r, lifted[i]);
    free(lifted);
    free(trials);
    return gain > 0;
}

static void settle(router *r, const int *order) {
    static const int slides[] = {4, 2, 8, 1, 3, 6, 2, 1, 5, 3, 2, 1};
    lathe_board *board = r->board;
    bool rows = board->flow == LATHE_SOUTH;
    for (size_t turn = 0; turn < LATHE_COUNT(slides); turn++)
        for (int i = 0; i < 2 * board->box_count && r->effort < EFFORT; i++) {
            lathe_box box = board->boxes[i / 2];
            *(rows ? &box.x : &box.y) += (i % 2 ? -1 : 1) * (slides[turn] + !rows) / (rows ? 1 : 2);
            if (lathe_board_has_room(board, i / 2, box) && try_move(r, order, i / 2, box))
                i |= 1; /* the way back is known to be worse */
        }
}

static void tally(router *r) {
    lathe_board *board = r->board;
    board->turns = board->crossings = 0;
    for (int w = 0; w < board->wire_count; w++) {
        lathe_wire *wire = &board->wires[w];
        toggle(r, wire);
        for (size_t i = 0; i < wire->count; i++) {
            lathe_wire_cell *cell = &wire->cells[i];
            cell->crossed = use_at(r, cell->x, cell->y);
            board->crossings += cell->crossed && cell->in % 2;
            board->turns += cell->in != cell->out;
        }
        toggle(r, wire);
    }
}

void lathe_board_route(lathe_board *board, bool settling) {
    size_t cells = (size_t)board->width * (size_t)board->height;
    router r = {board,
                lathe_alloc(cells, 1),
                lathe_alloc(cells, 1),
                .cost = lathe_alloc(4 * cells, sizeof(int)),
                .before = lathe_alloc(4 * cells, sizeof(int)),
                .visit = lathe_alloc(4 * cells, sizeof(int))};
    int *order = shortest_first(board);
    for (int i = 0; i < board->box_count; i++)
        mark_box(&r, board->boxes[i], 1);
    board->lost = lay_all(&r, order);
    for (int i = 0; i < RESCUES && board->lost && board->lost <= board->wire_count / 4; i++) {
        favour_lost(&r, order);
        board->lost = lay_all(&r, order);
    }
    if (settling)
        settle(&r, order);
    for (int i = 0; i < ROUNDS; i++)
        board->lost = lay_all(&r, order);
    tally(&r);
    free(order);
    free(r.used);
    free(r.by_a_box);
    free(r.cost);
    free(r.before);
    free(r.visit);
    free(r.heap);
}

void lathe_board_unwire(lathe_board *board) {
    for (int i = 0; i < board->wire_count; i++)
        free(board->wires[i].cells);
    free(board->wires);
    board->wires = NULL;
    board->wire_count = 0;
}
