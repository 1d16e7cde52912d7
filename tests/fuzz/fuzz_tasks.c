/* The readers that belong to one method, reached as a user reaches them: through a small run.
 * An input is {CASE: files}. The settings stand here, where no mutation can change them. */
#include "fuzz/fuzz.h"

#include "base/hash.h"
#include "run/control.h"

#include <math.h>

typedef struct {
    const char *name, *command; /* a value after @ is a file of the input */
} task_case;

static const task_case users_files[] = {
    {"schema", "dp.train data=@t.csv schema=@schema steps=1 batch=4 hidden=2 sigma=2"},
    {"plan", "dp.train data=@t.csv plan=@plan.json steps=1 hidden=2"},
    {"schedule", "dp.epsilon schedule=@t.csv n=1000 accountant=rdp"},
    {"ledger", "dp.ledger ledger=@ledger.jsonl"},
    {"law", "scale.plan law=@law.json"},
    {"ladder", "scale.fit data=@t.csv starts=1 bootstrap=0 drop_worst=0"},
    {"levels", "levels.classify data=@t.csv humans=@humans.csv bootstrap=10"},
    {"judge", "longest.judge data=@pairs.jsonl"},
    {"dag", "otm.score graph=@graph.csv truth=@truth.csv"},
    {"edges", "gst.pairwise graph=@graph.csv measures=@measures.csv"},
    {"points", "gst.graph data=@t.csv nodes=4"},
    {"vectors", "gst.graph data=@t.csv vectors=@vectors.txt nodes=3"},
    {"forget", "unlearn.remove data=@t.csv arch=linear:2 epochs=1 forget=@rows.txt"},
    {"requests", "unlearn.sequential data=@t.csv arch=linear:2 epochs=1 requests=@requests.csv"},
    {"codes", "tripod.metrics codes=@codes.csv sources=@sources.npy"},
    {"algebra", "lie.algebra algebra=@basis.npy"},
    {"cloud", "lie.register source=@a.ply moved=@b.obj steps=0"},
    {"camera", "pivot.act image=@a.pgm instruction=push low=-1,-1 high=1,1 camera=@camera.json "
               "candidates=@moves.csv "
               "selector=replay replies=@replies.jsonl iterations=1 parallel=1 max_side=64"},
    {"boxes", "pivot.eval data=@items.jsonl selector=simulated iterations=1 parallel=1 repeats=1"},
    {"transposed",
     "protogate.fit data=@t.csv transpose=true labels=@labels.csv steps=1 hidden=2 k=1"},
    {0},
};

static const task_case saved_models[] = {
    {"dp", "dp.predict model=@model.safetensors data=@t.csv"},
    {"protogate", "protogate.predict model=@model data=@t.csv"},
    {"valla",
     "valla.predict posterior=@posterior.safetensors weights=@weights.safetensors data=@t.csv"},
    {"network", "unlearn.train weights=@weights.safetensors data=@t.csv epochs=1"},
    {"tripod", "tripod.encode model=@model data=@images.npz"},
    {"lie", "lie.fit weights=@weights.safetensors steps=0 n_train=8 n_test=4"},
    {"policy", "ahac.play policy=@policy.safetensors episodes=1 substeps=1"},
    {"purify",
     "purify.apply model=@classifier diffusion=@diffusion input=@images.npz reverse_steps=1"},
    {"vit", "metaformer.embed model=@model data=@images.npz"},
    {"adapter", "metaformer.classify model=@model adapter=@adapter.safetensors "
                "support=@images.npz query=@images.npz"},
    {"state", "unlearn.sequential data=wine state=@state forget_rows=9 baselines=none seed=1"},
    {"moe", "moe.checkpoint base=@model model=@tuned keep=1 out=@pruned"},
    {"lm", "prune.apply model=@model data=@text.txt calib=@text.txt choices=@choices.jsonl "
           "seq_len=8 samples=1 eval_windows=1"},
    {0},
};

static lathe_config *configure(const char *command, lathe_error *error) {
    lathe_strings words = lathe_split(command, ' ');
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "preset", "smoke");
    for (size_t i = 1; i < words.count; i++) {
        const char *word = words.items[i], *file = strchr(word, '@');
        char *pair = file ? lathe_format("%.*s./in/%s", (int)(file - word), word, file + 1)
                          : lathe_copy(word);
        REQUIRE(lathe_settings_add(settings, pair, NULL));
        free(pair);
    }
    lathe_config *config =
        lathe_config_make(lathe_task_find(words.items[0], NULL), settings, error);
    lathe_json_free(settings);
    lathe_strings_free(&words);
    return config;
}

static bool run_command(const char *command) {
    lathe_error error = {0};
    lathe_config *config = configure(command, &error);
    lathe_run *run = config ? lathe_start(config, NULL, &error) : NULL;
    bool done = false;
    if (run) {
        if (!lathe_run_wait(run,
                            20)) /* a file may ask for long work, which must then be stoppable */
            lathe_run_order(run, (lathe_order){.kind = LATHE_DO_INTERRUPT}, NULL);
        lathe_run_wait(run, INFINITY);
        done = lathe_run_status(run) != LATHE_RUN_FAILED;
        error = lathe_run_failure(run);
    }
    lathe_run_release(run);
    lathe_config_free(config);
    return fuzz_outcome(done, &error);
}

/* An unlearning state records its estimate's hash, which no mutation would get right. */
static void mend_state(void) {
    lathe_json *state = lathe_json_load("in/state/state.json", NULL);
    lathe_digest digest;
    if (lathe_same(lathe_json_get_text(state, "estimate_sha256", NULL), "mend") &&
        lathe_hash_file("in/state/estimate-1.safetensors", &digest, NULL)) {
        lathe_json_set_text(state, "estimate_sha256", digest.hex);
        REQUIRE(lathe_json_save(state, "in/state/state.json", LATHE_WRITE_QUICK, NULL));
    }
    lathe_json_free(state);
}

static bool run_case(const task_case *cases, const char *text, size_t size) {
    lathe_json *input = lathe_json_parse(text, size, NULL);
    while (cases->name && !lathe_json_get(input, cases->name))
        cases++;
    bool ready = cases->name && fuzz_unpack(lathe_json_get(input, cases->name), "in") &&
                 lathe_remove("runs", NULL);
    lathe_json_free(input);
    if (ready)
        mend_state();
    return ready && run_command(cases->command);
}

bool fuzz_inputs(const char *text, size_t size) {
    return run_case(users_files, text, size);
}

bool fuzz_models(const char *text, size_t size) {
    return run_case(saved_models, text, size);
}
