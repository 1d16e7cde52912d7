--- A Lua task while it runs, in a state that its run owns.
---
--- Each `run:stage` and each `run:steps` is a stage of the engine's, and hands the engine all that
--- was kept around it as its outputs. A resumed task runs again from its first line: a stage that
--- had finished only restores those outputs, and the loop that was cut off goes on from its step.
local check = require("lathe.check")
local core = require("lathe.core")
local data = require("lathe.data")
local format = require("lathe.format")
local kept = require("lathe.kept")
local loading = require("lathe.loading")
local random = require("lathe.random")
local views = require("lathe.views")

--- What a task's function gets.
---@class lathe.TaskRun
---@field id string
---@field dir string
---@field config table<string, any> live keys change between steps, so read them inside the loop
local Run = { __name = "a task's run" }
Run.__index = Run

---@class lathe.Frame an open stage
---@field parent? lathe.Frame
---@field kept table[] by this stage and those around it
---@field loops integer
---@field generators table<string, userdata>
---@field looping? boolean
---@field scope? integer
---@field save? fun() brings the plain values that the engine sees up to date

local task = {}

---@type lathe.Frame
local frame

--- Restores what is kept if a checkpoint has it, and returns the function that saves it. That
--- function also holds on to the tensors, which the engine points into, whatever the task drops.
---@param tables table[]
---@return fun()
local function hand_over(tables)
    local tensors, names, original = kept.tensors(tables)
    for i, x in ipairs(tensors) do
        core.keep_tensor(names[i], x)
    end
    local before = kept.encode(tables, original)
    local slot = core.keep_text("values", before)
    if core.kept_text(slot) ~= before then
        kept.decode(core.kept_text(slot), original)
    end
    return function()
        core.kept_text(slot, kept.encode(tables, original))
    end
end

---@param own lathe.Frame
---@param problem any
local function close_stage(own, problem)
    if problem == nil then
        problem = select(2, core.protect(own.save))
    end
    if problem == nil and frame ~= own then
        -- The frames inside it stay reachable, since the engine still points into them.
        core.abort("a stage ended before a loop inside it; use `for step in run:steps(count) do`")
        return
    end
    -- A stage that an error cut short must not pass for finished, even if a pcall catches it.
    if problem ~= nil then
        core.abort(problem)
    end
    core.stage_close()
    core.scope_close(own.scope)
    frame = assert(own.parent)
    random.generators = frame.generators
end

local Frame = { __close = close_stage }

---@param name string
---@param outputs table[] more to keep, for this stage alone
---@return lathe.Frame
local function open_stage(name, outputs)
    if frame.looping then
        check.fail("a stage or a loop of steps cannot lie inside a loop of steps")
    end
    local around = table.move(frame.kept, 1, #frame.kept, 1, {})
    local own = { parent = frame, kept = around, loops = 0, generators = {} }
    core.stage_open(name)
    local ok, save = core.protect(hand_over, table.move(around, 1, #around, #outputs + 1, outputs))
    if not ok then
        core.abort(save)
        error(save, 0)
    end
    own.save, own.scope = save, core.scope_open()
    frame, random.generators = own, own.generators
    return setmetatable(own, Frame)
end

--- Has checkpoints hold a table of all that the loops after it change: layers, optimisers, tensors,
--- and plain values in tables at any depth.
---@generic T: table
---@param state T
---@return T state
function Run:keep(state)
    check.self(self, getmetatable(self) == Run, "run:keep{ model = model }")
    if frame.looping then
        check.fail("keep things before the loop of steps, not inside it")
    end
    local root = core.is_tensor(state) and { state } or check.type(state, "table", "what is kept")
    table.insert(frame.kept, root)
    return state
end

--- For `for step in run:steps(count) do`. Between steps, which count from 1, the run is paused,
--- edited and checkpointed, and the tensors that the last step made are freed.
---@param count number math.huge for a loop that ends by `break`
---@param name? string of the loop's stage
---@return fun(): integer?
function Run:steps(count, name)
    check.self(self, getmetatable(self) == Run, "run:steps(100)")
    count = count == math.huge and math.maxinteger or check.count(count, 0, "the number of steps")
    frame.loops = frame.loops + 1
    local own = open_stage(name or ("steps" .. (frame.loops > 1 and frame.loops or "")), {})
    local entered = core.stage_enter()
    own.looping = true
    local function next_step()
        if not entered or frame ~= own then
            return nil
        end
        own.save()
        core.scope_close(own.scope)
        own.scope, random.generators = core.scope_open(), {}
        return core.step(count)
    end
    return next_step, nil, nil, own ---@diagnostic disable-line: redundant-return-value
end

--- Calls `body` as a named part of the run, such as a fold or a baseline. A resumed run skips it
--- once it has finished, and still gets the plain values that it returned.
---@param name string
---@param body function
---@return any ... nothing if the run was stopped before it
function Run:stage(name, body)
    check.self(self, getmetatable(self) == Run, 'run:stage("fold1", function() end)')
    check.type(body, "function", "a stage's body")
    local returned = { n = 0 }
    local own <close> = open_stage(check.type(name, "string", "a stage's name"), { returned })
    if core.stage_enter() then
        for key, value in pairs(table.pack(body())) do
            returned[key] = value
        end
        own.save()
    end
    return table.unpack(returned, 1, returned.n)
end

---@param value any
---@return any
local function plain(value)
    return core.is_tensor(value) and value:item() or value
end

-- luacheck: push no self

--- Adds a point to a series, or to several, at the present step.
---@param name string|table<string, number|lathe.Tensor>
---@param value? number|lathe.Tensor
function Run:log(name, value)
    for key, point in pairs(check.pairs(name, value)) do
        core.log_series(key, check.type(plain(point), "number", key))
    end
end

--- Sets a result, or several.
---@param name string|table<string, number|string|boolean|lathe.Tensor>
---@param value? number|string|boolean|lathe.Tensor
function Run:result(name, value)
    for key, result in pairs(check.pairs(name, value)) do
        if type(result) == "table" then
            check.fail("the result %s must be a number, text or a boolean", key)
        end
        core.result(key, plain(result))
    end
end

--- Adds a warning to the run's report. `print` writes to its log.
---@param message string
function Run:warn(message)
    core.warn(check.type(message, "string", "the warning"))
end

--- Fails the run as bad input.
---@param message string
function Run:refuse(message)
    core.fail(check.type(message, "string", "the message"))
end

--- Replaces the view of that name.
---@param name string
---@param view lathe.View|lathe.ViewData
function Run:show(name, view)
    core.show(check.type(name, "string", "a view's name"), views.box(view))
end

--- True about ten times a second: when a costly view is worth making. No result may depend on it.
---@return boolean
function Run:show_due()
    return core.show_due()
end

--- Names a file that the run leaves behind. With `view`, the engine draws that view into it at the
--- end; else write to the path that this returns.
---@param name string
---@param file string
---@param view? string
---@return string path
function Run:artifact(name, file, view)
    check.type(name, "string", "an artefact's name")
    if not view then
        return core.artifact(name, check.type(file, "string", "the file"))
    end
    core.artifact_view(name, check.type(file, "string", "the file"), view)
    return self.dir .. "/" .. file
end

--- A named stream of random numbers; the same as `lathe.random`.
---@param name? string
---@return lathe.Random
function Run:random(name)
    return random.stream(name)
end

--- The next value that was sent for a command key before this step, or nil.
---@param key string
---@return any
function Run:command(key)
    return core.command(check.type(key, "string", "the key"))
end

--- Whether the user has stopped the run, so that loops end early and later stages are left out.
---@return boolean
function Run:stopping()
    return core.stopping()
end

--- The steps that all loops together will take, for the progress bar.
---@param steps integer
function Run:expect_steps(steps)
    core.expect_steps(check.count(steps, 0, "the number of steps"))
end

-- luacheck: pop

--- Loads the data set that the run's keys name; see `data` in `lathe.task`.
---@param options? lathe.DataOptions these win over the keys
---@return lathe.Data
function Run:data(options)
    local chosen, config = {}, core.own_config()
    for key in data.KEYS:gmatch("[^,]+") do
        chosen[key] = config[key]
    end
    for key, value in pairs(check.type(options or {}, "table", "the options")) do
        chosen[key] = value
    end
    if not chosen.data then
        check.fail("there is no data to load; give lathe.task `data = true`, or a default for it")
    end
    local loaded = data.load(chosen)
    for _, note in ipairs(loaded.notes) do
        self:warn(note)
    end
    return loaded
end

local Config = {
    __index = function(_, key)
        return core.own_config(tostring(key))
    end,
    __newindex = function()
        check.fail("a task cannot edit its own keys; keep the value in a table with run:keep")
    end,
    __pairs = function()
        return pairs(core.own_config())
    end,
}

--- Lua's own order of keys differs between states, and would make equal runs differ.
local function order_pairs()
    local plain_pairs = pairs
    function _G.pairs(object)
        local meta = getmetatable(object)
        if type(object) ~= "table" or (type(meta) == "table" and meta.__pairs) then
            return plain_pairs(object)
        end
        local keys, at = check.sorted_keys(object), 0
        return function()
            repeat
                at = at + 1
            until keys[at] == nil or rawget(object, keys[at]) ~= nil
            if keys[at] ~= nil then
                return keys[at], rawget(object, keys[at])
            end
            return nil, nil
        end
    end
end

---@type lathe.TaskSpec?
local loaded_spec

---@param request {source: string, name: string}
---@param deliver? fun(line: string)
---@return lathe.TaskSpec
local function spec_for(request, deliver)
    if not loaded_spec then
        order_pairs()
        random.take_over_math()
        loaded_spec = loading.task(request, deliver)
    end
    return loaded_spec
end

-- src/script/user_task.c calls the rest.

---@param request {source: string, name: string}
function task.run(request)
    local spec = spec_for(request, core.log_line)
    frame = { kept = {}, loops = 0, generators = {} }
    random.generators = frame.generators
    local id, dir = core.own_identity()
    if spec.run then
        spec.run(setmetatable({ id = id, dir = dir, config = setmetatable({}, Config) }, Run))
    end
    io.stdout:flush()
    if frame.parent then
        check.fail("a loop of steps never ended; use it as `for step in run:steps(count) do`")
    end
end

---@param request {source: string, name: string, config: table}
---@return table
function task.solve(request)
    local calculate = assert(spec_for(request).calculate, "the file's task is no calculator now")
    local scope = core.scope_open()
    local results, headline = calculate(request.config)
    check.type(results, "table", "what calculate returns")
    local flat = {}
    for name, value in pairs(results) do
        if type(name) ~= "string" or type(value) == "table" then
            check.fail("%s: results are numbers, text or booleans by name", request.name)
        end
        flat[name] = plain(value)
    end
    core.scope_close(scope)
    return { results = flat, headline = headline }
end

---@param request {source: string, name: string, config: table, results?: table, view: string}
---@return lathe.ViewData
function task.view(request)
    for key, view in pairs(spec_for(request).views or {}) do
        if (type(key) == "string" and key or view.name or view[1]) == request.view then
            local scope = core.scope_open()
            local made = views.make(view.compute(request.config, format.numbers(request.results)))
            core.scope_close(scope)
            local shown = made:data()
            shown.title = shown.title or view.title or request.view
            return shown
        end
    end
    return check.fail("%s no longer has the view %s", request.source, request.view) or {}
end

return task
