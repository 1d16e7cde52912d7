--- Plays a lesson. A step acts, says, asks, waits, and says what came of it. How things stood as it
--- began is kept, so that going back restores that and plays the step again.
local check = require("lathe.check")
local core = require("lathe.core")
local file = require("lathe.lesson_file")
local kept = require("lathe.lesson_runs")
local stage = require("lathe.lesson_stage")
local teacher = require("lathe.lesson_teacher")

local player = {}

-- In seconds: between looks at the screen; and how long an unattended wait stays unmet, with
-- nothing running, before it fails.
local GLANCE, GRACE = 0.1, 2

---@type lathe.LessonRequest, lathe.Lesson, lathe.Teacher
local request, lesson, l
--- What the strip shows; see src/tui/lesson.h.
local strip = {}
local last_shown = ""
--- The screen that the step's text and conditions are about.
local scene = ""

local function show()
    strip.kind = "strip"
    local now = core.json(strip)
    if now ~= last_shown then
        last_shown = now
        core.emit(strip)
    end
end

---@param action function
---@return any
local function call(action)
    teacher.begin(l)
    return file.call(action, l)
end

--- On a screen that the learner has wandered to, the lesson's functions may well fail.
---@param action function
---@return any
local function call_in_passing(action)
    if stage.unattended or stage.identity(stage.state) == scene then
        return call(action)
    end
    local ok, result = pcall(call, action)
    return ok and result or nil
end

---@param text lathe.LessonText
---@param field string
---@return fun(): string
local function wording(text, field)
    return function()
        local made = type(text) == "string" and l:text(text) or text(l)
        check.type(made, "string", "what " .. field .. " returns")
        if request.mode == "play" and not next(l.given) then -- a class's own names may be long
            file.check_length(made, field)
        end
        return made
    end
end

---@type (fun(): string)?
local words

---@param text lathe.LessonText
---@param field string
local function say(text, field)
    words, scene = wording(text, field), stage.identity(stage.state)
    strip.text = call(words)
    show()
end

--- Keeps the text's values live.
local function refresh()
    if stage.look().settled and words and stage.identity(stage.state) == scene then
        local ok, text = pcall(call, words) -- the learner may have unset what it quotes
        if not ok and stage.unattended then
            error(text, 0)
        end
        strip.text = ok and text or strip.text
        show()
    end
end

local function glance()
    stage.rest(stage.unattended and 0.02 or GLANCE)
    refresh()
end

---@return boolean pressed
local function take_next()
    local pressed = stage.nexts > 0
    stage.nexts = math.max(stage.nexts - 1, 0)
    return pressed
end

---@param suffix string
local function save_screen(suffix)
    if request.mode == "play" and strip.step >= (request.step or 1) then
        local name = request.source:match("([^/]*)$"):gsub("%.lua$", "")
        core.emit({ kind = "screen", name = ("%s-%02d%s"):format(name, strip.step, suffix) })
    end
end

--- While the lesson works the screens, the learner's keys do not.
---@param action? fun(l: lathe.Teacher)
local function act(action)
    if action then
        local allow, hint, next_label = strip.allow, strip.hint, strip.next
        strip.allow, strip.hint, strip.next = {}, "working", "faster"
        show()
        call(action)
        strip.allow, strip.hint, strip.next = allow, hint, next_label
        stage.settle()
    end
end

---@param ask lathe.LessonQuestion
local function predict(ask)
    strip.choices = {}
    for i, choice in ipairs(ask) do
        strip.choices[i] = l:text(choice)
    end
    if request.mode == "play" then
        file.check_choices(strip.choices)
    end
    strip.hint = ("Predict: press 1 %s %d"):format(#ask == 2 and "or" or "to", #ask)
    strip.next, stage.pick = "skip", nil
    local asked_on, allow = stage.state, strip.allow
    strip.allow = {} -- no peeking
    show()
    save_screen("-ask")
    while not (stage.unattended or ask[stage.pick] or take_next()) do
        glance()
    end
    l.picked = stage.unattended and 1 or ask[stage.pick] and stage.pick or 0
    strip.picked, strip.hint, strip.allow, words = l.picked, nil, allow, nil
    stage.return_to(asked_on)
    if type(ask.say) == "string" and not ask.say:find("{") then
        strip.text = ask.say
    end
    act(ask.act)
    if ask.say then
        say(ask.say, "ask.say")
    end
    scene = stage.identity(stage.state)
end

---@param ask lathe.LessonQuestion
local function judge(ask)
    local answer = call(ask.answer)
    for i, choice in ipairs(ask) do
        strip.right = (answer == i or answer == choice) and i or strip.right
    end
    if not strip.right then
        check.fail("ask.answer returned %s, which is none of the choices", tostring(answer))
    end
    if l.picked > 0 then
        strip.hint = l.picked == strip.right and "You were right" or "Not this time"
    end
end

--- That of the run on the screen.
local function raise_failure()
    if stage.state.status == "failed" then
        l.run:wait()
    end
end

--- What a step waits for, and what lets the run get there.
---@param wait "end"|integer|function
---@return fun(): any met
---@return fun() release
local function condition_of(wait)
    if type(wait) == "function" then
        return function()
            raise_failure()
            return stage.state.settled and not stage.state.typing and call_in_passing(wait)
        end, function() end
    end
    local run = l.run or check.fail("there is no run to wait for; l:start starts one")
    local step = wait ~= "end" and wait --[[@as integer]] or nil
    local arrived = kept.leg(run, step)
    -- What the lesson says next is about the whole run.
    local function is_cut_short()
        return not step and not stage.unattended and run.status == "stopped"
    end
    return function()
        return not is_cut_short() and arrived()
    end, function()
        if is_cut_short() then
            run:resume()
        end
        kept.release(run, step)
    end
end

---@param step lathe.LessonStep
local function wait_for(step)
    local met, release = condition_of(step.wait)
    local set_on, helped, idle_since = stage.state, false, core.clock()
    local awaits_going = type(step.wait) ~= "function" and set_on.status == "paused"
    strip.hint = step.assist and "Your turn" or "running"
    strip.next = step.assist and "show me" or "faster"
    show()
    if step.assist then
        save_screen("-try")
    else
        release()
    end
    while not met() do
        if awaits_going and stage.state.status == "running" then
            helped, strip.hint, strip.next = true, "running", "faster" -- the learner's part is done
        end
        if type(step.wait) ~= "function" and (helped or not step.assist) then
            local status = l.run.status
            local halted = status == "paused" or status == "stopped"
            strip.hint, strip.next = halted and status or "running", halted and "go on" or "faster"
        end
        local pressed = take_next()
        if pressed and helped and type(step.wait) == "function" and not kept.any_running() then
            break -- the learner has made it impossible, and must not be stuck
        elseif pressed or (stage.unattended and not helped) then
            stage.return_to(set_on)
            stage.hurried = stage.hurried or strip.next == "faster"
            if step.assist and not helped then
                call(step.assist)
            end
            helped, strip.next = true, "faster"
            release()
        end
        show()
        if stage.hurried and helped and l.run and l.run.live then
            kept.hurry(l.run)
            release()
        end
        glance()
        if kept.any_running() or not stage.state.settled or stage.state.status == "running" then
            idle_since = core.clock()
        elseif stage.unattended and core.clock() > idle_since + GRACE and not met() then
            local advice = step.assist and "" or "; an assist can do the learner's part"
            check.fail("its wait is not met, and nothing is running%s", advice)
        end
    end
    if l.run and kept.is_steered(l.run) and type(step.wait) == "number" then
        kept.mark(l.run)
    end
    strip.hint = nil
    stage.settle()
end

---@param number integer
local function play_step(number)
    local step = lesson.steps[number]
    local plain = type(step.say) == "string" and not step.say:find("{") and not step.ask
    strip = { title = lesson.title, step = number, steps = #lesson.steps }
    strip.text, words = plain and not stage.unattended and step.say or "", nil
    act(step.act)
    if step.focus then
        l:focus(step.focus)
    end
    strip.allow = step.allow
    say(step.say, "say")
    if step.ask then
        predict(step.ask)
    end
    if step.wait then
        wait_for(step)
    end
    if step.ask then
        judge(step.ask)
    end
    if step.after then
        say(step.after, "after")
    elseif step.wait then
        refresh()
    end
    raise_failure()
    strip.next = number == #lesson.steps and "finish" or nil
    show()
    save_screen("")
    local ended_on = stage.state
    while not (stage.unattended or take_next()) do
        glance()
    end
    if number < #lesson.steps then
        stage.return_to(ended_on)
    end
end

---@generic T
---@param values T
---@param successors? table what to put in the place of some values
---@return T
local function copy(values, successors)
    local made = {}
    for key, value in pairs(values) do
        made[key] = successors and successors[value] or value
    end
    return made
end

---@return table
local function remember()
    return {
        screen = stage.look(),
        last_task = stage.last_task,
        run = l.run,
        runs = copy(l.runs),
        notes = copy(l.notes),
        picked = l.picked,
        places = kept.places(),
    }
end

---@param before table
local function go_back_to(before)
    strip.allow, strip.hint, strip.choices, strip.failed = {}, "going back", nil, nil
    show()
    local successors = kept.go_back(before.places)
    local moved = {}
    for run, successor in pairs(successors) do
        moved[run.dir] = successor.dir
    end
    l.runs, l.notes, l.picked = copy(before.runs, successors), copy(before.notes), before.picked
    rawset(l, "last_run", successors[before.run] or before.run)
    stage.last_task = before.last_task and stage.updated(before.last_task, moved)
    stage.restore(stage.updated(before.screen, moved))
end

--- Shows what went wrong, and waits for the learner to go back or on.
---@param problem string
local function admit(problem)
    strip = { title = strip.title, step = strip.step, steps = strip.steps }
    strip.text, strip.failed = problem, true
    show()
    stage.nexts, stage.unattended = 0, false
    repeat
    until not pcall(stage.rest, GLANCE) or take_next()
end

--- The commonest mistake in a lesson is to read a result that is yet to come.
---@param problem string
---@return string
local function with_advice(problem)
    local lacks_value = problem:find("%f[%a]nil%f[%A]") or problem:find("is no note", 1, true)
    local run = lacks_value and kept.any_live()
    local advice = '%s (run %s has not ended, so it lacks most results: is a wait = "end" missing?)'
    return run and advice:format(problem, run.id) or problem
end

local function play_steps()
    local beginnings, number, first, back = {}, 1, request.step or 1, false
    while number <= #lesson.steps do
        stage.unattended = request.mode ~= nil or number < first
        stage.hurried = stage.unattended
        local ok, problem = pcall(function()
            if back then
                go_back_to(beginnings[number])
            end
            beginnings[number] = remember()
            play_step(number)
        end)
        if not ok and stage.backs == 0 then
            problem = file.placed(request.source, number, with_advice(tostring(problem)))
            if request.mode or core.breaking() then
                error(problem, 0)
            end
            first = 1
            admit(problem)
        elseif request.mode == "prepare" or request.out then
            print(("step %d of %d"):format(number, #lesson.steps))
        end
        back, first = stage.backs > 0, stage.backs > 0 and 1 or first
        number = back and math.min(math.max(number - stage.backs, 1), #beginnings) or number + 1
        stage.backs = 0
    end
end

---@param job lathe.LessonRequest
function player.play(job)
    request, kept.preparing = job, job.mode == "prepare"
    local ok, problem = pcall(function()
        local settings
        lesson, settings = file.read(job)
        l = teacher.new(settings, job.given or {}, function(text)
            if job.mode == "play" then
                file.check_length(text, "l:say")
            end
            strip.text, words = text, nil
            show()
        end)
        stage.settle()
        play_steps()
    end)
    if job.mode and not core.breaking() then
        kept.put_all_away()
    end
    if not ok then
        core.emit({ kind = "error", text = tostring(problem) })
    elseif job.mode == "prepare" then
        print("Prepared: with the same keys and runs folder, the lesson finds its runs ready.")
    elseif not job.mode then
        print("That was the lesson. Its runs stay in the list at home, and T opens another.")
    end
end

return player
