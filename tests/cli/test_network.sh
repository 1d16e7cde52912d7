# shellcheck shell=bash
# Runs that ask an endpoint or fetch a model, against the mock.
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"
# shellcheck source=tests/support/mock.sh
. "$ROOT/tests/support/mock.sh"
LATHE=$BUILD/tests/lathe-probe

EVERYTHING='q0,again,q1,again,q2,again,q3,again'
ECHO='{"echo": true, "always": true}'

transcript() { jq -r '.choices[0].message.content' "$(jq -r .artifacts.transcript <<<"$1")" | xargs; }
shows() { lathe show last --json | jq -r .dir | xargs -I{} grep -q "$1" {}/live.json; }
asked() { (($(questions) == $1)); }

test_replay_and_fork_ask_nothing_twice() {
    start_mock "[$ECHO]"
    local run
    run=$(lathe run remote.ask endpoint="$MOCK" concurrency=2 --name first --json)
    holds "$run" ".results == {heard: \"$EVERYTHING\", calls: 8, prompt_tokens: 80, completion_tokens: 40}"
    equal "$(transcript "$run")" 'q0 q1 q2 q3 again again again again'
    holds "$(lathe replay first --json)" '.identical and .results.calls == 8'
    equal "$(questions)" 8
    holds "$(lathe fork first steps=5 --json)" '.results.calls == 10'
    equal "$(questions)" 10
    holds "$(lathe fork first --at 0 temperature=1 --json)" '.results.calls == 8'
    equal "$(questions)" 18
}

test_resume_after_a_failure_keeps_paid_replies() {
    start_mock "[{\"echo\": true, \"times\": 5}, {\"status\": 401}, $ECHO]"
    refuses 1 LATHE_API_KEY run remote.ask endpoint="$MOCK" checkpoint_every=2
    equal "$(transcript "$(lathe show last --json)")" 'q0 q1 q2 again again'
    local run
    run=$(lathe resume last --json)
    holds "$run" ".results.heard == \"$EVERYTHING\" and .results.calls == 8"
    equal "$(transcript "$run")" 'q0 q1 q2 q3 again again again again'
    equal "$(questions)" 9
    holds "$(lathe replay last --json)" .identical
}

test_a_stop_ends_the_wait_and_reports_the_work_done() {
    start_mock "[{\"echo\": true, \"times\": 3}, {\"hang\": true}, $ECHO]"
    lathe run remote.ask endpoint="$MOCK" --name slow --json >stopped.json &
    eventually asked 4
    lathe stop slow >/dev/null
    wait $! || equal $? 130
    holds "$(<stopped.json)" '.status == "stopped" and .results.heard == "q0,again,q1"'
    holds "$(lathe replay slow --json)" .identical
    holds "$(lathe resume slow --json)" ".results.heard == \"$EVERYTHING\" and .results.calls == 8"
    equal "$(questions)" 9
}

test_a_loading_model_is_shown() {
    start_mock '[{"status": 503, "body": {"error": {"message": "Loading model"}}, "always": true}]'
    "$LATHE" run remote.ask endpoint="$MOCK" &>/dev/null &
    eventually shows 'model loading'
    kill $!
    wait $! || equal $? 130
}

test_max_calls_keeps_the_work_and_a_fork_goes_on() {
    start_mock "[$ECHO]"
    holds "$(lathe run remote.ask endpoint="$MOCK" max_calls=3 --json)" \
        '.results.heard == "q0,again,q1" and .results.calls == 3 and (.warnings[0] | contains("max_calls=3"))'
    holds "$(lathe fork last --at 0 max_calls=8 --json)" \
        ".results.heard == \"$EVERYTHING\" and .warnings == []"
    equal "$(questions)" 8
}

test_cut_off_replies_are_warned_of() {
    start_mock '[{"reply": "a", "finish": "length"}, "b"]'
    holds "$(lathe run remote.ask endpoint="$MOCK" steps=1 --json)" '.warnings[0] | contains("raise max_tokens")'
}

test_no_key_reaches_a_file() {
    export MY_KEY=sk-test-5ecret
    start_mock '["you sent sk-test-5ecret", "b", "c", {"status": 403, "body": {"error": "bad sk-test-5ecret"}}]' \
        ../key-requests.jsonl
    lathe run remote.ask endpoint="$MOCK" api_key_env=MY_KEY steps=1 out=out &>said
    lathe run remote.ask endpoint="$MOCK" api_key_env=MY_KEY &>>said || equal $? 1
    refuses 2 'user:password@' run remote.ask endpoint="http://me:$MY_KEY@${MOCK#*//}"
    refuses 2 'not the key itself' run remote.ask endpoint="$MOCK" api_key_env="$MY_KEY"
    contains "$(<../key-requests.jsonl)" "Bearer $MY_KEY"
    contains "$(<said)" 'bad [key]; check the key in MY_KEY'
    equal "$(grep -rl 5ecret . || true)" ''
}

test_bad_endpoint_keys_are_refused() {
    refuses 2 'endpoint: is needed' run remote.ask
    refuses 2 'endpoint: the address must start with http' run remote.ask endpoint=localhost
    refuses 2 'extra_body: needs a JSON object' run remote.ask 'extra_body=[1]'
}

make_hub() {
    mkdir -p hub/org/tiny
    echo '{}' >hub/org/tiny/config.json
    head -c 4000 /dev/zero >hub/org/tiny/model.safetensors
    start_mock "[$1 {\"hub\": \"hub\", \"always\": true}]"
    export HF_HUB_OFFLINE=0 HF_ENDPOINT=$MOCK HF_HOME=$PWD/hf
}

test_a_run_keeps_the_commit_that_it_fetched() {
    make_hub '{"hub": "hub", "commit": "aaaaaaaaaabbbbbbbbbbccccccccccdddddddddd"},'
    holds "$(lathe run remote.fetch model=org/tiny --name old --json)" \
        '.config.model == "org/tiny" and (.results.folder | endswith("dddd"))'
    holds "$(lathe run remote.fetch model=org/tiny --json)" '.results.folder | endswith("4444")'
    holds "$(HF_HUB_OFFLINE=1 lathe replay old --json)" .identical
    holds "$(lathe run remote.fetch model=hub/org/tiny --json)" ".results.folder == \"$PWD/hub/org/tiny\""
}

test_a_download_shows_a_bar_and_resumes() {
    make_hub '{"match": "GET /org/tiny/resolve/1111111111222222222233333333334444444444/model.safetensors",
               "hub": "hub", "cut": 2000, "hang": true},'
    "$LATHE" run remote.fetch model=org/tiny 2>said >/dev/null &
    eventually grep -qF '[##########..........]' said
    kill $!
    wait $! || equal $? 130
    cmp hub/org/tiny/model.safetensors "$(lathe resume last --json | jq -r .results.folder)/model.safetensors"
    contains "$(<requests.jsonl)" 'bytes=2000-'
}

test_a_mistyped_folder_is_not_sent_to_the_hub() {
    make_hub ''
    cp -r hub/org/tiny pruned
    refuses 2 "no such folder: prunde; did you mean 'pruned'?" run remote.fetch model=prunde
    refuses 2 'no such folder' run remote.fetch model=hub/nothing
    refuses 2 'no such folder' run remote.fetch model=./nothing
    equal "$(<requests.jsonl)" ''
    refuses 2 'no such model' run remote.fetch model=org/nothing
}

run_tests
