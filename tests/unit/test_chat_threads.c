/* The chat client against the mock: each reply shape and each failure, with no real waiting. */
#include "io/chat.h"
#include "io/url.h"
#include "support/check.h"
#include "support/mock_server.h"

#define JSON(...) #__VA_ARGS__
#define KEY "sk-test-0123456789"

static mock_server *server;
static lathe_chat *chat;
static lathe_reply reply;
static lathe_error error;
static double waits[16];
static size_t wait_count;

static void note_wait(double seconds) {
    waits[wait_count++ % LATHE_COUNT(waits)] = seconds;
}

static int tidy(void **state __attribute__((unused))) {
    lathe_chat_close(chat);
    if (server)
        mock_stop(server);
    lathe_reply_free(&reply);
    chat = NULL;
    server = NULL;
    error = (lathe_error){0};
    wait_count = 0;
    return 0;
}

/* Starts a server, and returns options for it. */
static lathe_chat_options serve(const char *script) {
    tidy(NULL);
    server = mock_start(script);
    return (lathe_chat_options){.endpoint = mock_url(server),
                                .model = "tiny",
                                .api_key_env = "TEST_KEY",
                                .max_tokens = 100,
                                .timeout = 60,
                                .retries = 4,
                                .wait = note_wait};
}

static bool ask_again(lathe_question question) {
    lathe_reply_free(&reply);
    return lathe_chat_ask(chat, &question, 1, &reply, NULL, &error);
}

static bool ask_with(lathe_chat_options options) {
    lathe_chat_close(chat);
    return (chat = lathe_chat_open(&options, &error)) && ask_again((lathe_question){.text = "hi"});
}

static void assert_answers(const char *script, const char *text) {
    assert_ok(ask_with(serve(script)), &error);
    assert_string_equal(reply.text, text);
}

static void assert_stops(const char *script, const char *part) {
    assert_false(ask_with(serve(script)));
    assert_contains(error.message, part);
    assert_int_equal(mock_count(server), 1);
    assert_int_equal(wait_count, 0);
}

static const lathe_json *sent(size_t index, const char *key) {
    return lathe_json_get(lathe_json_get(mock_request(server, index), "body"), key);
}

static const char *header(size_t index, const char *name) {
    return lathe_json_get_text(lathe_json_get(mock_request(server, index), "headers"), name, NULL);
}

static void assert_json(const lathe_json *value, const char *text) {
    lathe_json *want = lathe_json_parse(text, strlen(text), NULL);
    if (!lathe_json_equal(value, want))
        fail_msg("%s is not %s", lathe_json_text(value, false), text);
    lathe_json_free(want);
}

TEST(addresses_are_completed) {
    static const char *const paths[][2] = {{"", "/v1/chat/completions"},
                                           {"/", "/v1/chat/completions"},
                                           {"/v1/", "/v1/chat/completions"},
                                           {"/api", "/api/chat/completions"},
                                           {"/v1/chat/completions/", "/v1/chat/completions"},
                                           {"/d?version=2", "/d/chat/completions?version=2"}};
    lathe_chat_options options = serve(JSON([ {"reply" : "a", "always" : true} ]));
    for (size_t i = 0; i < LATHE_COUNT(paths); i++) {
        char *address = lathe_format("%s%s", mock_url(server), paths[i][0]);
        options.endpoint = address;
        assert_ok(ask_with(options), &error);
        assert_string_equal(lathe_json_get_text(mock_request(server, i), "path", ""), paths[i][1]);
        free(address);
    }
    static const char *const bad[] = {"",
                                      "ftp://a",
                                      "http://",
                                      "http://a:0",
                                      "http://a:99999",
                                      "http://a:1x",
                                      "http://u:p@a",
                                      "http://a/b c",
                                      "http://a\\b"};
    lathe_url url;
    for (size_t i = 0; i < LATHE_COUNT(bad); i++)
        assert_false(lathe_url_parse(bad[i], &url, NULL));
    assert_true(lathe_url_parse("HTTP://[::1]:80/x", &url, NULL) && lathe_url_is_loopback(&url));
    assert_true(lathe_url_parse("http://127.0.0.1.invalid", &url, NULL));
    assert_false(lathe_url_is_loopback(&url));
}

TEST(requests_have_the_plain_form) {
    lathe_chat_options options = serve(JSON([ {"reply" : "a", "always" : true} ]));
    options.extra_body = JSON({"top_p" : 0.5, "stream" : true});
    assert_ok(ask_with(options), &error);
    assert_json(lathe_json_get(mock_request(server, 0), "body"), JSON({
                    "model" : "tiny",
                    "messages" : [ {"role" : "user", "content" : "hi"} ],
                    "max_tokens" : 100,
                    "temperature" : 0,
                    "top_p" : 0.5,
                    "stream" : false
                }));
    assert_ok(ask_again((lathe_question){"be brief", "\x01\xff\n", "\x89PNG", 4, .cut_offs = 1}),
              &error);
    assert_json(
        sent(1, "messages"),
        "[{\"role\": \"system\", \"content\": \"be brief\"}, {\"role\": \"user\", \"content\": "
        "[{\"type\": \"text\", \"text\": \"\\u0001\\ufffd\\n\"}, {\"type\": \"image_url\", "
        "\"image_url\": {\"url\": \"data:image/png;base64,iVBORw==\"}}]}]");
    assert_json(sent(1, "max_tokens"), "200");

    static const unsigned char photo[1 << 20] = {0xff, 0xd8};
    assert_ok(ask_again((lathe_question){NULL, "", photo, sizeof photo, .cut_offs = 9}), &error);
    char *messages = lathe_json_text(sent(2, "messages"), false);
    assert_contains(messages, "data:image/jpeg;base64,/9gA");
    free(messages);
    assert_json(sent(2, "max_tokens"), "800");
    assert_null(header(2, "expect"));
    lathe_chat_usage used = lathe_chat_used(chat);
    assert_true(used.calls == 3 && used.prompt_tokens == 30 && used.completion_tokens == 15);
}

TEST(the_only_model_is_found) {
    lathe_chat_options options = serve(JSON([ "a", "b" ]));
    options.model = NULL;
    assert_ok(ask_with(options) && ask_again((lathe_question){.text = ""}), &error);
    assert_json(sent(2, "model"), "\"mock\"");
    options = serve(
        JSON([ {"match" : "/v1/models", "body" : {"data" : [ {"id" : "a"}, {"id" : "b"} ]}} ]));
    options.model = NULL;
    assert_false(ask_with(options));
    assert_contains(error.message, "endpoint_model is needed");
    assert_contains(error.message, "2 models: a, b");
}

TEST(rejected_fields_are_changed_for_good) {
    assert_answers(JSON([
                       {"status" : 400, "body" : "use 'max_completion_tokens' instead"},
                       {"status" : 400, "body" : "'temperature' does not support 0"}, "a", "b"
                   ]),
                   "a");
    assert_ok(ask_again((lathe_question){.text = ""}), &error);
    assert_json(sent(3, "max_completion_tokens"), "100");
    assert_true(!sent(3, "max_tokens") && !sent(3, "temperature"));
    assert_int_equal(lathe_chat_used(chat).calls, 2);
    assert_false(
        ask_with(serve(JSON([ {"status" : 400, "body" : "temperature", "always" : true} ]))));
    assert_int_equal(mock_count(server), 2);
}

TEST(every_reply_shape_is_read) {
    static const struct {
        const char *message, *finish, *text;
        lathe_reply_kind kind;
    } shapes[] = {
        {JSON({"content" : [ {"type" : "text", "text" : "a"}, {"type" : "text", "text" : "b"} ]}),
         "stop", "ab", LATHE_REPLY_WHOLE},
        {JSON({"content" : ""}), "stop", "", LATHE_REPLY_WHOLE},
        {JSON({"content" : null, "refusal" : null}), "stop", "", LATHE_REPLY_WHOLE},
        {"{}", "stop", "", LATHE_REPLY_WHOLE},
        {"{\"content\": \"\\ud83c\\udf27\"}", "stop", "\xf0\x9f\x8c\xa7", LATHE_REPLY_WHOLE},
        {"{\"content\": \"a\\u0000b\"}", "stop",
         "a\xef\xbf\xbd"
         "b",
         LATHE_REPLY_WHOLE},
        {JSON({"content" : "a", "reasoning_content" : "r"}), "stop", "a", LATHE_REPLY_WHOLE},
        {JSON({"content" : "<think>r</think>\n a"}), "stop", "a", LATHE_REPLY_WHOLE},
        {JSON({"content" : "r</think>a"}), "stop", "a", LATHE_REPLY_WHOLE},
        {JSON({"content" : "", "reasoning_content" : "r"}), "stop", "r", LATHE_REPLY_WHOLE},
        {JSON({"content" : null, "reasoning" : "r"}), "stop", "r", LATHE_REPLY_WHOLE},
        {JSON({"content" : "", "reasoning" : "r"}), "length", "", LATHE_REPLY_CUT_OFF},
        {JSON({"content" : "<think>r"}), "length", "", LATHE_REPLY_CUT_OFF},
        {JSON({"content" : "half"}), "length", "half", LATHE_REPLY_CUT_OFF},
        {JSON({"content" : "a"}), "content_filter", "", LATHE_REPLY_REFUSED},
        {JSON({"refusal" : "no", "reasoning" : "r"}), "stop", "", LATHE_REPLY_REFUSED},
    };
    for (size_t i = 0; i < LATHE_COUNT(shapes); i++) {
        char *script = lathe_format("[{\"chunk\": 3, \"body\": {\"choices\": [{\"message\": %s, "
                                    "\"finish_reason\": \"%s\"}]}}]",
                                    shapes[i].message, shapes[i].finish);
        assert_answers(script, shapes[i].text);
        assert_int_equal(reply.kind, shapes[i].kind);
        assert_int_equal(reply.prompt_tokens, 0);
        free(script);
    }
    assert_answers(JSON([ {"body" : {"choices" : []}} ]), "");
    lathe_reply_free(&reply);
    lathe_json *line = lathe_json_string("<think>r</think>a");
    assert_ok(lathe_reply_read(line, &reply, &error), &error);
    assert_true(lathe_same(reply.text, "a") && lathe_same(reply.reasoning, "r"));
    lathe_json_free(line);
}

TEST(what_is_no_reply_stops) {
    assert_stops(JSON([ {"body" : {"error" : {"message" : "oops"}}} ]), "HTTP 200: oops");
    assert_stops(JSON([ {"body" : "<html>\n log in"} ]),
                 "no chat reply, but HTTP 200: <html> log in");
    assert_stops(JSON([ {"reply" : "a", "pad" : 16777216} ]), "16 MB");
    assert_answers(JSON([ {"body" : {"error" : {"code" : 502}}}, "a" ]), "a");
}

TEST(passing_failures_are_retried_ever_later) {
    lathe_chat_options options = serve(JSON([
        {"status" : 408}, {"status" : 409}, {"status" : 429}, {"status" : 502}, {"reset" : true},
        {"reply" : "lost", "cut" : 9}, "a"
    ]));
    options.retries = 6;
    assert_ok(ask_with(options), &error);
    assert_string_equal(reply.text, "a");
    assert_int_equal(lathe_chat_used(chat).calls, 1);
    assert_int_equal(wait_count, 6);
    for (int i = 0; i < 6; i++)
        assert_near(waits[i] / fmin(ldexp(0.5, i), 8), 0.875, 0.125);
    assert_false(ask_with(serve(JSON([ {"status" : 500, "body" : "busy", "always" : true} ]))));
    assert_contains(error.message, "in 5 tries (HTTP 500: busy)");

    options = serve(JSON([ {"hang" : true, "always" : true} ]));
    options.timeout = 0.02;
    options.retries = 1;
    assert_false(ask_with(options));
    assert_contains(error.message, "in 2 tries");
}

TEST(the_servers_delay_is_kept) {
    assert_answers(
        JSON([
            {"status" : 429, "headers" : {"Retry-After" : "7"}},
            {"status" : 429, "headers" : {"Retry-After" : "7", "retry-after-ms" : "250"}},
            {"status" : 503, "headers" : {"Retry-After" : "Wed, 21 Oct 2015 07:28:00 GMT"}}, "a"
        ]),
        "a");
    assert_true(waits[0] == 7 && waits[1] == 0.25 && waits[2] == 0);
    assert_stops(JSON([ {"status" : 429, "headers" : {"Retry-After" : "121"}} ]), "wait 2m01s");
    assert_stops(
        JSON([ {"status" : 429, "headers" : {"Retry-After" : "Fri, 01 Jan 2100 00:00:00 GMT"}} ]),
        "asks to wait");
}

TEST(a_loading_model_uses_no_retries) {
    assert_answers(
        JSON([
            {"status" : 503, "body" : {"error" : {"message" : "Loading model"}}, "times" : 9}, "a"
        ]),
        "a");
    assert_true(wait_count == 9 && waits[8] == 1);
    lathe_chat_options options =
        serve(JSON([ {"status" : 503, "body" : "Loading model", "always" : true} ]));
    options.timeout = 12;
    assert_false(ask_with(options));
    assert_contains(error.message, "still loading");
    assert_int_equal(wait_count, 12);
}

TEST(lasting_failures_stop_with_their_remedy) {
    assert_stops(JSON([ {"status" : 429, "body" : {"error" : {"code" : "insufficient_quota"}}} ]),
                 "waiting cannot help");
    assert_stops(JSON([ {"status" : 500, "body" : {"error" : "image input is not supported"}} ]),
                 "--mmproj");
    assert_stops(
        JSON([ {"status" : 400, "body" : {"error" : {"type" : "exceed_context_size_error"}}} ]),
        "smaller image");
    assert_stops(JSON([ {"status" : 401} ]), "TEST_KEY");
    assert_stops(JSON([ {"status" : 403} ]), "TEST_KEY");
    assert_stops(JSON([ {"status" : 404} ]), "'tiny'");
    assert_contains(error.message, mock_url(server));
    assert_stops(JSON([ {"status" : 422, "body" : {"detail" : "why"}} ]), "HTTP 422: why");
    assert_stops(
        "[{\"status\": 418, \"body\": {\"message\": \"\\u001b[31mred\\u001b]0;x\\u0007\"}}]",
        "HTTP 418: red");
    assert_null(strchr(error.message, 0x1b));
    assert_stops(JSON([ {"status" : 307, "headers" : {"Location" : "/moved"}}, "a" ]),
                 "/moved; redirects are never");
}

TEST(an_unreachable_server_stops_at_once) {
    lathe_chat_options options = serve(NULL);
    char *secure = lathe_format("https%s", mock_url(server) + strlen("http"));
    char *plain = lathe_copy(mock_url(server));
    options.endpoint = secure;
    assert_false(ask_with(options));
    assert_contains(error.message, "cannot reach https://127.0.0.1");
    tidy(NULL);
    options.endpoint = plain;
    assert_false(ask_with(options));
    assert_contains(error.message, "cannot reach http://127.0.0.1");
    assert_int_equal(wait_count, 0);
    free(secure);
    free(plain);
}

TEST(the_key_goes_to_the_server_alone) {
    assert_answers(JSON(["a"]), "a");
    assert_null(header(0, "authorization"));
    setenv("TEST_KEY", " " KEY "\n", 1);
    assert_answers("[\"got " KEY "\"]", "got [key]");
    assert_string_equal(header(0, "authorization"), "Bearer " KEY);
    assert_null(lathe_chat_warning(chat));
    char *script = lathe_format("[{\"status\": 400, \"body\": \"%0185d" KEY "\"}]", 0);
    assert_stops(script, "0[key]");
    free(script);

    lathe_chat_options options = serve(NULL);
    options.endpoint = "http://server.invalid"; /* opening sends nothing */
    assert_ok(chat = lathe_chat_open(&options, &error), &error);
    assert_contains(lathe_chat_warning(chat), "unencrypted");
    setenv("TEST_KEY", "a\r\nb", 1);
    assert_false(ask_with(serve(NULL)));
    assert_contains(error.message, "TEST_KEY holds");
    unsetenv("TEST_KEY");
}

TEST(a_proxy_is_used_but_not_for_loopback) {
    lathe_chat_options options = serve(JSON([ "by proxy", "direct" ]));
    setenv("HTTP_PROXY", mock_url(server), 1);
    options.endpoint = "http://server.invalid"; /* the mock, as the proxy, gets the request */
    assert_ok(ask_with(options), &error);
    assert_contains(lathe_json_get_text(mock_request(server, 0), "path", ""),
                    "http://server.invalid/v1");
    setenv("http_proxy", mock_url(server), 1);
    options.endpoint = mock_url(server);
    assert_ok(ask_with(options), &error);
    assert_string_equal(lathe_json_get_text(mock_request(server, 1), "path", ""),
                        "/v1/chat/completions");
    unsetenv("HTTP_PROXY");
    unsetenv("http_proxy");
}

static const lathe_question four[] = {{.text = "a"}, {.text = "b"}, {.text = "c"}, {.text = "d"}};

/* Asks them, and returns the replies' first letters, with - for none. */
static const char *ask_four(lathe_chat_options options, const lathe_chat_watcher *watcher) {
    static char letters[5];
    lathe_reply replies[4];
    chat = lathe_chat_open(&options, &error);
    lathe_chat_ask(chat, four, 4, replies, watcher, &error);
    for (size_t i = 0; i < 4; i++) {
        letters[i] = *(replies[i].kind ? replies[i].text : "-");
        lathe_reply_free(&replies[i]);
    }
    return letters;
}

TEST(questions_fly_together_within_the_budget) {
    lathe_chat_options options = serve(JSON([ {"echo" : true, "await" : 3, "always" : true} ]));
    options.concurrency = 3;
    options.max_calls = 3;
    assert_string_equal(ask_four(options, NULL), "abc-");
    assert_ok(!error.code, &error);
    assert_int_equal(mock_count(server), 3);
}

TEST(a_failure_keeps_the_replies_on_their_way) {
    lathe_chat_options options = serve(JSON([
        {"match" : "\"a\"", "status" : 401, "await" : 4},
        {"echo" : true, "await" : 4, "always" : true}
    ]));
    options.concurrency = 4;
    assert_string_equal(ask_four(options, NULL), "-bcd");
    assert_contains(error.message, "401");
}

static bool until_two_are_asked(void *context, const char *notice) {
    return !context ? mock_count(server) < 2 : !strstr(notice, context);
}

TEST(a_transfer_and_a_wait_can_be_cancelled) {
    lathe_chat_watcher watcher = {.waiting = until_two_are_asked};
    assert_string_equal(ask_four(serve(JSON([ "x", {"hang" : true} ])), &watcher), "x---");
    assert_int_equal(error.code, LATHE_CANCELLED);
    lathe_chat_options options =
        serve(JSON([ {"status" : 429, "headers" : {"Retry-After" : "120"}}, "x" ]));
    options.wait = NULL;
    watcher.context = "retry 1 of 4";
    assert_string_equal(ask_four(options, &watcher), "----");
    assert_int_equal(error.code, LATHE_CANCELLED);
}

int main(void) {
    static const char *const proxies[] = {"http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"};
    for (size_t i = 0; i < LATHE_COUNT(proxies); i++)
        unsetenv(proxies[i]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_completed),
        cmocka_unit_test(requests_have_the_plain_form),
        cmocka_unit_test(the_only_model_is_found),
        cmocka_unit_test(rejected_fields_are_changed_for_good),
        cmocka_unit_test(every_reply_shape_is_read),
        cmocka_unit_test(what_is_no_reply_stops),
        cmocka_unit_test(passing_failures_are_retried_ever_later),
        cmocka_unit_test(the_servers_delay_is_kept),
        cmocka_unit_test(a_loading_model_uses_no_retries),
        cmocka_unit_test(lasting_failures_stop_with_their_remedy),
        cmocka_unit_test(an_unreachable_server_stops_at_once),
        cmocka_unit_test(the_key_goes_to_the_server_alone),
        cmocka_unit_test(a_proxy_is_used_but_not_for_loopback),
        cmocka_unit_test(questions_fly_together_within_the_budget),
        cmocka_unit_test(a_failure_keeps_the_replies_on_their_way),
        cmocka_unit_test(a_transfer_and_a_wait_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, tidy);
}
