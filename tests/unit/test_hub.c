/* The hub client against the mock. */
#include "base/hash.h"
#include "io/hub.h"
#include "support/check.h"
#include "support/mock_server.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define JSON(...) #__VA_ARGS__
#define COMMIT "1111111111222222222233333333334444444444"
#define MODEL "hf/hub/models--org--tiny"
#define SNAPSHOT MODEL "/snapshots/" COMMIT
#define GET_WEIGHTS "\"match\": \"GET /org/tiny/resolve/" COMMIT "/model.safetensors \""

static const char WEIGHTS[] = "0123456789abcdefghijklmnopqrstuvwxyz";
static mock_server *server;
static lathe_error error;

static int stop(void **state __attribute__((unused))) {
    if (server)
        mock_stop(server);
    server = NULL;
    return 0;
}

/* A hub that has org/tiny, with `rules` ahead of its ordinary ways. */
static void serve(const char *rules) {
    stop(NULL);
    char *script =
        lathe_format("[%s%s{\"hub\": \"site\", \"always\": true}]", rules, *rules ? "," : "");
    server = mock_start(script);
    setenv("HF_ENDPOINT", mock_url(server), 1);
    free(script);
}

static int begin(void **state __attribute__((unused))) {
    lathe_remove("hf", NULL);
    lathe_remove("site", NULL);
    lathe_folder_make("site/org/tiny", NULL);
    write_text("site/org/tiny/config.json", "hello\n");
    write_text("site/org/tiny/tokenizer.json", "{}");
    write_text("site/org/tiny/preprocessor_config.json", "");
    write_text("site/org/tiny/pytorch_model.bin", "unwanted");
    write_text("site/org/tiny/model.safetensors", WEIGHTS);
    setenv("HF_HOME", "hf", 1);
    setenv("HF_HUB_OFFLINE", "0", 1);
    serve("");
    return 0;
}

static bool fetch_with(const char *name, lathe_hub_request request) {
    error = (lathe_error){0};
    char *folder = lathe_hub_folder(name, &request, &error);
    bool found = folder;
    free(folder);
    return found;
}

static bool fetch(void) {
    return fetch_with("org/tiny", (lathe_hub_request){0});
}

static void assert_holds(const char *path, const char *text) {
    char *contents = lathe_file_read(path, NULL, &error);
    assert_ok(contents, &error);
    assert_string_equal(contents, text);
    free(contents);
}

static size_t count_requests(mock_server *mock, const char *part) {
    size_t count = 0;
    for (size_t i = 0; i < mock_count(mock); i++) {
        char *text = lathe_json_text(mock_request(mock, i), false);
        count += strstr(text, part) != NULL;
        free(text);
    }
    return count;
}

TEST(an_image_model_is_asked_for_no_vocabulary) {
    assert_true(lathe_remove("site/org/tiny/tokenizer.json", NULL));
    assert_ok(fetch(), &error);
    assert_holds(SNAPSHOT "/preprocessor_config.json", "");
    assert_false(lathe_path_exists(MODEL "/.no_exist/" COMMIT "/vocab.json"));
}

TEST(the_cache_is_laid_out_as_the_hubs_own) {
    assert_ok(fetch(), &error);
    assert_holds(SNAPSHOT "/model.safetensors", WEIGHTS);
    assert_holds(SNAPSHOT "/preprocessor_config.json", "");
    assert_holds(MODEL "/refs/main", COMMIT);
    assert_holds(MODEL "/.no_exist/" COMMIT "/vocab.json", "");
    char target[80] = "";
    assert_true(readlink(SNAPSHOT "/config.json", target, sizeof target - 1) > 0);
    /* echo hello | git hash-object --stdin */
    assert_string_equal(target, "../../blobs/ce013625030ba8dba906f756967f9e9ca394464a");
    assert_int_equal(count_requests(server, "pytorch_model"), 0);
    serve("");
    assert_ok(fetch(), &error);
    assert_int_equal(mock_count(server), 1);

    setenv("HF_HUB_CACHE", "hf/other", 1);
    assert_ok(fetch_with("org/tiny@refs/pr/1", (lathe_hub_request){0}), &error);
    unsetenv("HF_HUB_CACHE");
    assert_holds("hf/other/models--org--tiny/refs/refs/pr/1", COMMIT);
    assert_int_equal(count_requests(server, "/resolve/refs%2Fpr%2F1/"), 1);
}

TEST(cache_first_asks_only_until_the_copy_is_whole) {
    lathe_hub_request request = {.cache_first = true};
    assert_ok(fetch_with("org/tiny", request), &error);
    unlink(SNAPSHOT "/tokenizer.json");
    assert_ok(fetch_with("org/tiny", request), &error);
    assert_holds(SNAPSHOT "/tokenizer.json", "{}");
    serve("");
    assert_ok(fetch_with("org/tiny", request), &error);
    assert_int_equal(mock_count(server), 0);
}

TEST(a_tokenizer_comes_without_weights) {
    assert_ok(fetch_with("org/tiny", (lathe_hub_request){.part = LATHE_HUB_TOKENIZER}), &error);
    assert_int_equal(count_requests(server, "safetensors"), 0);
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_ok(fetch_with("org/tiny", (lathe_hub_request){.part = LATHE_HUB_TOKENIZER}), &error);
    assert_false(fetch());
}

TEST(shards_come_by_their_index) {
    unlink("site/org/tiny/model.safetensors");
    assert_false(fetch());
    assert_contains(error.message, "no model.safetensors");
    lathe_remove("hf", NULL);
    write_text("site/org/tiny/model.safetensors.index.json",
               JSON({"weight_map" : {"a" : "../../x.safetensors"}}));
    assert_false(fetch());
    assert_contains(error.message, "'../../x.safetensors', which is not");
    write_text("site/org/tiny/model.safetensors.index.json",
               JSON({"weight_map" : {"a" : "1.safetensors", "b" : "2.safetensors"}}));
    write_text("site/org/tiny/1.safetensors", "one");
    assert_false(fetch());
    assert_contains(error.message, "lacks the shard 2.safetensors");
    assert_false(lathe_path_exists(SNAPSHOT));
    lathe_remove("hf", NULL);
    write_text("site/org/tiny/2.safetensors", "two");
    assert_ok(fetch(), &error);
    assert_holds(SNAPSHOT "/2.safetensors", "two");
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_ok(fetch(), &error);
    unlink(SNAPSHOT "/2.safetensors");
    assert_false(fetch());
}

TEST(a_broken_download_is_resumed_and_never_looks_whole) {
    serve("{" GET_WEIGHTS ", \"hub\": \"site\", \"cut\": 10, \"times\": 2}, {" GET_WEIGHTS
          ", \"status\": 502}");
    assert_false(fetch());
    assert_contains(error.message, "model.safetensors broke off at 20 B of 36 B (HTTP 502)");
    assert_false(lathe_path_exists(SNAPSHOT) || lathe_path_exists(MODEL "/refs/main"));
    assert_ok(fetch(), &error);
    assert_int_equal(count_requests(server, "bytes=20-"), 2);
    assert_holds(SNAPSHOT "/model.safetensors", WEIGHTS);
}

TEST(a_server_may_ignore_the_range) {
    serve("{" GET_WEIGHTS ", \"hub\": \"site\", \"cut\": 10}, {" GET_WEIGHTS
          ", \"hub\": \"site\", \"ignore_range\": true}");
    assert_ok(fetch(), &error);
    assert_holds(SNAPSHOT "/model.safetensors", WEIGHTS);
}

TEST(damaged_contents_are_thrown_away) {
    serve(JSON({"match" : "GET", "hub" : "site", "corrupt" : true}));
    assert_false(fetch());
    assert_contains(error.message, "config.json is damaged");
    serve("{" GET_WEIGHTS ", \"hub\": \"site\", \"corrupt\": true}, {" GET_WEIGHTS
          ", \"hub\": \"site\", \"pad\": 5}");
    for (int i = 0; i < 2; i++) {
        assert_false(fetch());
        assert_contains(error.message, "model.safetensors is damaged");
    }
    char *partial =
        lathe_format(MODEL "/blobs/%s.incomplete", lathe_hash(WEIGHTS, strlen(WEIGHTS)).hex);
    write_text(partial, "stale");
    assert_ok(fetch(), &error);
    assert_holds(SNAPSHOT "/model.safetensors", WEIGHTS);
    assert_false(lathe_path_exists(partial));
    free(partial);
}

TEST(names_from_the_server_stay_in_the_cache) {
    serve(JSON({"hub" : "site", "commit" : "../../outside"},
               {"hub" : "site", "headers" : {"ETag" : "a/../../outside"}}));
    for (int i = 0; i < 2; i++) {
        assert_false(fetch());
        assert_contains(error.message, "does not answer as a model hub");
    }
    assert_false(lathe_path_exists("hf"));
}

TEST(the_token_stays_with_the_hub) {
    mock_server *store = mock_start(JSON([ {"hub" : "site", "always" : true} ]));
    char *rules = lathe_format(
        "{\"match\": \"/main/config\", \"status\": 307, \"headers\": {\"Location\": "
        "\"/org/tiny/resolve/x/config.json\"}},"
        "{\"match\": \"model.safetensors\", \"times\": 2, \"status\": 302, \"headers\": "
        "{\"X-Linked-Size\": \"36\","
        "\"X-Linked-Etag\": \"%s\", \"Location\": \"%s/org/tiny/resolve/x/model.safetensors\"}}",
        lathe_hash(WEIGHTS, strlen(WEIGHTS)).hex, mock_url(store));
    serve(rules);
    lathe_folder_make("hf", NULL);
    write_text("hf/token", "\xef\xbb\xbfhf_filed\r\n");
    assert_ok(fetch(), &error);
    assert_int_equal(count_requests(server, "Bearer hf_filed\""), mock_count(server));
    assert_true(mock_count(store) == 1 && !count_requests(store, "hf_filed"));
    setenv("HF_TOKEN", "hf_given", 1);
    assert_ok(fetch(), &error);
    unsetenv("HF_TOKEN");
    assert_int_equal(count_requests(server, "Bearer hf_given"), 1);
    mock_stop(store);
    free(rules);
}

static void keep_warning(void *slot, const char *text) {
    lathe_replace(slot, text);
}

TEST(the_cache_serves_when_the_hub_does_not) {
    serve(JSON({"status" : 403, "headers" : {"X-Error-Code" : "GatedRepo"}},
               {"status" : 404, "headers" : {"X-Error-Code" : "RevisionNotFound"}}));
    assert_false(fetch());
    assert_contains(error.message, "gated");
    assert_false(fetch());
    assert_contains(error.message, "no revision 'main'");
    setenv("HF_HUB_OFFLINE", "yes", 1);
    assert_false(fetch());
    assert_contains(error.message, "HF_HUB_OFFLINE");
    assert_int_equal(mock_count(server), 2);
    setenv("HF_HUB_OFFLINE", "", 1);
    assert_ok(fetch(), &error);
    stop(NULL);
    char *warning = NULL;
    assert_ok(
        fetch_with("org/tiny", (lathe_hub_request){.warn = keep_warning, .context = &warning}),
        &error);
    assert_contains(warning, "using the cached copy of org/tiny (cannot reach");
    free(warning);
    assert_false(fetch_with("org/other", (lathe_hub_request){0}));
    assert_contains(error.message, "org/other: cannot reach");
}

static bool give_up_soon(void *turns, const char *file, int64_t done, int64_t total) {
    return !lathe_same(file, "model.safetensors") || total - done != 36 || ++*(int *)turns < 3;
}

TEST(another_clients_lock_is_waited_for) {
    lathe_folder_make("hf/hub/.locks/models--org--tiny", NULL);
    char *path = lathe_format("hf/hub/.locks/models--org--tiny/%s.lock",
                              lathe_hash(WEIGHTS, strlen(WEIGHTS)).hex);
    int lock = open(path, O_RDWR | O_CREAT, 0600), turns = 0;
    assert_int_equal(flock(lock, LOCK_EX), 0);
    assert_false(
        fetch_with("org/tiny", (lathe_hub_request){.progress = give_up_soon, .context = &turns}));
    assert_int_equal(error.code, LATHE_CANCELLED);
    assert_int_equal(count_requests(server, "\"GET\""), 2); /* the config and the tokenizer */
    close(lock);
    assert_ok(fetch(), &error);
    free(path);
}

TEST(paths_are_told_from_names) {
    static const char *const names[] = {"gpt2", "org/a-1.5b", "org/tiny@v1", "site/x@main"};
    static const char *const paths[] = {"",       "./a",    "../a", "/a",          "~/a",
                                        "a/b/c",  "a/",     "a b",  "a--b",        "a@",
                                        "a@../b", "a.gguf", "site", "site/missing"};
    for (size_t i = 0; i < LATHE_COUNT(names); i++)
        assert_true(lathe_hub_is_name(names[i]));
    for (size_t i = 0; i < LATHE_COUNT(paths); i++)
        assert_false(lathe_hub_is_name(paths[i]));
    assert_ok(fetch_with("site/org/tiny", (lathe_hub_request){0}), &error);
    assert_false(fetch_with("site/missing", (lathe_hub_request){0}));
    assert_contains(error.message, "there is no folder site/missing");
    assert_int_equal(mock_count(server), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_image_model_is_asked_for_no_vocabulary, begin),
        cmocka_unit_test_setup(the_cache_is_laid_out_as_the_hubs_own, begin),
        cmocka_unit_test_setup(cache_first_asks_only_until_the_copy_is_whole, begin),
        cmocka_unit_test_setup(a_tokenizer_comes_without_weights, begin),
        cmocka_unit_test_setup(shards_come_by_their_index, begin),
        cmocka_unit_test_setup(a_broken_download_is_resumed_and_never_looks_whole, begin),
        cmocka_unit_test_setup(a_server_may_ignore_the_range, begin),
        cmocka_unit_test_setup(damaged_contents_are_thrown_away, begin),
        cmocka_unit_test_setup(names_from_the_server_stay_in_the_cache, begin),
        cmocka_unit_test_setup(the_token_stays_with_the_hub, begin),
        cmocka_unit_test_setup(the_cache_serves_when_the_hub_does_not, begin),
        cmocka_unit_test_setup(another_clients_lock_is_waited_for, begin),
        cmocka_unit_test_setup(paths_are_told_from_names, begin),
    };
    return cmocka_run_group_tests(tests, NULL, stop);
}
