--- Hooks, and the waiting during which they are served.
---
--- A run with hooks is told to hold at the next step where one is due. Whenever this state waits
--- for anything, it serves every run that is held: it calls the due hooks, then names the next
--- step. A run that has just started is held at its first step until the script waits or polls,
--- so the hooks that follow `start` miss nothing.
local check = require("lathe.check")
local core = require("lathe.core")

--- A function that is called at some steps of a run.
---@class lathe.Hook
---@field package watch lathe.Watch
---@field package label string
---@field package action function
---@field package next? fun(step: integer): integer? its first step from `step` on
---@field package global_run? lathe.Run
local Hook = {}
Hook.__index = Hook

---@class lathe.Watch what this state knows of a live run
---@field run lathe.Run
---@field id string
---@field handle? userdata while it is live in this process
---@field ended fun(): boolean
---@field hooks lathe.Hook[]
---@field fresh? boolean not yet let go
---@field from integer the first step that has not been served
---@field target? integer where it is to hold
---@field serving? boolean
---@field lent? boolean its core, while its hook waits
---@field paused? boolean by this state

local hooks = {
    --- Where a failed hook is reported.
    ---@type fun(message: string)
    report = function(_) end,
    --- Called after hooks were added or removed.
    changed = function() end,
}

local NEVER = math.maxinteger
-- Code that computes for this many seconds without waiting has hooks served under it.
local PATIENCE = 1

---@type lathe.Watch[]
local watched = {}
--- How often each question was asked since the last start.
---@type table<string, integer>
local asked = {}
local depth = 0

local function restart_patience()
    core.serve_in(depth == 0 and #watched > 0 and PATIENCE or nil)
end

---@param list any[]
---@param item any
---@return integer?
local function index_of(list, item)
    for i = #list, 1, -1 do
        if list[i] == item then
            return i
        end
    end
end

---@param watch lathe.Watch
local function aim(watch)
    -- A script that is ending checkpoints its runs where they are, not some unsteered steps later.
    local ending = core.mode == "script" and core.breaking()
    if watch.fresh or watch.serving or ending or not watch.handle then
        return
    end
    watch.target = NEVER
    for _, hook in ipairs(watch.hooks) do
        watch.target = math.min(watch.target, hook.next and hook.next(watch.from) or NEVER)
    end
    core.hold_at(watch.handle, watch.target)
end

--- Ends the hook. The run goes on.
function Hook:remove()
    local index = index_of(self.watch.hooks, self)
    if index then
        table.remove(self.watch.hooks, index)
        aim(self.watch)
        hooks.changed()
    end
end

function Hook:__tostring()
    return ("run %s: %s"):format(self.watch.id, self.label)
end

---@param hook lathe.Hook
---@param step? integer
local function fire(hook, step)
    -- In the console `run` follows the screen, but a hook means the one that was open for it.
    local open = rawget(_G, "run")
    rawset(_G, "run", hook.global_run or open)
    depth = depth + 1
    local ok, problem = core.call_hook(hook.action, hook.watch.run, step)
    depth = depth - 1
    if hook.global_run then
        rawset(_G, "run", open)
    end
    if not ok then
        hook:remove()
        local where = step and " at step " .. step or ""
        local outcome = ("a hook of run %s failed%s and was removed"):format(hook.watch.id, where)
        hooks.report(("%s (%s)"):format(problem, outcome))
    end
end

---@param watch lathe.Watch
---@param step integer
local function serve_step(watch, step)
    watch.serving = true
    watch.from = step + 1
    for _, hook in ipairs({ table.unpack(watch.hooks) }) do
        if hook.next and index_of(watch.hooks, hook) and hook.next(step) == step then
            fire(hook, step)
        end
    end
    watch.serving, watch.lent = false, false
    aim(watch)
end

---@param watch lathe.Watch
local function finish(watch)
    table.remove(watched, index_of(watched, watch))
    watch.fresh, watch.target = false, nil
    while #watch.hooks > 0 do
        local hook = table.remove(watch.hooks, 1)
        hooks.changed()
        if not hook.next then
            fire(hook)
        end
    end
end

---@param watch lathe.Watch
local function serve_one(watch)
    if watch.fresh then
        watch.fresh = false
        aim(watch)
    end
    local step = watch.handle and watch.target and core.held(watch.handle) or -1
    if step >= (watch.target or NEVER) then
        serve_step(watch, step)
    elseif watch.ended() then
        finish(watch)
    elseif #watch.hooks == 0 then
        table.remove(watched, index_of(watched, watch))
    end
end

--- Serves, once, every run that waits for this state.
---@return boolean watching whether any is left to watch
function hooks.serve()
    for _, watch in ipairs({ table.unpack(watched) }) do
        -- A hook that waits serves others, so the list may have changed since it was copied.
        if not watch.serving and index_of(watched, watch) and not core.breaking() then
            serve_one(watch)
        end
    end
    if #watched == 0 then
        core.serve_in(nil)
    end
    return #watched > 0
end

--- A hook may wait for a run that is queued behind the very run that waits for the hook.
local function lend_cores()
    for _, watch in ipairs(depth > 0 and watched or {}) do
        if watch.serving and watch.handle and not watch.lent then
            core.give_back_core(watch.handle)
            watch.lent = true
        end
    end
end

--- Serves hooks until `done` is true.
---@param done fun(): any
---@param seconds? number at most this long
---@return boolean done
function hooks.wait_until(done, seconds)
    local deadline = core.clock() + (seconds or math.huge)
    hooks.serve()
    while not done() and core.clock() < deadline do
        lend_cores()
        core.await(deadline - core.clock())
        hooks.serve()
    end
    restart_patience()
    return done() and true or false
end

--- Waits, while runs go on and their hooks are served.
---@param seconds number
function hooks.sleep(seconds)
    hooks.wait_until(function() end, check.type(seconds, "number", "the time"))
end

--- Notes a question about a live run. Whoever asks it more than `free` times is polling.
---@param question string
---@param free integer
function hooks.asked(question, free)
    asked[question] = (asked[question] or 0) + 1
    if asked[question] > free and depth == 0 then
        hooks.serve()
        restart_patience()
    end
end

--- Takes charge of a run that was started held.
---@param watch lathe.Watch
function hooks.started(watch)
    watch.fresh, watch.from, watch.target = true, 0, nil
    if not index_of(watched, watch) then
        watched[#watched + 1] = watch
    end
    asked = {}
    restart_patience()
end

--- Whether no hook is due at the step where the run is held.
---@param watch lathe.Watch
---@return boolean
function hooks.served(watch)
    return not watch.handle or core.held(watch.handle) < (watch.target or NEVER)
end

--- Whether the run is still to be let go, or has hooks to come.
---@param watch lathe.Watch
---@return boolean
function hooks.pending(watch)
    return not watch.serving and index_of(watched, watch) ~= nil
end

---@param watch lathe.Watch
---@param label string
---@param action function
---@param next? fun(step: integer): integer? without it, the hook is for the run's end
---@return lathe.Hook
function hooks.add(watch, label, action, next)
    local hook = setmetatable({ watch = watch, label = label, action = action, next = next }, Hook)
    hook.global_run = core.mode == "console" and rawget(_G, "run") or nil
    table.insert(watch.hooks, hook)
    if not index_of(watched, watch) then
        watched[#watched + 1] = watch
    end
    aim(watch)
    hooks.changed()
    restart_patience()
    return hook
end

--- Whether a hook waits on a run that goes on without this state's help.
---@return boolean
function hooks.awaited()
    for _, watch in ipairs(watched) do
        if not watch.paused then
            return true
        end
    end
    return false
end

---@return string[] lines one for each hook
function hooks.list()
    local lines = {}
    for _, watch in ipairs(watched) do
        for _, hook in ipairs(watch.hooks) do
            lines[#lines + 1] = tostring(hook)
        end
    end
    return lines
end

return hooks
