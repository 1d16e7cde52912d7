--- A steered run, written out as a lesson that repeats it.
local check = require("lathe.check")
local core = require("lathe.core")
local runs = require("lathe.runs")

local draft = {}

-- They concern one run's watching and files, and not what it computes.
local LEFT_OUT = { pace = true, checkpoint_every = true }

---@param value any
---@return string
local function literal(value)
    if type(value) == "table" then
        local items = {}
        for i, key in ipairs(check.sorted_keys(value)) do
            local name = load(key .. " = 1") and key or ("[%q]"):format(key) -- it may be a keyword
            items[i] = (key == i and "" or name .. " = ") .. literal(value[key])
        end
        return #items == 0 and "{}" or "{ " .. table.concat(items, ", ") .. " }"
    elseif type(value) == "string" then
        return (("%q"):format(value):gsub("\\\n", "\\n"))
    end
    return value == math.huge and "math.huge" or core.typed(value)
end

--- The journal's edits and commands, those of one step together.
---@param run lathe.Run
---@param keys table<string, boolean> those that a lesson repeats
---@return {step: integer, changes: table}[]
local function turns_of(run, keys)
    local by_step, turns = {}, {}
    for _, entry in ipairs(run.journal) do
        if keys[entry.key] and entry.kind ~= "effect" then
            by_step[entry.step] = by_step[entry.step] or {}
            by_step[entry.step][entry.key] = entry.new == nil and "" or entry.new
        end
    end
    for i, step in ipairs(check.sorted_keys(by_step)) do
        turns[i] = { step = step, changes = by_step[step] }
    end
    return turns
end

local OPENING = [[
-- A draft, made from a run. Put your own words in; `lathe lesson FILE --play` checks them.
---@type lathe.Lesson
return {
    title = %s,
    task = %s,
    settings = %s,
    steps = {
        {
            act = function(l)
                l:start(%s, nil, { pause_at = 0 })
            end,
            say = "This run is about to take its first step.",
        },
]]

local TURN = [[
        {
            say = "The run goes on to step %d.",
            wait = %d,
        },
        {
            act = function(l)
                l:set(%s)
            end,
            say = %s,
        },
]]

local CLOSING = [[
        {
            say = "The run goes on to %s.",
            wait = %s,
            after = %s,
        },
    },
}
]]

---@param run lathe.Run
---@param request {given?: table, start?: table, headline?: string}
---@return string
local function source_of(run, request)
    local settings, keys = {}, {}
    for _, param in ipairs(core.describe(run.task).params) do
        local name = param.name
        keys[name] = not LEFT_OUT[name] and param.type ~= "output"
        if keys[name] and (request.given or {})[name] ~= nil then
            settings[name] = (request.start or {})[name]
        end
    end
    local task, title = literal(run.task), literal("steering " .. run.task:sub(1, 40))
    local parts = { OPENING:format(title, task, literal(settings), task) }
    for _, turn in ipairs(turns_of(run, keys)) do
        local names = table.concat(check.sorted_keys(turn.changes), " and "):sub(1, 150)
        local text = literal(("At step %d we change %s."):format(turn.step, names))
        parts[#parts + 1] = TURN:format(turn.step, turn.step, literal(turn.changes), text)
    end
    local done, name = run.status == "done", request.headline
    local quoted = name and (run.results[name] ~= nil and done or run:last(name))
    local outcome = quoted and ("It has come to %s {%s}."):format(name, name) or "That is the run."
    local wait = done and '"end"' or run.progress.step
    local place = done and "its end" or "step " .. wait
    parts[#parts + 1] = CLOSING:format(place, wait, literal(outcome))
    return table.concat(parts)
end

---@param path string
---@return boolean
local function exists(path)
    local found <close> = io.open(path)
    return found ~= nil
end

---@param request {dir: string, path?: string, given?: table, start?: table, headline?: string}
---@return string path
function draft.write(request)
    local run = runs.at(request.dir)
    if run.status == "damaged" then
        check.fail("run %s is damaged: %s", run.id, run.error)
    end
    local path, count = request.path or ("lesson-%s.lua"):format(run.id), 1
    while exists(path) do
        if request.path then
            check.fail("%s exists, and a draft never overwrites", path)
        end
        count = count + 1
        path = ("lesson-%s-%d.lua"):format(run.id, count)
    end
    core.write_file(path, source_of(run, request))
    return path
end

return draft
