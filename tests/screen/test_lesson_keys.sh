# shellcheck shell=bash
# Taking a lesson in a terminal.
# shellcheck source=/dev/null
source "$ROOT/tests/support/screen.sh"

test_a_question_and_the_way_back() {
    open_workbench 80 24
    see "take the lesson"
    press T
    see "what privacy costs, 1 of 6" "epsilon 0.6 need sigma"
    press m
    see " not in this step"
    hides "mark: "
    press l
    see_no "epsilon 0.6 need sigma"
    press '>'
    see "2 of 6" "Predict" "pin 1"
    press 2
    see "Your turn"
    press Enter 40 Enter
    see "You were right" "for 40 epochs"
    press PPage
    see "1 of 6" "epsilon 0.6 need sigma"
    hides "pin 1"
    press C-t
    see "close this lesson" "a tour of the workbench"
    press Enter
    see_no "Lesson:"
}

test_going_back_returns_a_run_to_its_step() {
    open_workbench 80 24 lesson tour --step 3
    see "3 of 9" "Your turn" "step 56/225"
    press '>'
    see "lr is 0.2"
    press NPage
    see "4 of 9" "Your turn"
    press Space
    see "> faster"
    press '>'
    see "It is done"
    local first
    first=$(lathe show last --json | jq -c .results)
    press '>'
    see "5 of 9" "at step 56"
    press '<'
    see "4 of 9" "Your turn" "PAUSED" "step 56/225" "0.2"
    press Space
    see "> faster"
    press '>'
    see "It is done"
    run_holds last ".forked_at == 56 and .results == $first"
    press '<'
    see "3 of 9" "Your turn" "step 56/225" "now 1,"
}

test_exploring_keeps_the_run_and_leads_back() {
    open_workbench 80 24 lesson tour --step 3
    see "3 of 9" "Your turn"
    press Escape
    see "T return" "PAUSED"
    press .
    see "step 57/225"
    press q
    see "Methods"
    press T
    see "Your turn" "paused at step 57"
    press C-c s
    see_exit 0
}

test_a_stopped_run_is_not_taken_for_a_finished_one() {
    open_workbench 80 24 lesson tour --step 4
    see "4 of 9" "Your turn"
    press Escape
    see "T return"
    press X
    see STOPPED
    press T
    see "Your turn"
    press '>'
    see "> faster"
    press '>'
    see "It is done" DONE
}

test_going_back_over_a_prepared_leg() {
    lathe lesson tour --prepare >/dev/null
    open_workbench 80 24 lesson tour --step 5
    see "5 of 9" DONE
    press '<'
    see "4 of 9" "Your turn" PAUSED "step 56/225" "0.2"
    press Space
    see "It is done"
    press '<'
    see "3 of 9" "Your turn" "step 56/225" "now 1,"
}

test_presenting() {
    open_workbench 80 24 lesson dp --present --step 4
    see "4 of 6" "Predict" "▄"
    hides Settings
    press 3
    see "key: 3"
    press '>'
    see "You were right"
}

test_a_failed_step_and_a_draft() {
    cat >my.lua <<'LUA'
return { title = "mine", steps = {
    { say = "first", act = function(l) l:start("dp.train", { preset = "smoke" }, { seconds = 0 }) end },
    { say = "second", act = function(l) l:view("nothing") end },
} }
LUA
    open_workbench 80 24 lesson my.lua
    see first DONE "> next"
    press '>'
    see "my.lua:3: step 2: unknown view 'nothing'"
    press '<'
    see "1 of 2" "> next" DONE
    press W
    see "saved a draft"
    test -s "lesson-$(run_id last).lua"
}

# shellcheck disable=SC2034 # run_tests reads it
lanes=3
run_tests
