# shellcheck shell=bash
# `lathe lesson` without a terminal: lists, a teacher's files and their mistakes, preparing, drafts.
# shellcheck source=/dev/null
source "$ROOT/tests/support/shell.sh"

# lesson STEP...: writes my.lua, with each step on the line after its number.
lesson() {
    printf 'return { title = "mine", task = "dp.train", settings = { preset = "smoke" }, steps = {\n' >my.lua
    printf '{ %s },\n' "$@" >>my.lua
    echo '} }' >>my.lua
}
fails_with() {
    lesson "${@:2}"
    refuses 2 "$1" lesson my.lua --play
}

test_lists_and_completes() {
    holds "$(lathe lesson --json)" '.[0].name == "tour" and all(.title != "") and any(.name == "dp")'
    contains "$(lathe lesson)" "what privacy costs"
    contains "$(lathe completion bash -- lesson to)" tour
    contains "$(lathe completion bash -- lesson dp dat)" data=
    contains "$(lathe lesson --help)" --prepare
    refuses 2 "did you mean" lesson tuor
    refuses 2 "needs a terminal" lesson tour
    refuses 2 "this lesson has 6 steps" lesson dp --step 7 --play
    refuses 2 "unknown key 'dat'" lesson dp dat=wine --play
    refuses 2 "data: no such file" lesson dp data=absent.csv
    touch own.lua
    refuses 2 "give own.lua" lesson own
    refuses 2 "absent.lua" lesson absent.lua --play
}

test_names_a_teachers_mistakes() {
    local start='l:start("dp.train")'
    fails_with "my.lua: step 2: unknown field 'sey'" 'say = "a"' 'sey = "b"'
    fails_with "my.lua:2:" 'say = = "a"'
    fails_with "step 1: unknown action 'lefft'" 'say = "a", allow = { "lefft" }'
    fails_with "step 1: say takes 4 lines" 'say = ("word "):rep(50)'
    fails_with "step 1: say takes 4 lines" 'say = function() return ("word "):rep(50) end'
    fails_with "step 1: ask.answer" 'say = "a", ask = { "x", "y", answer = 1 }'
    fails_with "none of the choices" 'say = "a", ask = { "x", "y", answer = function() return 3 end }'
    fails_with "my.lua:2: step 1: unknown action 'frok'" 'say = "a", act = function(l) l:action("frok") end'
    fails_with "my.lua:2: step 1: fork: no run is selected" 'say = "a", act = function(l) l:action("fork") end'
    fails_with "my.lua:2: step 1: unknown view 'los'" "say = 'a', act = function(l) $start l:view('los') end"
    fails_with "my.lua:2: step 1: unknown key 'lrr'" "say = 'a', act = function(l) $start l:set('lrr', 1) end"
    fails_with "pause_at" "say = 'a', act = function(l) $start l:set('lr', 0.5) end"
    fails_with "the run ended first" 'say = "a", act = function(l) l:start("dp.train", nil, { pause_at = 999 }) end'
    fails_with "step 1: {acuracy} is no" "say = '{acuracy}', act = function(l) $start end"
    fails_with 'is a wait = "end" missing?' "say = '{weight_norm}', act = function(l) l:start('dp.train', nil, { pause_at = 1 }) end"
    fails_with "step 1: its wait is not met" 'say = "a", wait = function() end'
    fails_with "my.lua:2: step 1: this code does not come to an end" \
        'say = "a", act = function() while true do pcall(math.abs, 1) end end'
}

test_the_answer_follows_the_data() {
    lesson 'act = function(l) l:start("dp.train") l:finish() end, say = "{data} has {n} rows to train on",
        ask = { "many", "few", answer = function(l) return l.results.n > 500 and "many" or "few" end }'
    contains "$(lathe lesson my.lua --play)" "You were right"
    local screens
    screens=$(lathe lesson my.lua --play data=wine)
    contains "$screens" "wine has 143 rows"
    contains "$screens" "✓ few"
}

test_prepared_runs_are_used_until_the_data_changes() {
    { echo x,y && seq 60 | awk '{ print $1 "," ($1 > 30 ? "a" : "b") }'; } >rows.csv
    local lesson=("$ROOT/lua/examples/lesson.lua" data=rows.csv preset=smoke)
    contains "$(lathe lesson "${lesson[@]}" --prepare)" Prepared
    equal "$(run_count)" 2
    lathe lesson "${lesson[@]}" --play --step 2 --out screens >/dev/null
    equal "$(run_count)" 2
    equal "$(cd screens && echo *)" "lesson-02-ask.txt lesson-02.txt"
    echo 61,a >>rows.csv
    lathe lesson "${lesson[@]}" --play >/dev/null
    equal "$(run_count)" 4
}

# steered_lesson LR: it prints the run on which it ends, and that run's outcome.
steered_lesson() {
    lesson "act = function(l)
            local run = l:start('dp.train', nil, { pause_at = 2, as = 'mine' })
            l:set('clip', 2) l:advance(5) l:set('lr', $1)
            assert(run.status == 'paused' and run.progress.step == 5)
        end, say = 'at {step}', wait = 'end'" \
        'say = function(l) print(l.runs.mine.id, l:text("{weight_norm:.9f}")) return "" end'
}
ending() { lathe lesson my.lua "$@" --out screens | grep -v '^step' | head -n 1; }

test_a_steered_run_is_prepared_for_the_same_edits_only() {
    local live prepared
    steered_lesson 0.1
    live=$(ending --play)
    prepared=$(lathe lesson my.lua --prepare | grep -v '^step' | head -n 1)
    equal "${prepared:6}" "${live:6}"
    equal "$(ending --play)" "$prepared"
    steered_lesson 0.2
    lacks "$(ending --play)" "${prepared:0:6}"
    holds "$(lathe show last --json)" '.forked_at == 5 and .status == "done" and .config.lr == 0.2 and .config.clip == 2'
}

test_a_prepared_run_rests_with_its_views() {
    lesson 'say = "a", act = function(l)
        l:start("moe.theory", { preset = "smoke" }, { pause_at = 1 })
        l:advance(3)
        assert(l.run:view("experts"))
    end'
    lathe lesson my.lua --prepare >/dev/null
    lacks "$(lathe lesson my.lua --play)" "not scored"
}

test_a_draft_repeats_a_steered_run() {
    cat >steer.lua <<'LUA'
local run = lathe.start("dp.train", { preset = "smoke", hidden = "8,4" }, { name = "steered" })
run:at(3, function() run:set{ lr = 0.3, clip = 2 } end)
run:at(7, function() run:set{ lr = 0.1 } end)
LUA
    lathe script steer.lua
    equal "$(lathe lesson --draft steered --out draft.lua)" draft.lua
    refuses 2 "never overwrites" lesson --draft steered --out draft.lua
    contains "$(lathe lesson draft.lua --play)" "At step 3 we change clip and lr."
    equal "$(run_count)" 2
    equal "$(lathe show last --json | jq -c .results)" "$(lathe show steered --json | jq -c .results)"
}

test_a_paused_run_shows_its_last_step() {
    lesson 'say = "a", act = function(l)
        l:start("pivot.point", { preset = "smoke", parallel = 1 }, { pause_at = 1 })
        l:view("picture")
    end' 'say = "b", act = function(l) l:advance(2) end'
    lathe lesson my.lua --play --out screens 2>/dev/null
    contains "$(cat screens/my-01.txt)" "round 1"
    contains "$(cat screens/my-02.txt)" "round 2"
}

test_a_draft_knows_the_tasks_of_init_lua() {
    export XDG_CONFIG_HOME=$PWD/config
    mkdir -p config/lathe
    cp "$ROOT/tests/screen/toy.lua" config/lathe/init.lua
    lathe run toy.decay steps=3 >/dev/null 2>&1
    lathe lesson --draft last --out draft.lua
    contains "$(lathe lesson draft.lua --play)" "It has come to loss 5.832"
}

# shellcheck disable=SC2034 # run_tests reads it
lanes=3
run_tests
