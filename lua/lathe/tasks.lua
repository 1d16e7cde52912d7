--- The registry of tasks: listing, calculating, and adding the user's own.
local check = require("lathe.check")
local core = require("lathe.core")
local format = require("lathe.format")
local views = require("lathe.views")

local tasks = {
    --- Gets each definition with its checked form; returns true to keep it out of the registry.
    ---@type fun(spec: lathe.TaskSpec, definition: table): boolean?
    intercept = function() end,
}

--- Every task that Lathe knows.
---@return {task: string, method: string, summary: string, calculator: boolean}[]
function tasks.list()
    return core.tasks()
end

--- What `lathe describe --json` prints.
---@param task string
---@return {task: string, params: table[]}
function tasks.describe(task)
    return core.describe(check.type(task, "string", "the name of a task"))
end

--- A calculator's results by name. What else it said is reachable, and stays out of `pairs`.
---@class lathe.Answer
---@field [string] any
---@field results table<string, any> the answer itself, so that it reads like a run
---@field config table<string, any>
---@field headline? string
---@field notes string[]
---@field warnings string[]
---@field views string[]
---@field view fun(self: lathe.Answer, name?: string): lathe.View

---@type table<lathe.Answer, table>
local details = setmetatable({}, { __mode = "k" })

---@param answer lathe.Answer
---@param name? string
---@return lathe.View
local function view_of(answer, name)
    local known = check.self(answer, details[answer], 'answer:view("curve")')
    name = name or known.views[1] or check.fail("%s has no views", known.task)
    check.keys({ [name] = true }, table.concat(known.views, ","), "view")
    return views.wrap(core.calculate_view(known.task, known.settings, answer, name))
end

local Answer = {}

function Answer.__index(answer, key)
    return key == "view" and view_of or details[answer][key]
end

--- Asks a calculator. It makes no run and writes nothing.
---@param task string
---@param settings? lathe.Settings
---@return lathe.Answer
function tasks.calculate(task, settings)
    local known = core.calculate(task, settings)
    known.settings = {}
    for key, value in pairs(settings or {}) do
        known.settings[key] = value
    end
    local answer = setmetatable(format.numbers(known.results), Answer)
    details[answer] = known
    return answer
end

--- Defines a task, which then has a form, a command line and runs like any other.
---@param spec lathe.TaskSpec
---@return string name
function tasks.define(spec)
    local definition = require("lathe.define").check(spec)
    if not tasks.intercept(spec, definition) then
        core.define(definition)
        core.emit({ kind = "methods" })
    end
    return spec.name
end

return tasks
