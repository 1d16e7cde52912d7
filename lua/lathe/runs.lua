--- Runs. One that is live in this process is asked through its handle, and any other through the
--- reader of its folder; the object is the same either way.
local check = require("lathe.check")
local core = require("lathe.core")
local format = require("lathe.format")
local hooks = require("lathe.hooks")
local views = require("lathe.views")

---@alias lathe.Settings table<string, number|string|boolean|(number|string)[]>
---@alias lathe.Status "queued"|"running"|"paused"|"stopped"|"done"|"failed"|"crashed"|"damaged"

---@class lathe.Labels
---@field name? string|false
---@field note? string|false
---@field tags? string[]|false

---@class lathe.Launch: lathe.Labels
---@field lua? string accept this file for the run's Lua file, though it moved or changed
---@field at? integer the step at which a fork leaves its parent
---@field rewind? boolean a fork does not repeat its parent's later edits
---@field seconds? number pace a run that would be over sooner to last about this long

---@class lathe.Progress
---@field step integer the steps done, through all stages
---@field steps? integer
---@field stage string
---@field seconds number
---@field rate number steps a second
---@field checkpoint? integer

--- Each field is read anew when asked for.
---@class lathe.Run
---@field id string
---@field dir string
---@field task string
---@field status lathe.Status
---@field live boolean queued, running or paused
---@field progress lathe.Progress
---@field config table<string, any>
---@field results table<string, any>
---@field artifacts table<string, string>
---@field warnings string[]
---@field error? string
---@field name? string
---@field note? string
---@field tags string[]
---@field parent? string
---@field forked_at? integer
---@field resumed_from? integer
---@field identical? boolean of a replay
---@field first_difference? integer
---@field journal table[] `{step, kind}`; an edit has `key`, `old`, `new` and `origin`
---@field log {step: integer, level: string, text: string}[]
---@field checkpoints integer[]
---@field views string[]
local Run = {}

---@class lathe.RunState: lathe.Watch
---@field dir string
---@field task? string
---@field record? userdata
---@field failure? string[] message and kind, as this process saw them
---@field noticed? boolean the script has seen how it ended
---@field edits table<string, {value: any, step: integer}> sent, and perhaps not yet applied

local runs = {
    --- Those that a script has started.
    ---@type lathe.RunState[]
    started = {},
    --- Called before anything that concerns a run.
    guard = function() end,
}

local LIVE = { queued = true, running = true, paused = true }
-- In seconds. Some moments have nothing to save, such as a secure run's secret stage.
local CHECKPOINT_PATIENCE = 10

---@type table<lathe.Run, lathe.RunState>
local states = setmetatable({}, { __mode = "k" })
---@type table<string, lathe.Run>
local by_dir = setmetatable({}, { __mode = "v" })

--- The reader of its folder, which this first brings up to date if the run is live here.
---@param state lathe.RunState
---@return userdata
local function record(state)
    if state.handle then
        core.publish(state.handle)
    end
    state.record = state.record or core.record(state.dir)
    return state.record
end

--- The handle, while the run is live in this process, whoever started or resumed it.
---@param state lathe.RunState
---@return userdata?
local function handle(state)
    state.handle = state.handle or core.attach(state.id, state.dir)
    if state.handle and core.ended(state.handle) then
        local ended <close> = state.handle --[[@as any]]
        state.failure, state.handle = { core.failure(ended) }, nil
        state.paused, state.edits = false, {}
    end
    return state.handle
end

---@param state lathe.RunState
---@return table
local function report(state)
    return handle(state) and core.report(state.handle) or core.record_report(record(state))
end

---@param state lathe.RunState
---@return lathe.Status
local function status(state)
    -- Between its last step and its last write, a run still counts as running.
    local live = handle(state) and core.status(state.handle)
    return live and (LIVE[live] and live or "running") or report(state).status
end

---@param state lathe.RunState
---@return lathe.Progress
local function progress(state)
    return handle(state) and core.progress(state.handle) or report(state).progress
end

--- An edit reads back at once, though the run applies it only before its next step.
---@param state lathe.RunState
---@return table<string, any>
local function config(state)
    local values = report(state).config or {}
    for key, edit in pairs(state.edits) do
        if values[key] == edit.value or progress(state).step > edit.step + 1 then
            state.edits[key] = nil
        else
            values[key] = edit.value
        end
    end
    return values
end

---@type table<string, fun(state: lathe.RunState): any>
local FIELDS = { status = status, progress = progress, config = config }

local REPORTED = "task artifacts warnings error parent forked_at resumed_from identical changed"
for name in (REPORTED .. " first_difference"):gmatch("%S+") do
    FIELDS[name] = function(state)
        return report(state)[name]
    end
end
for name in ("name note tags"):gmatch("%S+") do
    FIELDS[name] = function(state)
        return core.record_report(record(state))[name] or (name == "tags" and {} or nil)
    end
end

function FIELDS.live(state)
    return LIVE[status(state)] or false
end

function FIELDS.results(state)
    return format.numbers(report(state).results)
end

function FIELDS.journal(state)
    return core.record_logs(record(state)) or {}
end

function FIELDS.log(state)
    return select(2, core.record_logs(record(state))) or {}
end

function FIELDS.checkpoints(state)
    return core.checkpoints(state.dir)
end

function FIELDS.views(state)
    local names = {}
    for i, view in ipairs(core.record_views(record(state))) do
        names[i] = view.name
    end
    return names
end

-- How often a field may be read between `start` and its hooks; any other, once.
local FREE_READS = { config = 1000, task = math.maxinteger }

---@param state lathe.RunState
---@param question string
local function ask(state, question)
    if not state.failure then
        hooks.asked(state.id .. question, FREE_READS[question] or 1)
    end
end

local meta = { __name = "a run", names = { Run, FIELDS, { id = true, dir = true } } }

function meta.__index(run, key)
    local state = states[run]
    if key == "id" or key == "dir" then
        return state[key]
    elseif FIELDS[key] then
        ask(state, key)
        local value = FIELDS[key](state)
        state.noticed = state.noticed or (state.failure and (key == "status" or key == "error"))
        return value
    end
    return Run[key]
end

function meta.__newindex(run, key, value)
    if FIELDS[key] or Run[key] or key == "id" or key == "dir" then
        check.fail("run.%s cannot be assigned; run:set edits keys, and run:label names a run", key)
    end
    rawset(run, key, value)
end

function meta.__tostring(run)
    local state = states[run]
    local text = ("run %s: %s %s"):format(state.id, report(state).task or "", status(state))
    return text .. " at step " .. progress(state).step
end

--- The one object for the run in a folder.
---@param dir string
---@param id? string
---@return lathe.Run
function runs.at(dir, id)
    local run = by_dir[dir]
    if not run then
        run = setmetatable({}, meta)
        local state = { run = run, dir = dir, id = id, hooks = {}, edits = {}, from = 0 }
        if not id then
            state.record, state.id = core.record(dir)
        end
        function state.ended()
            return not LIVE[status(state)]
        end
        states[run], by_dir[dir] = state, run
    end
    return run
end

--- Makes the object `run` stand for the folder of `other` from now on.
---@param run lathe.Run
---@param other lathe.Run
function runs.redirect(run, other)
    local state = states[other]
    by_dir[run.dir] = nil
    states[run], by_dir[state.dir], state.run = state, run, run
end

---@param run lathe.Run
---@return lathe.RunState
local function state_of(run)
    return check.self(run, states[run], "run:wait()")
end

---@param new userdata the handle of a run that has just started, held
---@return lathe.Run
local function adopt(new)
    local id, dir = core.identify(new)
    local state = states[runs.at(dir, id)]
    state.handle, state.failure, state.noticed, state.edits = new, nil, nil, {}
    hooks.started(state)
    if core.mode == "script" then
        table.insert(runs.started, state)
    end
    return state.run
end

---@param options? lathe.Launch
---@param more string other keys that it may have, each after a comma
---@return table
local function launch(options, more)
    runs.guard()
    local given = check.keys(options, "name,note,tags,seconds" .. more, "option")
    local labels = (given.note or given.tags) and { note = given.note, tags = given.tags }
    return {
        name = given.name,
        lua = given.lua,
        labels = labels,
        seconds = given.seconds and check.type(given.seconds, "number", "seconds"),
        rewind = given.rewind,
    }
end

--- Starts a run. It takes its first step when the script next waits, sleeps or polls.
---@param task string a task's name, or a .lua file that defines one
---@param settings? lathe.Settings
---@param options? lathe.Launch
---@return lathe.Run
function runs.start(task, settings, options)
    local run = adopt(core.start(task, settings, launch(options, "")))
    if task:find("%.lua$") then
        core.emit({ kind = "methods" })
    end
    return run
end

--- Starts a run and waits for it.
---@param task string
---@param settings? lathe.Settings
---@param options? lathe.Launch
---@return lathe.Run
function runs.run(task, settings, options)
    local run = runs.start(task, settings, options)
    run:wait()
    return run
end

--- A stored run, whichever process owns it.
---@param selector string|lathe.Run an id, a unique prefix, a name, "last" or a folder
---@return lathe.Run
function runs.find(selector)
    runs.guard()
    if states[selector] then
        return selector --[[@as lathe.Run]]
    end
    return runs.at(core.select(check.type(selector, "string", "a run's id or name")))
end

--- Lets a paused run go on, or restarts a stopped or crashed one from its checkpoint.
---@param selector string|lathe.Run
---@param options? lathe.Launch
---@return lathe.Run
function runs.resume(selector, options)
    return runs.find(selector):resume(options)
end

---@param found table a report
---@param filter table
---@return boolean
local function matches(found, filter)
    local tagged = not filter.tag
    for _, tag in ipairs(found.tags or {}) do
        tagged = tagged or tag == filter.tag
    end
    for key, wanted in pairs(filter) do
        if key ~= "tag" and found[key] ~= wanted then
            return false
        end
    end
    return tagged
end

--- The stored runs, newest first.
---@param filter? {task?: string, status?: lathe.Status, name?: string, tag?: string}
---@return lathe.Run[]
function runs.list(filter)
    runs.guard()
    filter = check.keys(filter, "task,status,name,tag,parent", "filter")
    local list = {}
    for _, dir in ipairs(core.list()) do
        local run = runs.at(dir)
        if not next(filter) or matches(core.record_report(record(states[run])), filter) then
            list[#list + 1] = run
        end
    end
    return list
end

---@param state lathe.RunState
---@return boolean at_rest it has ended, or stays paused until this state says otherwise
function runs.at_rest(state)
    if state.ended() then
        return not hooks.pending(state)
    end
    return state.paused and status(state) == "paused" and hooks.served(state) or false
end

--- Waits until the run has ended, or this script has paused it. A failed run raises its error.
---@param seconds? number give up after this long
---@return lathe.Run self
function Run:wait(seconds)
    local state = state_of(self)
    if state.serving then
        check.fail("a run waits for its hook, so the hook cannot wait for it; use run:on_finish")
    end
    hooks.wait_until(function()
        return runs.at_rest(state)
    end, seconds and check.type(seconds, "number", "the time"))
    local ending = status(state)
    if ending == "failed" or ending == "crashed" or ending == "damaged" then
        local message, kind = table.unpack(state.failure or {})
        message = message or report(state).error or "run:resume() goes on from its checkpoint"
        state.noticed = true
        core.fail(("run %s %s: %s"):format(state.id, ending, message), kind or "failed")
    end
    return self
end

--- Waits for each run of a list.
---@param list lathe.Run[]
---@return lathe.Run[] list
function runs.wait_all(list)
    for _, run in ipairs(states[list] and { list } or check.type(list, "table", "the runs")) do
        Run.wait(run)
    end
    return list
end

--- Gives an order, and waits for `done` unless the run is waiting for the caller.
---@param state lathe.RunState
---@param kind string
---@param done fun(): any
---@param seconds? number
local function order(state, kind, done, seconds)
    core.order(handle(state) or state.dir, kind)
    if not state.serving then
        hooks.wait_until(function()
            return state.ended() or done()
        end, seconds)
    end
end

--- Edits live keys, all before the same step. "" returns a key to unset.
---@param key string|lathe.Settings
---@param value? any
---@return lathe.Run self
function Run:set(key, value)
    local state, settings = state_of(self), check.pairs(key, value)
    core.order(handle(state) or state.dir, "set", settings)
    if state.handle then
        state.task = state.task or report(state).task
        local step = core.progress(state.handle).step
        for name, given in pairs(settings) do
            state.edits[name] = { value = core.read_value(state.task, name, given), step = step }
        end
    end
    return self
end

--- Pauses the run before its next step.
---@return lathe.Run self
function Run:pause()
    local state = state_of(self)
    state.paused = true
    order(state, "pause", function()
        return not state.paused or runs.at_rest(state)
    end)
    return self
end

--- Takes one step, or `count`, and pauses.
---@param count? integer
---@return lathe.Run self
function Run:step(count)
    local state = state_of(self)
    count = check.count(count or 1, 1, "the number of steps")
    if state.serving and count > 1 then
        check.fail("a hook can let its run take one step only; run:at can pause it later")
    elseif not state.serving and status(state) ~= "paused" then
        self:pause()
    end
    for i = 1, count do
        if i > 1 and state.ended() then
            break
        end
        local before = progress(state).step
        state.paused = true
        order(state, "step", function()
            return not state.paused or (progress(state).step > before and runs.at_rest(state))
        end)
    end
    return self
end

--- Lets a paused run go on, or restarts a stopped or crashed one from its checkpoint.
---@param options? lathe.Launch
---@return lathe.Run self
function Run:resume(options)
    local state = state_of(self)
    if state.ended() then
        return adopt(core.resume(state.dir, launch(options, ",lua")))
    end
    state.paused = false
    order(state, "continue", function()
        return state.paused or status(state) ~= "paused"
    end)
    return self
end

--- Ends the run with a checkpoint and the results that it has. A run that has ended is left alone.
---@return lathe.Run self
function Run:stop()
    local state = state_of(self)
    if not state.ended() then
        order(state, "stop", function() end)
    end
    return self
end

--- Saves a checkpoint that is never thinned away.
---@return lathe.Run self
function Run:checkpoint()
    local state = state_of(self)
    local step = progress(state).step
    order(state, "checkpoint", function()
        return (progress(state).checkpoint or -1) >= step
    end, CHECKPOINT_PATIENCE)
    return self
end

--- Starts a run that is this one up to a step, and has `changes` from there.
---@param changes? lathe.Settings
---@param options? lathe.Launch|integer or just the step; without one, the last checkpoint
---@return lathe.Run fork
function Run:fork(changes, options)
    local state = state_of(self)
    options = type(options) == "number" and { at = options } or options --[[@as lathe.Launch?]]
    local how = launch(options, ",lua,at,rewind")
    local at = options and options.at and check.count(options.at, 0, "the step")
    if not at and state.serving then
        at = state.from - 1
    end
    record(state)
    return adopt(core.fork(state.dir, at or -1, changes, how))
end

--- Starts a run that repeats this one's journal. Once it has ended, see its `identical`.
---@param options? lathe.Launch
---@return lathe.Run replay
function Run:replay(options)
    record(state_of(self))
    return adopt(core.replay(state_of(self).dir, launch(options, ",lua")))
end

--- Sets the name, note or tags; `false` removes one.
---@param labels lathe.Labels
---@return lathe.Run self
function Run:label(labels)
    core.label(state_of(self).dir, check.keys(labels, "name,note,tags", "label"))
    return self
end

--- Moves a run that has ended to the trash.
function Run:trash()
    core.trash(state_of(self).dir)
end

--- The newest value of a series, or nil before the first.
---@param series string
---@return number?
function Run:last(series)
    local state = state_of(self)
    ask(state, "last " .. check.type(series, "string", "the name of a series"))
    if handle(state) then
        return (core.last(state.handle, series))
    end
    return format.numbers(report(state).last)[series]
end

--- All of a series so far.
---@param series string
---@return number[] values
---@return integer[] steps
---@return number[] seconds
function Run:series(series)
    local state = state_of(self)
    ask(state, "series " .. check.type(series, "string", "the name of a series"))
    return core.record_series(record(state), series)
end

--- One of `run.views`, or the first.
---@param name? string
---@param options? {x?: string, step?: integer, keys?: lathe.Settings, cursor?: table}
---@return lathe.View
function Run:view(name, options)
    local state = state_of(self)
    name = name or FIELDS.views(state)[1] or check.fail("run %s has no views", state.id)
    check.keys(options, "x,step,keys,cursor", "option")
    return views.wrap(core.record_view(record(state), name, options))
end

--- Saves a view as `View:export` does. Given only a file: the view named like it, or the first.
---@param name string
---@param path? string
---@param options? lathe.Look
---@return string path
function Run:export(name, path, options)
    local state = state_of(self)
    local chosen = path and name
    path = path or check.type(name, "string", "the file")
    for _, view in ipairs(chosen and {} or FIELDS.views(state)) do
        chosen = view == path:match("([^/]*)%.%w+$") and view or chosen
    end
    for key, input in pairs(core.record_report(record(state)).inputs or {}) do
        if type(input) == "table" and core.same_file(path, tostring(input.path)) then
            check.fail("%s is this run's %s, and is not overwritten", path, key)
        end
    end
    return self:view(chosen):export(path, options)
end

---@param run lathe.Run
---@param action any
---@return lathe.RunState
local function hookable(run, action)
    local state = state_of(run)
    check.type(action, "function", "the hook")
    if not handle(state) then
        local reason = state.ended() and "has ended" or "belongs to another process"
        check.fail("run %s %s, so it cannot wait for a hook", state.id, reason)
    elseif not (state.fresh or state.serving) and not hooks.pending(state) then
        state.from = math.max(state.from, progress(state).step)
    end
    return state
end

--- Calls `action` whenever the steps done are a multiple of `steps`, while the run waits.
---@param steps integer
---@param action fun(run: lathe.Run, step: integer)
---@return lathe.Hook
function Run:every(steps, action)
    local state = hookable(self, action)
    steps = check.count(steps, 1, "the number of steps")
    return hooks.add(state, ("every %d steps"):format(steps), action, function(from)
        return (math.max(from, 1) + steps - 1) // steps * steps
    end)
end

--- Calls `action` once, when `step` steps are done, while the run waits.
---@param step integer
---@param action fun(run: lathe.Run, step: integer)
---@return lathe.Hook
function Run:at(step, action)
    local state = hookable(self, action)
    step = check.count(step, 0, "the step")
    if not state.fresh and step < math.max(state.from, progress(state).step) then
        check.fail("run %s is already past step %d", state.id, step)
    end
    -- A run that was already going may slip past before it hears of the hook: late, then. One that
    -- resumes beyond the step has had its turn.
    local may_be_late = not state.fresh
    ---@type lathe.Hook
    local hook
    hook = hooks.add(state, "at step " .. step, function(run, now)
        hook:remove()
        action(run, now)
    end, function(from)
        return from <= step and step or may_be_late and from or nil
    end)
    return hook
end

--- Sets `key` to `schedule(steps done)` before every step, or every `every` steps. Nil leaves it.
---@param key string
---@param schedule lathe.Schedule
---@param every? integer
---@return lathe.Hook
function Run:schedule(key, schedule, every)
    local state = hookable(self, schedule)
    every = check.count(every or 1, 1, "the number of steps")
    core.check_live(report(state).task, check.type(key, "string", "the key"))
    local previous
    return hooks.add(state, "the schedule of " .. key, function(run, step)
        local value = schedule(step, run)
        if value ~= nil and value ~= previous then
            run:set(key, value)
            previous = value
        end
    end, function(from)
        return (from + every - 1) // every * every
    end)
end

--- Calls `action` once the run has ended, however it did.
---@param action fun(run: lathe.Run)
---@return lathe.Hook
function Run:on_finish(action)
    return hooks.add(state_of(self), "on finish", check.type(action, "function", "the hook"))
end

return runs
