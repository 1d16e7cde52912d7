--- Sweeps: many runs of one task, ranked (docs/sweeps.md).
local check = require("lathe.check")
local core = require("lathe.core")
local hooks = require("lathe.hooks")
local runs = require("lathe.runs")
local views = require("lathe.views")

local sweeps = {}

---@class lathe.SweepOptions
---@field random? integer draw this many settings, in place of the whole grid
---@field sweep_seed? integer
---@field seeds? integer run each setting with seeds 1 to this
---@field metric? string
---@field maximize? boolean
---@field minimize? boolean
---@field name? string
---@field jobs? integer points at a time
---@field backend? "local"|"slurm"
---@field partition? string
---@field account? string
---@field time? string|integer
---@field mem? string|integer
---@field cpus? integer
---@field wait? boolean false: return at once, and let another process or Slurm do the work
---@field dry_run? boolean only plan the points

--- One row of the leaderboard: the points that differ only in their seed.
---@class lathe.SweepRow
---@field rank? integer
---@field settings lathe.Settings the keys that vary
---@field mean? number
---@field sd? number
---@field n integer
---@field status string
---@field runs string[] ids, for lathe.find
---@field error? string

---@class lathe.SweepPoint
---@field run? string
---@field status lathe.Status
---@field settings lathe.Settings
---@field value? number
---@field results table<string, any>
---@field error? string

--- Its fields are as they were when one of its methods last returned.
---@class lathe.Sweep
---@field id string
---@field name? string
---@field task string
---@field status lathe.Status
---@field counts table<lathe.Status, integer>
---@field metric string
---@field best? lathe.SweepRow
---@field leaderboard lathe.SweepRow[]
---@field points lathe.SweepPoint[]
---@field warnings string[]
local Sweep = {}
Sweep.__index = Sweep

---@type table<lathe.Sweep, userdata>
local handles = setmetatable({}, { __mode = "k" })

---@param sweep lathe.Sweep
---@return userdata
local function handle_of(sweep)
    return check.self(sweep, handles[sweep], "sweep:wait()")
end

--- Reads the points' runs again.
---@return lathe.Sweep self
function Sweep:refresh()
    local report = core.sweep_report(handle_of(self))
    report.id = report.sweep
    self.best = nil
    for key, value in pairs(report) do
        self[key] = value
    end
    return self
end

--- Waits until none of its points is live or queued, wherever they run.
---@return lathe.Sweep self
function Sweep:wait()
    while core.sweep_advance(handle_of(self)) do
        hooks.sleep(0.25)
    end
    return self:refresh()
end

--- Runs the points that are not finished.
---@param options? {wait: boolean?}
---@return lathe.Sweep self
function Sweep:resume(options)
    local handle, wait = handle_of(self), check.keys(options, "wait", "option").wait ~= false
    if not core.sweep_begin(handle, wait) then
        return wait and self:wait() or self:refresh()
    end
    do
        -- However the waiting ends, the points checkpoint.
        local _ <close> = setmetatable({}, {
            __close = function()
                core.sweep_end(handle)
            end,
        })
        hooks.wait_until(function()
            return not core.sweep_advance(handle)
        end)
    end
    return self:refresh()
end

--- Stops its runs and cancels its Slurm jobs.
---@return lathe.Sweep self
function Sweep:stop()
    core.sweep_stop(handle_of(self))
    return self:refresh()
end

---@param name? string "leaderboard" (the default), or "by-KEY" for a key that varies
---@return lathe.View
function Sweep:view(name)
    return views.wrap(core.sweep_view(handle_of(self), name or "leaderboard"))
end

---@return string
function Sweep:__tostring()
    return tostring(self:view())
end

---@param handle userdata
---@return lathe.Sweep
local function wrap(handle)
    local sweep = setmetatable({}, Sweep)
    handles[sweep] = handle
    return sweep:refresh()
end

--- Runs a task at every point of a grid, or at random ones, and skips those that are finished.
---@param task string a task's name, or a .lua file that defines one
---@param space? table<string, any> for each key a value, a list of alternatives, or "LOW..HIGH"
---@param options? lathe.SweepOptions
---@return lathe.Sweep
function sweeps.run(task, space, options)
    runs.guard()
    options = check.type(options or {}, "table", "the options")
    local chosen = {}
    for key, value in pairs(options) do
        chosen[key] = value
    end
    chosen.wait, chosen.dry_run = nil, nil
    local sweep = wrap(core.sweep_plan(check.type(task, "string", "a task's name"), space, chosen))
    return options.dry_run and sweep or sweep:resume({ wait = options.wait })
end

--- A stored sweep, whoever runs it.
---@param selector string its id or name
---@return lathe.Sweep
function sweeps.find(selector)
    runs.guard()
    return wrap(core.sweep_open(check.type(selector, "string", "a sweep's id or name")))
end

return sweeps
