--- The global `lathe`: everything public, gathered from the modules beside this one.
--- docs/lua.md is its manual. `lathe.core` and the other modules are private.
local core = require("lathe.core")
local format = require("lathe.format")
local hooks = require("lathe.hooks")
local runs = require("lathe.runs")
local sweeps = require("lathe.sweeps")
local tasks = require("lathe.tasks")
local tensor = require("lathe.tensor")
local workbench = require("lathe.workbench")

---@class lathe
local lathe = {
    --- False while Lathe reads the file only for the tasks that it defines.
    ---@type boolean
    main = core.mode ~= "load",

    start = runs.start,
    run = runs.run,
    resume = runs.resume,
    find = runs.find,
    runs = runs.list,
    wait = runs.wait_all,
    sweep = sweeps.run,
    find_sweep = sweeps.find,
    sleep = hooks.sleep,
    schedule = require("lathe.schedule"),

    tasks = tasks.list,
    describe = tasks.describe,
    calculate = tasks.calculate,
    task = tasks.define,

    view = require("lathe.views").make,
    read_table = require("lathe.tables").read,
    pretty = format.pretty,
    json = format.json,

    tensor = tensor,
    grad = tensor.grad,
    nn = require("lathe.nn"),
    data = require("lathe.data").load,
    random = require("lathe.random").stream,

    bind = workbench.bind,
    action = workbench.action,
    open = workbench.open,
    option = workbench.option,
}

-- A message handler runs with Lua's hooks off when it handles a break, so it could not be broken.
local plain_xpcall = xpcall
function _G.xpcall(body, handler, ...)
    return plain_xpcall(body, function(problem)
        if core.breaking() then
            return problem
        end
        return handler(problem)
    end, ...)
end

-- The locale belongs to the whole process, and every run in it writes numbers with a dot.
function os.setlocale(locale)
    return (locale == nil or locale == "C") and "C" or nil
end

return lathe
