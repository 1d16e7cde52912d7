--- Running a user's file; above all, running it only for the tasks that it defines.
---
--- Every run of a Lua task loads the task's file again, and that file may also be the script that
--- started the run. So during such a load writes go nowhere, and the first call that concerns a
--- run ends it.
local check = require("lathe.check")
local core = require("lathe.core")
local runs = require("lathe.runs")
local streams = require("lathe.streams")
local tasks = require("lathe.tasks")
local views = require("lathe.views")

local loading = {}

--- Compiles a file of source text, and lets `require` find the modules beside it.
---@param path string
---@return function
function loading.compile(path)
    local chunk, problem = loadfile(path, "t")
    if not chunk then
        core.fail(problem)
    end
    package.path = core.absolute(path):match("^.*/") .. "?.lua;" .. package.path
    return chunk --[[@as function]]
end

--- From now on the run that owns this state, if one does, records each Lua file that is loaded.
function loading.record_files()
    local search = package.searchers[2]
    package.searchers[2] = function(name) -- luacheck: ignore 122
        local loader, path = search(name)
        if path then
            core.use_module(path)
        end
        return loader, path
    end
    for _, name in ipairs({ "dofile", "loadfile" }) do
        local plain = _G[name]
        _G[name] = function(path, ...)
            if path then
                core.use_module(path)
            end
            return plain(path, ...)
        end
    end
end

local active = false

--- While a load is active, `stand_in` answers for the function. It gets the original first.
---@param library table
---@param name string
---@param stand_in function
local function mute(library, name, stand_in)
    local original = library[name]
    library[name] = function(...)
        if active then
            return stand_in(original, ...)
        end
        return original(...)
    end
end

local function mute_effects()
    local open = io.open
    local function succeed()
        return true
    end
    mute(io, "open", function(_, path, mode)
        return open(mode and mode:find("[wa+]") and "/dev/null" or path, mode)
    end)
    mute(io, "popen", function(_, _, mode)
        return open("/dev/null", mode)
    end)
    mute(os, "execute", succeed)
    mute(os, "remove", succeed)
    mute(os, "rename", succeed)
    mute(os, "exit", core.halt)
    mute(views, "muted", succeed)
    function runs.guard()
        if active then
            core.halt()
        end
        check.fail("a task cannot start or open runs; a script can")
    end
end

--- Runs a file for its tasks.
---@param source string
---@param name? string the task that is wanted; what goes wrong after it is a script's business
---@param deliver? fun(line: string) gets what is printed once the load is over
---@return lathe.TaskSpec[] specs
---@return table[] definitions
function loading.load(source, name, deliver)
    local specs, definitions, found = {}, {}, false
    function tasks.intercept(spec, definition)
        specs[#specs + 1], definitions[#definitions + 1] = spec, definition
        found = found or spec.name == name
        return true
    end
    streams.capture(function(line)
        if deliver and not active then
            deliver(line)
        end
    end)
    mute_effects()
    loading.record_files()
    math.randomseed(0)
    _G.arg = { [0] = source }
    local chunk = loading.compile(source)
    active = true
    local ok, problem = core.protect(chunk)
    local halted = core.was_halted()
    active = false
    if not (ok or halted or found) or core.breaking() then
        error(problem or "interrupted", 0)
    elseif name and not found then
        local reason = halted and " before it starts or opens a run" or ""
        check.fail("%s does not define the task %s%s", source, name, reason)
    end
    return specs, definitions
end

--- The last definition of one task in a file.
---@param request {source: string, name: string}
---@param deliver? fun(line: string)
---@return lathe.TaskSpec
function loading.task(request, deliver)
    local wanted
    for _, spec in ipairs((loading.load(request.source, request.name, deliver))) do
        wanted = spec.name == request.name and spec or wanted
    end
    return wanted
end

--- Registers a file's tasks.
---@param request {source: string, name?: string}
---@return string[] names
function loading.register(request)
    local names = {}
    for i, definition in ipairs(select(2, loading.load(request.source, request.name))) do
        core.define(definition)
        names[i] = definition.name
    end
    return names
end

return loading
