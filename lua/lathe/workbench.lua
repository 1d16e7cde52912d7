--- What Lua asks of the workbench. Outside its console these calls do nothing.
local check = require("lathe.check")
local core = require("lathe.core")
local runs = require("lathe.runs")

local workbench = {
    --- The functions that keys are bound to, by the number that the workbench calls them with.
    ---@type fun(run: lathe.Run?)[]
    bound = {},
}

--- Binds a key to an action of the workbench, or to a function, which gets the open run.
---@param key string
---@param action string|fun(run: lathe.Run?)
---@param help? string for the list of actions
function workbench.bind(key, action, help)
    local event = { kind = "bind", key = check.type(key, "string", "the key") }
    if type(action) == "function" then
        table.insert(workbench.bound, action)
        event["function"] = #workbench.bound
        event.help = check.type(help or "a Lua function", "string", "the help")
    else
        event.action = check.type(action, "string", "an action that is no function")
    end
    core.emit(event)
end

--- Does one of the actions that `?` lists.
---@param name string
function workbench.action(name)
    core.emit({ kind = "action", name = check.type(name, "string", "the action") })
end

---@param name any
---@return boolean
local function is_task(name)
    for _, row in ipairs(core.tasks()) do
        if name == row.task or name == row.method then
            return true
        end
    end
    return false
end

--- Shows a run, which it also returns, or a task's form or calculator with these settings.
---@param what string|lathe.Run
---@param settings? lathe.Settings
---@return lathe.Run?
function workbench.open(what, settings)
    if core.mode == "load" then
        return nil
    elseif settings or is_task(what) then
        local task = core.describe(check.type(what, "string", "the task")).task
        core.emit({ kind = "open", task = task, settings = next(settings or {}) and settings })
        return nil
    end
    local run = runs.find(what)
    core.emit({ kind = "open", dir = run.dir })
    return run
end

--- Switches the mouse on or off, or chooses the glyphs of plots.
---@param name "mouse"|"glyphs"
---@param value boolean|"braille"|"block"|"ascii"
function workbench.option(name, value)
    check.keys({ [check.type(name, "string", "the option")] = true }, "mouse,glyphs", "option")
    if name == "mouse" then
        check.type(value, "boolean", "mouse")
    else
        check.keys({ [tostring(value)] = true }, "braille,block,ascii", "glyphs")
    end
    core.emit({ kind = "option", name = name, value = value })
end

return workbench
