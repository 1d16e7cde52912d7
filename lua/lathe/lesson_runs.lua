--- A lesson's runs: none is computed twice if one that is the same is at hand, and those that are
--- steered can be taken back to an earlier step.
---
--- A run's recipe is a hash of all that decides its outcome. A prepared run has it as a tag. Each
--- leg of a steered run, from one rest to the next, is prepared too, with the edits up to there.
local check = require("lathe.check")
local core = require("lathe.core")
local hooks = require("lathe.hooks")
local runs = require("lathe.runs")
local stage = require("lathe.lesson_stage")

---@class lathe.LessonRunOptions
---@field as? string its name in `l.runs` and in text
---@field pause_at? integer pause at this step, so that it can be steered
---@field seconds? number pace it to last this long, 6 unless given; 0 is full speed
---@field at? integer the step at which a fork leaves its parent

---@class (private) lathe.LessonRun
---@field recipe string
---@field steered? boolean
---@field seconds? number
---@field edits? integer how many it had when it was made
---@field hook? lathe.Hook that is to pause it

local kept = { preparing = false }

local WATCHING_SECONDS = 6

---@type table<lathe.Run, lathe.LessonRun>
local known = {}
---@type table<string, lathe.Run>
local by_recipe = {}

--- FNV-1a.
---@param value any
---@return string
local function hash(value)
    local text, sum = core.json(value), 0xcbf29ce484222325
    for i = 1, #text do
        sum = (sum ~ text:byte(i)) * 0x100000001b3
    end
    return ("%016x"):format(sum)
end

--- With each input file's size and time, so that a changed file is run again.
---@param task string
---@param settings lathe.Settings
---@return table
local function stamped(task, settings)
    local values = { [":code"] = core.task_stamp(task) }
    for _, param in ipairs(core.describe(task).params) do
        local value = settings[param.name]
        local is_file = param.type == "input" and type(value) == "string"
        values[":" .. param.name] = is_file and core.stamp(value) or nil
    end
    for key, value in pairs(settings) do
        values[key] = core.typed(value)
    end
    return values
end

---@param run lathe.Run
---@return {step: integer, kind: string, key: string, new: any}[]
local function edits_of(run)
    local edits = {}
    for _, entry in ipairs(run.journal) do
        if entry.key and entry.key ~= "pace" and entry.kind ~= "effect" then
            edits[#edits + 1] = entry
        end
    end
    return edits
end

--- What its edits came to: of those to one key at one step, only the last counts.
---@param run lathe.Run
---@return table
local function steering_of(run)
    local values, commands = {}, {}
    for _, edit in ipairs(edits_of(run)) do
        if edit.kind == "command" then
            commands[#commands + 1] = { edit.step, edit.key, edit.new }
        else
            values[edit.step .. " " .. edit.key] = { edit.new }
        end
    end
    return { values, commands }
end

--- A run's history begins in its ancestors: this is the one that took the steps up to `step`.
---@param run lathe.Run
---@param step integer
---@return lathe.Run
local function holder_of(run, step)
    local earlier = run.parent and step < (run.forked_at or 0)
    return earlier and holder_of(runs.find(run.parent), step) or run
end

---@param run lathe.Run
function kept.hurry(run)
    if run.live then
        pcall(core.order, run.dir, "unwatch") -- it may have just ended
    end
end

--- Ends a run with a checkpoint, and without the work that its results would take.
---@param run lathe.Run
local function put_away(run)
    if run.live and pcall(core.order, run.dir, "interrupt") then
        hooks.wait_until(function()
            return not run.live
        end)
    end
end

--- Whether the run has ended, or has paused at `step`. A failed one raises its error.
---@param run lathe.Run
---@param step? integer
---@return boolean
function kept.reached(run, step)
    if not run.live then
        run:wait()
        return true
    end
    return step ~= nil and run.status == "paused" and run.progress.step >= step
end

--- Has a steered run pause when it gets to `step`, or with none, no more.
---@param run lathe.Run
---@param step? integer
function kept.aim(run, step)
    local facts = known[run]
    if step and not (facts and facts.steered) then
        check.fail("only a run that was started with pause_at can wait at a step")
    elseif facts and facts.hook then
        facts.hook:remove()
        facts.hook = nil
    end
    if step and run.live and not kept.reached(run, step) then
        facts.hook = run:at(math.max(step, run.progress.step), function()
            run:pause()
        end)
    end
end

--- Lets a paused run go on, unless it is where it should be.
---@param run lathe.Run
---@param step? integer
function kept.release(run, step)
    if run.status == "paused" and not kept.reached(run, step) then
        run:resume()
    end
end

---@param run lathe.Run
---@param step integer
---@return string
local function rest_folder(run, step)
    return ("%s/rests/%d"):format(run.dir, step)
end

--- A checkpoint where a run rests makes going back to there quick. A fork that rests there too
--- takes no step, so it needs the files from which the task computes its views.
---@param run lathe.Run
function kept.mark(run)
    local progress = run.progress
    if run.status == "paused" then
        core.copy_task_files(run.dir, rest_folder(run, progress.step))
        if progress.step > (progress.checkpoint or 0) then
            run:checkpoint()
        end
    end
end

--- Waits for a run that is on its way. A press of > lifts its pace.
---@param run lathe.Run
---@param step? integer
---@param arrived? fun(): boolean from `kept.leg`
function kept.await(run, step, arrived)
    local allowance, hurried = core.allow(0), false
    while not (arrived or kept.reached)(run, step) do
        if stage.nexts > 0 or (stage.hurried and not hurried) then
            stage.nexts, stage.hurried, hurried = 0, true, true
            kept.hurry(run)
            kept.release(run, step)
        end
        stage.rest(0.02)
    end
    kept.mark(run)
    core.allow(allowance)
end

---@param facts lathe.LessonRun
---@return lathe.Launch
local function launch_of(facts)
    return { tags = { "lesson" }, seconds = not stage.hurried and facts.seconds or nil }
end

---@param run lathe.Run
---@param facts lathe.LessonRun
---@param step? integer where it is to pause
---@return lathe.Run
local function adopt(run, facts, step)
    known[run] = { recipe = facts.recipe, steered = facts.steered, seconds = facts.seconds }
    kept.aim(run, step)
    known[run].edits = #edits_of(run)
    return run
end

--- A new run that is `run` as it was at `step`, and pauses there.
---@param run lathe.Run
---@param facts lathe.LessonRun
---@param step integer
---@param edits? lathe.Settings those that it had at that very step
---@return lathe.Run
local function rewind(run, facts, step, edits)
    put_away(run)
    local launch = launch_of(facts)
    launch.at, launch.rewind = math.min(step, run.progress.step), true
    local holder = holder_of(run, launch.at)
    local fork = holder:fork(edits, launch)
    core.copy_task_files(rest_folder(holder, launch.at), fork.dir)
    return adopt(fork, facts, step)
end

---@param recipe string
---@param step? integer where it was to pause
---@return lathe.Run?
local function prepared(recipe, step)
    return runs.list({ tag = "prepared-" .. recipe, status = step and "stopped" or "done" })[1]
end

---@param run lathe.Run
---@param recipe string
local function store(run, recipe)
    kept.mark(run)
    put_away(run)
    run:label({ tags = { "lesson", "prepared-" .. recipe } })
end

--- Has `run` go on as `stored`, or as a fork of it that rests at `step`.
---@param run lathe.Run
---@param stored lathe.Run
---@param step? integer
local function become(run, stored, step)
    kept.aim(run)
    put_away(run)
    local old, successor = run.dir, step and rewind(stored, known[run], step) or stored
    if step then
        kept.await(successor, step)
        known[run], known[successor] = known[successor], nil
    end
    runs.redirect(run, successor)
    stage.replace(old, run.dir)
end

--- Aims a run at `step`, or at its end. Returns what tells whether it is there. That skips the way
--- if it was prepared with the same edits, which are all in the journal once the run has moved.
---@param run lathe.Run
---@param step? integer
---@return fun(): boolean arrived
function kept.leg(run, step)
    kept.aim(run, step)
    local facts, from = known[run] or {}, run.progress.step
    local worthwhile = facts.steered and (not step or step > from + 1)
    local to_find, to_store = worthwhile, worthwhile and kept.preparing
    local function recipe()
        return hash({ facts.recipe, steering_of(run), step or "end" })
    end
    return function()
        local there = kept.reached(run, step)
        if not run.live and (step or run.status ~= "done") then
            return there
        elseif to_find and (there or run.progress.step > from) then
            local stored = prepared(recipe(), step)
            to_find, to_store = false, to_store and not stored
            if stored and stored.dir ~= run.dir then
                become(run, stored, step)
                return true
            end
        end
        if there and to_store then
            to_store = false
            store(run, recipe())
            if step then
                become(run, run, step)
            end
        end
        return there
    end
end

--- Lets a run go on to `step`, or to its end, and waits for that.
---@param run lathe.Run
---@param step? integer
function kept.go(run, step)
    local arrived = kept.leg(run, step)
    kept.release(run, step)
    kept.await(run, step, arrived)
end

---@param facts lathe.LessonRun
---@param step? integer
---@return lathe.Run?
local function at_hand(facts, step)
    local run = by_recipe[facts.recipe]
    if run and (facts.steered or run.live or run.status == "done") then
        return (facts.steered or #edits_of(run) == known[run].edits) and run or nil
    end
    return prepared(facts.recipe, step)
end

---@param recipe table
---@param options lathe.LessonRunOptions
---@param begin fun(launch: lathe.Launch): lathe.Run
---@return lathe.Run
local function obtain(recipe, options, begin)
    local step = options.pause_at and check.count(options.pause_at, 0, "pause_at")
    local facts = { recipe = hash({ recipe, step }), steered = step ~= nil }
    facts.seconds = check.type(options.seconds or WATCHING_SECONDS, "number", "seconds")
    local afresh = step == (options.at or 0) -- there is nothing to save
    local run = not afresh and at_hand(facts, step) or nil
    if not run and kept.preparing and not afresh then
        run = adopt(begin(launch_of(facts)), facts, step)
        kept.await(run, step)
        store(run, facts.recipe)
    end
    if step and by_recipe[facts.recipe] then
        put_away(by_recipe[facts.recipe])
        run = run and run.progress.step >= step and run or nil
    end
    if run and step then
        run = rewind(run, facts, step)
    elseif not run then
        run = adopt(begin(launch_of(facts)), facts, step)
    elseif not known[run] then
        adopt(run, facts)
    end
    by_recipe[facts.recipe] = run
    return run
end

---@param task string
---@param settings lathe.Settings
---@param options lathe.LessonRunOptions
---@return lathe.Run
function kept.start(task, settings, options)
    return obtain({ task, stamped(task, settings) }, options, function(launch)
        return runs.start(task, settings, launch)
    end)
end

---@param parent lathe.Run
---@param changes lathe.Settings
---@param options lathe.LessonRunOptions
---@return lathe.Run
function kept.fork(parent, changes, options)
    local at = options.at or (parent.status == "paused" and parent.progress.step) or nil
    if parent.status ~= "paused" then
        kept.go(parent)
    end
    local origin = known[parent] and known[parent].recipe or parent.id
    local recipe = { origin, steering_of(parent), stamped(parent.task, changes), at }
    options = { pause_at = options.pause_at, seconds = options.seconds, at = at }
    return obtain(recipe, options, function(launch)
        local edits = edits_of(parent)
        local repeats_none = at and (#edits == 0 or edits[#edits].step < at)
        launch.at = at
        return (repeats_none and holder_of(parent, at or 0) or parent):fork(changes, launch)
    end)
end

--- Whether the lesson may edit the run while it is live.
---@param run lathe.Run
---@return boolean
function kept.is_steered(run)
    return not known[run] or known[run].steered or false
end

--- Where the steered runs that are live stand, for `kept.go_back`.
---@return table<lathe.Run, {step: integer, edits: table[]}>
function kept.places()
    local places = {}
    for run, facts in pairs(known) do
        if facts.steered and run.live then
            places[run] = { step = run.progress.step, edits = edits_of(run) }
        end
    end
    return places
end

--- Returns the runs that take the place of those that have moved on since.
---@param places table<lathe.Run, {step: integer, edits: table[]}>
---@return table<lathe.Run, lathe.Run>
function kept.go_back(places)
    local successors = {}
    for run, place in pairs(places) do
        local unmoved = run.status == "paused" and run.progress.step == place.step
        if not unmoved or #edits_of(run) ~= #place.edits then
            local edits = {}
            for _, edit in ipairs(place.edits) do
                if edit.step >= place.step then
                    edits[edit.key] = edit.new == nil and "" or edit.new
                end
            end
            successors[run] = rewind(run, known[run], place.step, edits)
        end
    end
    for run, facts in pairs(known) do
        local needed = places[run] ~= nil
        for _, successor in pairs(successors) do
            needed = needed or run == successor
        end
        if facts.steered and not needed then
            put_away(run)
        end
    end
    for run, successor in pairs(successors) do
        kept.await(successor, places[run].step)
    end
    return successors
end

--- Whether any run of the lesson's is going.
---@return boolean
function kept.any_running()
    for run in pairs(known) do
        if run.live and run.status ~= "paused" then
            return true
        end
    end
    return false
end

--- One of the lesson's runs that has yet to end, if there is any.
---@return lathe.Run?
function kept.any_live()
    for run in pairs(known) do
        if run.live then
            return run
        end
    end
end

function kept.put_all_away()
    for run in pairs(known) do
        put_away(run)
    end
end

return kept
