/* Graph views: verdicts, storage, cursors, layout, and the drawing in cells, read back as a person
 * would read it. */
#include "support/check.h"

#include "base/random.h"
#include "plot/graph_pane.h"
#include "plot/png.h"
#include "run/selection.h"
#include "support/sample_graphs.h"

enum { RAF, MEK, PLC, PIP2, PIP3, ERK, AKT, PKA };

static char *verdicts(const lathe_view *view) {
    size_t count;
    lathe_view_edge *edges = lathe_view_edges(view, &count);
    lathe_buffer text = {0};
    for (size_t i = 0; i < count; i++)
        lathe_buffer_format(&text, "%zu>%zu %s;", edges[i].from, edges[i].to,
                            lathe_edge_verdict_name(edges[i].verdict));
    free(edges);
    return lathe_buffer_take(&text);
}

static void assert_verdicts(const lathe_view *view, const char *wanted) {
    char *text = verdicts(view);
    assert_string_equal(text, wanted);
    free(text);
}

TEST(verdicts_follow_the_cut) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, NULL);
    for (int i = 0; i < 3; i++)
        lathe_view_add_node(view, "n", NULL);
    view->graph.cut = 0.3;
    lathe_view_add_edges(view, (double[]){9, 0.5, 0.2, 0, 0, 0, 0.9, -0.4, 0},
                         (bool[]){0, 1, 0, 0, 0, 1, 0, 0, 0}, (bool[]){0, 0, 0, 0, 0, 0, 1, 0, 0});
    assert_verdicts(view, "0>1 right;2>0 forbidden;2>1 reversed;");
    view->graph.cut = 0.5;
    assert_verdicts(view, "0>1 missed;1>2 missed;2>0 forbidden;");
    view->graph.cut = 0.1;
    assert_verdicts(view, "0>1 right;0>2 extra;2>0 forbidden;2>1 reversed;");
    lathe_view_free(view);
}

TEST(a_dense_matrix_keeps_all_strong_edges_and_few_weak_ones) {
    enum { NODES = 60 };
    static double weights[NODES * NODES];
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, NULL);
    for (int i = 0; i < NODES; i++)
        lathe_view_add_node(view, "n", NULL);
    for (int i = 0; i < NODES * NODES; i++)
        weights[i] = i > 0 && i < NODES ? 1 : 1e-5 * i;
    view->graph.cut = 0.3;
    lathe_view *finished = lathe_view_copy(view);
    lathe_view_add_edges(finished, weights, NULL, NULL);
    assert_int_equal(finished->graph.edge_count, NODES * (NODES - 1));
    lathe_view_free(finished);
    view->graph.forming = true;
    lathe_view_add_edges(view, weights, NULL, NULL);
    size_t count;
    free(lathe_view_edges(view, &count));
    assert_int_equal(count, NODES - 1);
    assert_in_range(view->graph.edge_count, 10 * NODES, 11 * NODES);
    lathe_view_free(view);
}

static lathe_view *parsed(const char *text, lathe_error *error) {
    lathe_json *json = lathe_json_parse(text, strlen(text), error);
    lathe_view *view = lathe_view_from_json(json, error);
    lathe_json_free(json);
    return view;
}

TEST(a_graph_is_read_by_names_and_saved_as_safe_csv) {
    lathe_error error = {0};
    lathe_view *view = parsed("{\"kind\":\"graph\",\"nodes\":[\"=a\",{\"name\":\"体,温\"}],"
                              "\"edges\":[{\"from\":\"=a\",\"to\":1,\"in_truth\":true}]}",
                              &error);
    assert_ok(view && lathe_view_save_csv(view, "edges.csv", &error), &error);
    char *text = lathe_file_read("edges.csv", NULL, &error);
    assert_contains(text, "from,to,weight,verdict\n'=a,\"体,温\",1,right\n");
    free(text);
    lathe_view_free(view);
    assert_null(
        parsed("{\"kind\":\"graph\",\"nodes\":[\"a\"],\"edges\":[{\"from\":0,\"to\":1}]}", &error));
    assert_contains(error.message, "item 1 of 'edges': 'to' is not");
}

static void assert_cursor(const lathe_view *view, int row, int column, const char *part) {
    lathe_json *cursor = lathe_view_cursor(view, row, column);
    char *text = lathe_json_text(cursor, false);
    assert_contains(text, part);
    free(text);
    lathe_json_free(cursor);
}

TEST(cursors_name_what_is_selected) {
    lathe_view *graph = sample_signalling(true), *bars = lathe_view_new(LATHE_VIEW_BARS, NULL);
    assert_cursor(graph, ERK, -1, "{\"kind\":\"node\",\"node\":5,\"name\":\"erk\"}");
    assert_cursor(graph, AKT, ERK, "\"to_name\":\"erk\",\"weight\":0.8,\"verdict\":\"reversed\"");
    assert_cursor(graph, RAF, PLC, "\"verdict\":\"absent\"");
    assert_null(lathe_view_cursor(graph, 11, -1));
    lathe_view *table = lathe_view_as_table(graph);
    assert_cursor(table, 0, -1, "\"name\":\"raf\",\"cells\":[\"raf\",\"mek\",1.1,\"right\"]");
    lathe_view_add_bar(bars, "PLD", 1, NULL);
    assert_cursor(bars, 0, -1, "{\"kind\":\"bar\",\"row\":0,\"name\":\"PLD\"}");
    lathe_view_free(graph);
    lathe_view_free(table);
    lathe_view_free(bars);
}

/* Layers. */

static lathe_layers layers_of(const lathe_link *links, int count, int nodes, int most_abreast) {
    static const double sizes[] = {3, 3, 3, 3, 3, 3, 3, 3};
    return lathe_layers_arrange(&(lathe_layers_request){nodes, count, links, sizes, 2, 1, INFINITY,
                                                        nodes, most_abreast, NULL});
}

TEST(only_the_last_link_of_a_cycle_points_back) {
    lathe_layers layers = layers_of((lathe_link[]){{1, 2}, {2, 0}, {0, 1}}, 3, 3, 3);
    assert_memory_equal(layers.layer, ((int[]){2, 0, 1}), 3 * sizeof(int));
    lathe_layers_free(&layers);
}

TEST(a_scrambled_tree_has_no_crossing_and_no_overlap) {
    static const lathe_link links[] = {{0, 1}, {0, 2}, {1, 3}, {2, 4}, {1, 5}, {2, 6}, {1, 7}};
    for (int abreast = 2; abreast <= 5; abreast += 3) {
        lathe_layers layers = layers_of(links, 7, 8, abreast);
        assert_int_equal(layers.crossings, 0);
        for (int a = 0; a < 8; a++) {
            int beside = 0;
            for (int b = 0; b < 8; b++)
                if (a != b && layers.layer[a] == layers.layer[b]) {
                    beside++;
                    assert_true(fabs(layers.across[a] - layers.across[b]) > 4.99);
                }
            assert_true(beside < abreast);
        }
        lathe_layers_free(&layers);
    }
}

/* Cells. */

static lathe_cells drawn(const lathe_view *view, int width, int height, lathe_graph_look look) {
    lathe_cells cells = lathe_cells_new(width, height, LATHE_GLYPHS_BRAILLE, false);
    lathe_plot_cells(&cells, (lathe_box){0, 0, width, height}, view,
                     &(lathe_plot_options){.graph = look});
    return cells;
}

static void draw(const lathe_view *view, int width, int height, lathe_graph_look look,
                 const char *part) {
    lathe_cells cells = drawn(view, width, height, look);
    char *text = lathe_cells_dump(&cells);
    assert_contains(text, part);
    free(text);
    lathe_cells_free(&cells);
}

static int index_in(const uint16_t *glyphs, int32_t glyph) {
    for (int i = 0; glyphs[i]; i++)
        if (glyphs[i] == glyph)
            return i;
    return -1;
}

/* Walks from (x, y) as the glyphs lead, straight over crossings, and returns the node it meets. */
static int node_along(const lathe_cells *cells, const lathe_board *board, int x, int y, int way) {
    static const int step_x[] = {1, 0, -1, 0}, step_y[] = {0, 1, 0, -1};
    for (;;) {
        x += step_x[way];
        y += step_y[way];
        for (int node = 0; node < board->box_count; node++)
            if (y - 1 == board->boxes[node].y && x >= board->boxes[node].x &&
                x < board->boxes[node].x + board->boxes[node].width)
                return node;
        assert_true(x >= 0 && x < cells->width && y >= 0 && y < cells->height);
        int32_t glyph = cells->cells[y * cells->width + x].glyph;
        int corner = index_in(u"╭╮╰╯┏┓┗┛", glyph);
        assert_true(corner >= 0 || index_in(u"─│━┃", glyph) >= 0);
        if (corner >= 0)
            way = way % 2 ? (corner % 2 ? LATHE_WEST : LATHE_EAST)
                          : (corner % 4 < 2 ? LATHE_SOUTH : LATHE_NORTH);
    }
}

TEST(missed_edges_give_way_in_a_small_pane) {
    lathe_view *view = sample_signalling(true);
    lathe_graph_scene scene = lathe_graph_scene_of(view, &(lathe_graph_look){0});
    assert_true(scene.tally[LATHE_EDGE_MISSED] > 0);
    const struct {
        int width;
        lathe_graph_variant variant;
        bool hidden;
    } panes[] = {{50, 0, true}, {130, 0, false}, {50, LATHE_GRAPH_LAYERS, false}};
    for (size_t i = 0; i < LATHE_COUNT(panes); i++) {
        lathe_graph_memory memory = {0};
        lathe_cells cells =
            drawn(view, panes[i].width, 19,
                  (lathe_graph_look){.memory = &memory, .variant = panes[i].variant});
        char *text = lathe_cells_dump(&cells);
        assert_int_equal(memory.shown, LATHE_GRAPH_LAYERS);
        assert_int_equal(strstr(text, "missed edges hidden") != NULL, panes[i].hidden);
        assert_int_equal(memory.diagram.board.wire_count,
                         scene.edge_count - (panes[i].hidden ? scene.tally[LATHE_EDGE_MISSED] : 0));
        free(text);
        lathe_cells_free(&cells);
        lathe_graph_forget(&memory);
    }
    lathe_graph_scene_free(&scene);
    lathe_view_free(view);
}

TEST(every_edge_of_sachs_can_be_traced_in_the_pane_of_an_80x24_screen) {
    lathe_view *view = sample_signalling(false);
    lathe_graph_memory memory = {0};
    lathe_cells cells = drawn(view, 50, 19, (lathe_graph_look){.memory = &memory});
    lathe_graph_scene scene = lathe_graph_scene_of(view, &(lathe_graph_look){0});
    const lathe_board *board = &memory.diagram.board;
    bool traced[20] = {0};
    assert_int_equal(memory.shown, LATHE_GRAPH_LAYERS);
    assert_int_equal(memory.diagram.strain, 0);
    assert_in_range(board->crossings, 0, 3);
    for (int i = cells.width; i < (cells.height - 1) * cells.width; i++) {
        int head = index_in(u"▶▼◀▲▷▽◁△", cells.cells[i].glyph), x = i % 50, y = i / 50;
        if (head < 0)
            continue;
        const lathe_view_edge *edge =
            lathe_graph_edge(&scene, node_along(&cells, board, x, y, (head + 2) % 4),
                             node_along(&cells, board, x, y, head % 4));
        assert_non_null(edge);
        assert_int_equal(edge->weight < 0, head >= 4);
        traced[edge - scene.edges] = true;
    }
    assert_null(memchr(traced, false, sizeof traced));
    lathe_graph_scene_free(&scene);
    lathe_graph_forget(&memory);
    lathe_cells_free(&cells);
    lathe_view_free(view);
}

TEST(wires_share_a_cell_only_to_cross) {
    for (uint64_t seed = 0; seed < 8; seed++) {
        lathe_view *view = sample_random_graph(8 + seed, 12 + 2 * seed, seed);
        lathe_graph_memory memory = {0};
        draw(view, 76, 24, (lathe_graph_look){.memory = &memory}, "gene1");
        const lathe_board *board = &memory.diagram.board;
        const lathe_wire_cell *owners[24][76] = {0};
        assert_int_equal(board->lost, 0);
        for (const lathe_wire *wire = board->wires; wire < board->wires + board->wire_count; wire++)
            for (const lathe_wire_cell *at = wire->cells; at < wire->cells + wire->count; at++) {
                const lathe_wire_cell *other = owners[at->y][at->x];
                assert_true(!other || (other->in == other->out && at->in == at->out &&
                                       other->in % 2 != at->in % 2 && at->crossed));
                owners[at->y][at->x] = at;
            }
        lathe_graph_forget(&memory);
        lathe_view_free(view);
    }
}

TEST(nodes_hold_still_as_the_cut_moves_and_things_are_selected) {
    lathe_view *view = sample_signalling(false);
    lathe_graph_memory memory = {0};
    lathe_graph_look look = {.with_list = true, .memory = &memory};
    lathe_box before[11];
    draw(view, 76, 19, look, "20 edges");
    memcpy(before, memory.diagram.board.boxes, sizeof before);
    look.has_node = true;
    look.node = PKA;
    draw(view, 76, 19, look, "14% gaps");
    for (int step = -9; step <= 9; step++) {
        view->graph.cut = 1.2 - 0.1 * abs(step) - 1e-9;
        draw(view, 76, 19, look, "[ pka ]");
        assert_memory_equal(before, memory.diagram.board.boxes, sizeof before);
    }
    lathe_graph_forget(&memory);
    lathe_view_free(view);
}

/* Of 13 nodes, each under one of the three before it. */
static lathe_view *some_tree(uint64_t seed) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, NULL);
    lathe_rng rng = lathe_rng_seeded(seed, "tree");
    for (size_t node = 0; node < 13; node++) {
        char *name = lathe_format("%c%zu", 'a' + (int)seed, node);
        lathe_view_add_node(view, name, NULL);
        if (node)
            lathe_view_add_edge(view, node - 1 - lathe_rng_below(&rng, node < 3 ? node : 3), node,
                                1);
        free(name);
    }
    return view;
}

TEST(other_nodes_do_not_take_the_places_of_as_many_before_them) {
    lathe_graph_memory kept = {0};
    for (uint64_t seed = 0; seed < 6; seed++) {
        lathe_view *view = some_tree(seed);
        lathe_graph_memory fresh = {0};
        draw(view, 60, 22, (lathe_graph_look){.memory = &kept}, "12 edges");
        draw(view, 60, 22, (lathe_graph_look){.memory = &fresh}, "12 edges");
        assert_non_null(fresh.diagram.board.boxes);
        assert_memory_equal(kept.diagram.board.boxes, fresh.diagram.board.boxes,
                            13 * sizeof(lathe_box));
        lathe_graph_forget(&fresh);
        lathe_view_free(view);
    }
    lathe_graph_forget(&kept);
}

TEST(keys_reach_every_node_and_follow_edges) {
    lathe_view *view = sample_signalling(false);
    lathe_graph_memory memory = {0};
    lathe_graph_look look = {.has_node = true, .memory = &memory};
    bool reached[11] = {true};
    draw(view, 50, 19, look, "[raf]");
    for (int turn = 0; turn < 11 * 11 * 4; turn++) {
        look.node = turn / 4 % 11;
        if (!reached[look.node])
            continue;
        lathe_graph_move(&look, view, (turn % 4 == 0) - (turn % 4 == 2),
                         (turn % 4 == 1) - (turn % 4 == 3));
        reached[look.node] = true;
    }
    assert_null(memchr(reached, false, sizeof reached));
    look.node = ERK;
    lathe_graph_enter(&look, view);
    draw(view, 50, 19, look, "mek → erk  +0.82");
    lathe_graph_move(&look, view, 0, -1);
    draw(view, 50, 19, look, "erk → akt  +0.95");
    lathe_graph_enter(&look, view);
    draw(view, 50, 19, look, "akt: 3 in, 0 out");
    lathe_graph_click(&look, memory.diagram.board.boxes[PLC].x, memory.diagram.board.boxes[PLC].y);
    assert_int_equal(look.node, PLC);
    lathe_graph_forget(&memory);
    lathe_view_free(view);
}

TEST(a_large_graph_shows_a_neighbourhood_or_a_matrix) {
    lathe_view *view = sample_random_graph(500, 900, 3);
    lathe_view_add_edge(view, 7, 499, -3);
    lathe_graph_memory memory = {0};
    lathe_graph_look look = {.node = 499, .memory = &memory};
    draw(view, 50, 19, look, "gene8 ━━━ -3.00 ━━▷ gene500");
    assert_null(memory.diagram.layer); /* nothing was laid out */
    look.has_node = true;
    draw(view, 50, 19, look, "no children");
    lathe_graph_move(&look, view, -1, 0);
    lathe_graph_move(&look, view, -1, 0);
    draw(view, 50, 19, look, "no parents │gene8│");
    look.variant = LATHE_GRAPH_MATRIX;
    draw(view, 50, 19, look, "gene8   8");
    lathe_graph_move(&look, view, 1000, 0);
    draw(view, 50, 19, look, "gene8 → gene500  -3.00");
    lathe_graph_forget(&memory);
    lathe_view_free(view);
}

TEST(every_variant_draws_a_selection_at_any_size) {
    lathe_view *views[] = {sample_awkward_graph(), sample_signalling(true)};
    static const int sizes[] = {1, 2, 3, 5, 9, 20, 75};
    for (int i = 0; i < 2 * 3 * 7 * 6; i++) {
        lathe_graph_look look = {
            (lathe_graph_variant)(1 + i / 2 % 3), true, i % 5 > 1, 0, {0, 1}, .with_list = true};
        lathe_cells cells = drawn(views[i % 2], sizes[i / 6 % 7], sizes[i / 42], look);
        for (int cell = 0; cell < cells.width * cells.height; cell++)
            assert_true(!cells.cells[cell].glyph || cells.cells[cell].glyph >= ' ');
        lathe_cells_free(&cells);
    }
    draw(views[0], 70, 20, (lathe_graph_look){0}, "体温");
    draw(views[0], 70, 20, (lathe_graph_look){0}, "(\\x1b[2J)");
    for (lathe_graph_variant variant = LATHE_GRAPH_LAYERS; variant <= LATHE_GRAPH_MATRIX;
         variant++) {
        lathe_error error = {0};
        lathe_plot_options options = {.graph = {variant, .has_node = true}};
        assert_ok(lathe_plot_png(views[0], &options, 320, 200, "graph.png", &error), &error);
    }
    lathe_view_free(views[0]);
    lathe_view_free(views[1]);
}

TEST(a_diverging_heatmap_centres_on_zero_and_tells_signs_without_colour) {
    lathe_error error = {0};
    lathe_view *view =
        parsed("{\"kind\":\"heatmap\",\"value\":{\"diverging\":true},\"rows\":[\"r\"],"
               "\"columns\":[\"a\",\"b\"],\"values\":[-0.5,2]}",
               &error);
    draw(view, 40, 8, (lathe_graph_look){0}, "-2 ═━─╌░▒▓█ 2");
    lathe_view_free(view);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_follow_the_cut),
        cmocka_unit_test(a_dense_matrix_keeps_all_strong_edges_and_few_weak_ones),
        cmocka_unit_test(a_graph_is_read_by_names_and_saved_as_safe_csv),
        cmocka_unit_test(cursors_name_what_is_selected),
        cmocka_unit_test(only_the_last_link_of_a_cycle_points_back),
        cmocka_unit_test(a_scrambled_tree_has_no_crossing_and_no_overlap),
        cmocka_unit_test(missed_edges_give_way_in_a_small_pane),
        cmocka_unit_test(every_edge_of_sachs_can_be_traced_in_the_pane_of_an_80x24_screen),
        cmocka_unit_test(wires_share_a_cell_only_to_cross),
        cmocka_unit_test(nodes_hold_still_as_the_cut_moves_and_things_are_selected),
        cmocka_unit_test(other_nodes_do_not_take_the_places_of_as_many_before_them),
        cmocka_unit_test(keys_reach_every_node_and_follow_edges),
        cmocka_unit_test(a_large_graph_shows_a_neighbourhood_or_a_matrix),
        cmocka_unit_test(every_variant_draws_a_selection_at_any_size),
        cmocka_unit_test(a_diverging_heatmap_centres_on_zero_and_tells_signs_without_colour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
