#include "methods/otm/tasks.h"

const lathe_param lathe_otm_table_params[] = {
    {"data", LATHE_INPUT, NULL, "a table of measurements, which may have gaps",
     .flags = LATHE_ESSENTIAL, .choices = "wine,breast-cancer,diabetes,digits,moons",
     .automatic = "simulated"},
    {"columns", LATHE_COLUMNS, NULL, "the columns to model, 500 at most", .flags = LATHE_ESSENTIAL,
     .automatic = "all"},
    {"drop", LATHE_COLUMNS, NULL, "columns to leave out", .flags = LATHE_ESSENTIAL},
    {"na", LATHE_TEXT, NULL, "more spellings of a gap, such as -999,absent", .flags = LATHE_FRESH},
    {0},
};

/* `chief` marks the keys that lead a form on which the simulation is the point. */
/* clang-format off */
#define SIMULATION_KEYS(chief)                                                                     \
    {"nodes", LATHE_INTEGER, "10", "columns to simulate", LATHE_FRESH | (chief), "[2,500]",        \
     .smoke = "6", .paper = "50"},                                                                 \
    {"rows", LATHE_INTEGER, "500", "rows to simulate", LATHE_FRESH | (chief), "[2,100000000]",     \
     .smoke = "100", .paper = "1000"},                                                             \
    {"graph_type", LATHE_CHOICE, "er", "edges at random, or gathered on hubs (scale-free)",        \
     LATHE_FRESH, .choices = "er,sf"},                                                             \
    {"degree", LATHE_NUMBER, "2", "the mean number of edges that touch a node", LATHE_FRESH,       \
     .range = "[0,500]"},                                                                          \
    {"sem", LATHE_CHOICE, "linear", "how a simulated column follows from its parents",             \
     LATHE_FRESH | (chief), .choices = "linear,mlp,mim"},                                          \
    {"noise_type", LATHE_CHOICE, "gaussian", "the noise on each simulated column", LATHE_FRESH,    \
     .choices = "gaussian,exponential,gumbel,laplace,uniform"},                                    \
    {"equal_variance", LATHE_BOOLEAN, "true", "noise of scale 1, or else of 1 to 2 by column",     \
     LATHE_FRESH, .paper = "false"},                                                               \
    {"mechanism", LATHE_CHOICE, "mcar",                                                            \
     "hide cells by chance, by whole columns' values (mar), or by values also hidden (mnar)",      \
     LATHE_FRESH | (chief), .choices = "mcar,mar,mnar"},                                           \
    {"missing", LATHE_NUMBER, "0.3",                                                               \
     "the share of cells to hide; learn and compare hide yours only if you set it",                \
     LATHE_FRESH | (chief), .range = "[0,1)"}
/* clang-format on */

const lathe_param lathe_otm_simulation_params[] = {SIMULATION_KEYS(0), {0}};
const lathe_param lathe_otm_simulate_params[] = {SIMULATION_KEYS(LATHE_ESSENTIAL), {0}};

const lathe_param lathe_otm_out_params[] = {
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

bool lathe_otm_check_source(const lathe_config *config, lathe_error *error) {
    bool own = lathe_config_has(config, "data");
    LATHE_JSON_EACH (setting, config->given) {
        if (!lathe_config_has(config, setting->key))
            continue;
        if (!own && (lathe_listed("columns,drop,truth,complete,na", setting->key) ||
                     (lathe_same(setting->key, "transform") && lathe_same(setting->text, "log"))))
            return lathe_refuse(error, "data: is needed with %s; without it a table is simulated",
                                setting->key);
        if (own && lathe_listed("nodes,rows,graph_type,degree,sem,noise_type,equal_variance",
                                setting->key))
            return lathe_refuse(error, "%s: describes a simulation; leave out either it or data",
                                setting->key);
    }
    return true;
}

const lathe_method lathe_method_otm = {
    .name = "otm",
    .summary = "find a causal graph",
    .paper = "Optimal Transport for Structure Learning Under Missing Data, ICML 2024",
    .bring = "a table of measurements with gaps",
    .get = "a graph of which column may drive which, and the table with its gaps filled",
    .demo = "otm.learn",
    .tasks = (const lathe_task *const[]){&lathe_otm_learn_task, &lathe_otm_compare_task,
                                         &lathe_otm_simulate_task, &lathe_otm_score_task, NULL},
};
