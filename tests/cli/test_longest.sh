# shellcheck shell=bash
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"
# shellcheck source=tests/support/mock.sh
. "$ROOT/tests/support/mock.sh"

# records COUNT: the responses have 1 to 7 words.
records() {
    jq -nc --argjson count "$1" 'range($count) | {id: ., instruction: "Question \(.)", output: ("word " * (. * 3 % 7) + "end")}'
}

test_every_layout_and_container_gives_the_same_choice() {
    records 20 >lines.jsonl
    jq -s 'map({conversations: [{from: "human", value: .instruction}, {from: "gpt", value: .output}]})' lines.jsonl >array.jsonl
    jq -c '{messages: [{role: "assistant", content: [{type: "text", text: .output}]}]}' lines.jsonl |
        sed 's/$/\r/' | iconv -t UTF-16 | gzip >wide.json
    jq '{q: .instruction, r: .output}' lines.jsonl >own.json
    local first
    first=$(report longest data=lines.jsonl k=4 out=a | jq -c .results)
    holds "$first" '.index_sum == 2 + 4 + 9 + 16 and .min_len == 28 and .max_len == 33'
    equal "$(report longest data=array.jsonl k=4 out=b | jq -c .results)" "$first"
    equal "$(report longest data=<(cat wide.json) k=4 | jq -c .results)" "$first"
    equal "$(report longest data=own.json k=4 prompt_field=q response_field=r | jq -c .results)" "$first"
    equal "$(cat a/subset.jsonl)" "$(sed -n '3p;5p;10p;17p' lines.jsonl)"
    holds "$(cat b/subset.json)" 'length == 4'
    equal "$(awk -F, '{ all += $3; chosen += $4 } END { print all, chosen }' a/histogram.csv)" "20 4"
}

test_bad_records_are_named_and_bad_files_refused() {
    { records 2 && printf '\n{"output": "cu\n{"output": null}\n'; } >messy.jsonl
    holds "$(report longest data=messy.jsonl)" '.results.records == 4 and .results.skipped == 2 and
        (.warnings | join(" ") | test("only 2 records.*line 4: not JSON.*line 5: no assistant text"))'
    echo '{"title": "a", "text": "b"}' >other.jsonl
    refuses 2 "format (the keys seen are title, text)" run longest data=other.jsonl
    refuses 2 "model: is needed" run longest unit=tokens
    refuses 2 "no record has a value for 'kind'" run longest data=messy.jsonl stratify=kind
    refuses 2 "is a pipe" run longest data=<(true) stratify=id
    refuses 2 "endpoint: is needed" run longest data=messy.jsonl by=score
    refuses 2 "endpoint: is needed" run longest.refine data=messy.jsonl
    refuses 2 "line 1: the format" run longest.refine data=messy.jsonl replies=other.jsonl
    refuses 2 "line 1: there is no answer" run longest.judge data=messy.jsonl
    refuses 2 "seq_len: in every record" run longest.finetune data=messy.jsonl seq_len=3
    refuses 2 "the model's context" run longest.finetune seq_len=1M
}

test_an_edit_moves_the_cut_as_a_fresh_run_would() {
    launch steered run longest preset=smoke pace=0.5
    lathe steer steered k=7 by=shortest exclude=0,1,2,3,4,5,6,7,8,9 pace=0 >/dev/null
    wait "$owner"
    equal "$(field steered .results | jq -S .)" "$(report longest preset=smoke k=7 by=shortest exclude=0,1,2,3,4,5,6,7,8,9 | jq -S .results)"
    equal "$(lathe fork steered k=10 by=longest exclude= --json 2>/dev/null | jq -S .results)" "$(report longest preset=smoke | jq -S .results)"
}

test_only_records_without_a_score_are_graded() {
    records 4 | jq -c 'if .id < 2 then .score = .id + 3 else . end' >in.jsonl
    start_mock '[{"match": "Question 2", "reply": "4.5\nGood."}, {"match": "Question 3", "reply": "No idea."}]'
    holds "$(report longest data=in.jsonl by=score k=2 endpoint="$MOCK")" \
        '.results.index_sum == 3 and .results.calls == 2 and (.warnings[0] | test("1 of the records got no grade"))'
}

test_refining_keeps_what_was_paid_for_and_all_else_in_a_record() {
    cat >in.jsonl <<'END'
{"id": 12345678901234567890, "instruction": "One", "output": 1}
not JSON
{"conversations": [{"from": "human", "value": "Two"}, {"from": "gpt", "value": "2"}, {"from": "human", "value": "Three"}, {"from": "gpt", "value": "3"}]}
END
    start_mock '["[Better Answer] \"One\". [End]", {"status": 401}, {"reply": "[Better Answer] Tw", "finish": "length"},
        {"match": "assistant: 2", "reply": "[Revised Answer] Three. [End]"}]'
    lathe run longest.refine data=in.jsonl endpoint="$MOCK" --name failed 2>said >/dev/null && fail "it went on"
    contains "$(cat said)" "go on with replies="
    holds "$(report longest.refine data=in.jsonl endpoint="$MOCK" replies="$(field failed .artifacts.replies)" out=out)" \
        '.results | .refined == 2 and .kept_original == 1 and .calls == 2 and .mean_len_before == 1.5 and .mean_len_after == 6.5'
    equal "$(cat out/refined.jsonl)" "$(sed 's/"output": 1/"output": "\\"One\\"."/; s/"3"/"Three."/' in.jsonl)"
    holds "$(report longest.refine data=out/refined.jsonl replies=out/replies.jsonl)" '.results.calls == 0'
    { head -2 out/replies.jsonl && printf '{"index":2,"turn":1,"re'; } >torn.jsonl
    refuses 2 "to ask for 1 of the replies" run longest.refine data=in.jsonl replies=torn.jsonl
    equal "$(questions)" 4
}

test_a_judge_that_prefers_first_place_gives_only_ties() {
    jq -nc 'range(3) | {prompt: "P\(.)", a: "alpha", b: "beta"} | if .prompt == "P0" then .review_ab = "9 2" else . end' >in.jsonl
    start_mock '[{"reply": "8 5\nThe first.", "always": true}]'
    holds "$(report longest.judge data=in.jsonl endpoint="$MOCK" max_calls=2 out=part)" '.results | .pairs == 3 and .ties == 1'
    holds "$(report longest.judge data=part/judged.jsonl endpoint="$MOCK" concurrency=2 out=out)" \
        '.results | .ties == 3 and .flips == 3 and .calls == 3 and .win_rate == 0.5'
    equal "$(questions)" 5
    holds "$(grep POST requests.jsonl | head -1)" '.body | .max_tokens == 256 and (.messages[0].content | test("(?s)P0.*beta.*alpha"))'
    holds "$(report longest.judge data=out/judged.jsonl)" '.results | .ties == 3 and .calls == 0'
}

test_length_control_takes_back_the_scripted_judges_liking() {
    holds "$(report longest.judge)" '.results | .source == "generated" and .win_rate_low > 0.5 and
        .length_coef > 0.5 and .lc_win_rate < .win_rate and .win_rate < .win_rate_high'
}

test_the_longest_teach_more_than_the_shortest_and_the_models_are_judged() {
    holds "$(report longest.finetune k=8 epochs=3 max_test=8 max_new_tokens=4 out=out)" '.results |
        .loss_after < .loss_after_baseline and .loss_after < .loss_before and .steps == 6 and .steps_baseline == 6'
    equal "$(wc -l <out/samples.jsonl)" 7
    records 2 >prompts.jsonl
    local models=(model_a=out/model model_b=out/model_baseline min_new_tokens=3 max_new_tokens=6)
    start_mock '[{"reply": "8 5", "always": true}]'
    holds "$(report longest.judge data=prompts.jsonl "${models[@]}" endpoint="$MOCK" out=judged)" \
        '.results.calls == 4 and any(.warnings[]; test("model_a: 2 of 2 answers were cut off"))'
    holds "$(tail -1 judged/judged.jsonl)" '.id == 1 and .prompt == "Question 1" and (.a | length) > 0'
    holds "$(report longest.judge data=judged/judged.jsonl "${models[@]}")" '.results.calls == 0'
}

test_lora_starts_as_the_base_and_its_merged_folder_is_what_was_trained() {
    records 6 >in.jsonl
    head -3 in.jsonl >curated.jsonl
    echo '{"prompt": "The", "choices": [" ship", " zzzq"], "answer": 0}' >choices.jsonl
    local common=(longest.finetune data=in.jsonl test=curated.jsonl k=2 batch=2 epochs=1 max_new_tokens=1) tuned
    tuned=$(report "${common[@]}" baselines=curated.jsonl choices=choices.jsonl out=out)
    holds "$tuned" '.results | .trained_baseline == 3 and .steps == 1 and .steps_baseline == 2 and
        .accuracy_before == 1 and .accuracy_after == 1 and .accuracy_after_baseline == 1'
    test -s out/adapter/adapter_model.safetensors
    holds "$(report "${common[@]}" mode=full lr=0 baselines=all)" ".results | .trained_baseline == 6 and
        (.loss_after - $(jq .results.loss_before <<<"$tuned") | fabs) < 1e-5"
    holds "$(report "${common[@]}" model=out/model lr=0)" \
        ".results.loss_before / $(jq .results.loss_after <<<"$tuned") - 1 | fabs < 1e-5"
    report "${common[@]}" dtype=source out=narrow >/dev/null
    (($(stat -c %s narrow/model/model.safetensors) < $(stat -c %s out/model/model.safetensors)))
}

test_a_tuned_folder_says_how_to_prompt_it_and_where_it_stops() {
    records 3 >in.jsonl
    local common=(longest.finetune data=in.jsonl epochs=1 max_new_tokens=1)
    holds "$(report "${common[@]}" template=plain mode=full lr=1 out=plain)" 'any(.warnings[]; test("raised the test loss"))'
    contains "$(cat plain/model/chat_template.jinja)" '### Response:'
    jq '.eos_token_id = 7' plain/model/config.json >config.json && mv config.json plain/model
    sed -i 's/<|endoftext|>/<|im_end|>/g' plain/model/tokenizer.json
    echo '{"top_k": 3}' >plain/model/generation_config.json
    report "${common[@]}" model=plain/model template=chatml out=chat >/dev/null
    contains "$(cat chat/model/chat_template.jinja)" '<|im_start|>assistant'
    holds "$(cat chat/model/generation_config.json)" ".top_k == 3 and .eos_token_id ==
        [$(jq '.added_tokens[] | select(.content == "<|im_end|>").id' chat/model/tokenizer.json), 7]"
    local weights=chat/model/model.safetensors
    printf '\377%.0s' {1..4096} | dd of=$weights bs=4096 seek=$(($(stat -c %s $weights) / 4096 - 2)) conv=notrunc status=none
    refuses 2 "not finite before any training" run "${common[@]}" model=chat/model
}

test_held_out_records_are_not_trained_on() {
    records 10 >in.jsonl
    holds "$(report longest.finetune data=in.jsonl test_fraction=0.3 epochs=1 max_new_tokens=1)" '.results | .trained == 7 and .tested == 3'
}

run_tests
