# shellcheck shell=bash
# pivot from the command line: its selectors, its files, a user's world and its refusals.
# shellcheck source=tests/support/runs.sh
. "$ROOT/tests/support/runs.sh"
# shellcheck source=tests/support/mock.sh
. "$ROOT/tests/support/mock.sh"

WORLD=$ROOT/lua/examples/pivot_world.lua

photo() { { printf 'P5 120 90 255\n' && head -c 10800 /dev/zero | tr '\0' x; } >photo.pgm; }
answer_of() { field "$1" '.results | [.x, .y, .calls, .bad_replies] | @csv'; }

test_a_served_model_is_replayed_from_its_transcript_and_no_key_is_kept() {
    start_mock '[{"reply": "<think>hm", "finish": "length"}, {"status": 503, "headers": {"retry-after-ms": "1"}},
        "{\"points\": [2, 3]}", "{\"points\": [4, 1, 5]}", "{\"points\": [3]}",
        {"reply": "{\"points\": [1, 2, 3, 4]}", "always": true}]'
    LATHE_API_KEY=sk-pivot-secret lathe run pivot.point preset=smoke parallel=3 endpoint="$MOCK" concurrency=3 \
        --name served >said 2>&1
    contains "$(cat said)" "at most 10 calls"
    holds "$(field served .results)" '.selector == "vlm" and (.simulated | not) and .bad_replies == 1 and .prompt_tokens > 0'
    contains "$(cat requests.jsonl)" sk-pivot-secret
    contains "$(cat requests.jsonl)" '"max_tokens":2048'
    equal "$(lathe export served --text --view spread | grep -c simulated || true)" 0
    equal "$(grep -rl sk-pivot-secret runs said || true)" ""
    lathe run pivot.point preset=smoke parallel=3 replies="$(field served .artifacts.transcript)" --name again >/dev/null
    equal "$(answer_of again)" "$(answer_of served)"
    local asked
    asked=$(questions)
    holds "$(lathe replay served --json)" .identical
    equal "$(questions)" "$asked"
}

test_a_server_that_cannot_help_is_named() {
    start_mock '[{"status": 500, "body": {"error": {"message": "image input is not supported"}}},
        {"reply": "{\"points\": [1, 2]}", "times": 2}, {"reply": "marker 3", "always": true}]'
    refuses 1 mmproj run pivot.point preset=smoke endpoint="$MOCK"
    holds "$(lathe run pivot.point preset=smoke endpoint="$MOCK" max_calls=2 --json)" \
        '.results.calls == 2 and .results.x > 0 and (.warnings | tostring | contains("cut short"))'
    refuses 1 "no usable reply" run pivot.point preset=smoke endpoint="$MOCK" reask=0
    holds "$(lathe run pivot.eval preset=smoke limit=1 endpoint="$MOCK" reask=0 --json)" \
        '.results | .accuracy == 0 and .bad_replies == 4 and .accuracy_single == null'
}

test_a_trajectory_goes_through_the_camera() {
    photo
    echo '{"fx": 100, "fy": 100, "cx": 60, "cy": 45, "world_to_camera": [[1,0,0,0],[0,1,0,0],[0,0,1,2],[0,0,0,1]]}' >camera.json
    printf 'x1,y1,x2,y2\n0.1,0,0.1,0\n0.2,0.1,0.2,-0.3\n' >moves.csv
    echo '"{\"points\": [2]}"' >replies.jsonl
    local act=(run pivot.act image=photo.pgm instruction=push camera=camera.json "low=-0.3,-0.3" waypoints=2
        candidates=moves.csv replies=replies.jsonl iterations=1 parallel=1)
    holds "$(lathe "${act[@]}" high=0.3,0.3 out=out --json)" '.results | .action_3 == -0.3 and .u == 80 and .v == 35'
    holds "$(cat out/answer.json)" '.path[1] == [0.2, 0.1, 0]'
    refuses 2 "line 3" "${act[@]}" high=0.15,0.15
}

test_iterating_and_parallel_instances_each_help_and_the_stand_in_is_marked() {
    holds "$(lathe run pivot.eval repeats=3 out=out --json)" '.results |
        .accuracy > .accuracy_no_parallel and .accuracy > .accuracy_no_iteration and
        .accuracy_no_parallel > .accuracy_single and .accuracy_no_iteration > .accuracy_single'
    equal "$(wc -l <out/predictions.jsonl)" 180
    for file in out/report.md out/transcript.jsonl; do contains "$(cat "$file")" "simulated selector, not a model"; done
    for view in picture reply rounds variants accuracy spread; do
        contains "$(lathe export last --text --view "$view")" "simulated selector, not a model"
    done
    holds "$(lathe run pivot.control world=reach episodes=10 max_side=200 --json)" \
        '.results | .success_rate > 0.8 and .success_random < 0.2 and .mean_steps < .mean_steps_single'
}

test_a_file_of_boxes_is_checked_first() {
    photo
    local item='{"image": "photo.pgm", "instruction": "it"'
    printf '\xef\xbb\xbf%s, "bbox": [60, 45, 60, 45]}\r\n\r\n' "$item" >boxes.jsonl
    holds "$(lathe run pivot.eval data=boxes.jsonl selector=simulated --json)" '.results | .items == 1 and .accuracy_random == 0.25'
    echo "$item"', "box": [9, 9, 3, 20]}' >>boxes.jsonl
    refuses 2 "line 3: the box" run pivot.eval data=boxes.jsonl selector=simulated
    refuses 2 "endpoint=URL for a vision-language model, or selector" run pivot.eval data=boxes.jsonl
    refuses 2 "box: is needed" run pivot.point image=photo.pgm instruction=it selector=simulated
    refuses 2 "endpoint: is needed" run pivot.point preset=paper
    refuses 2 terminal run pivot.point selector=human </dev/null
}

test_a_person_takes_over_and_undoes() {
    launch shared run pivot.point preset=smoke parallel=1 final=mean top_k=1 iterations=3 pace=0.1
    lathe steer shared take_over=true pace=0 >/dev/null
    for pick in 1 undo 99 2; do lathe steer shared pick="$pick" >/dev/null; done
    eventually grep -qF '"new":"2"' "$(field shared .dir)/journal.jsonl"
    lathe steer shared take_over=false >/dev/null
    wait "$owner"
    contains "$(cat "$(field shared .artifacts.transcript)")" '"{\"points\": [2]}"'
    holds "$(lathe replay shared --json)" .identical
    lathe run pivot.point preset=smoke parallel=1 final=mean top_k=1 iterations=3 \
        replies="$(field shared .artifacts.transcript)" --name again >/dev/null
    equal "$(field again .results.x)" "$(field shared .results.x)"
}

test_a_new_instruction_starts_again() {
    lathe run pivot.point preset=smoke --name ball >/dev/null
    lathe fork ball instruction="the book" --name edited >/dev/null
    lathe run pivot.point preset=smoke instruction="the book" --name book >/dev/null
    equal "$(field edited .results.x)" "$(field book .results.x)"
    other_outcome ball book
}

test_a_lua_world_is_moved_once() {
    cat >counted.lua <<LUA
local world = dofile("$WORLD")
return { observe = world.observe, act = function(at)
    io.open("moves", "a"):write(at.move, "\n"):close()
    assert(at.move ~= 2, "the arm is stuck")
    return world.act(at)
end }
LUA
    refuses 2 "the arm is stuck" run pivot.control world_lua=counted.lua selector=simulated blunder=0 --name robot
    holds "$(lathe resume robot --json)" '(.warnings | tostring | contains("move 2 of episode 1")) and
        (.results | .success_rate == 1 and .success_random == null)'
    rm pivot_frame.ppm
    holds "$(lathe replay robot --json)" .identical
    equal "$(cat moves)" "$(seq "$(field robot .results.mean_steps)")"
    refuses 2 world_lua fork robot
    echo 'return {}' >empty.lua
    refuses 2 "function observe(at)" run pivot.control world_lua=empty.lua selector=simulated
}

lanes=2
run_tests
