--- A lesson's line to the workbench. It sends commands, each of which is answered with the screen's
--- state (src/tui/stage.h has both), and hears the learner's keys in between.
local core = require("lathe.core")
local hooks = require("lathe.hooks")
local runs = require("lathe.runs")

--- The top screen, as the lesson last saw it.
---@class lathe.LessonScreen
---@field screen "home"|"form"|"calculator"|"run"|"compare"|"other"
---@field task? string
---@field method? string selected at home
---@field dir? string of a run
---@field status? lathe.Status
---@field step? integer
---@field config? table<string, any> the values in the settings
---@field results? table<string, any> of a calculator
---@field refusal? string why a calculator's settings have no answer
---@field pins? table[] of a calculator
---@field key? string the selected setting
---@field view? string the tab
---@field pane? string the view that has the focus, or would get it
---@field in_views boolean the focus is on that view, and not in the settings
---@field zoomed boolean one pane fills the screen
---@field selection? table the selected node, edge, cell, row or bar
---@field x? number a chart's cursor
---@field zoom? integer a mask's, from 0
---@field popup boolean
---@field typing boolean
---@field [string] any

local stage = {
    ---@type lathe.LessonScreen
    state = { screen = "home", in_views = false, zoomed = false, popup = false, typing = false },
    --- The newest state that had settings.
    ---@type lathe.LessonScreen?
    last_task = nil,
    nexts = 0, -- presses of > that have not been used
    backs = 0,
    ---@type integer?
    pick = nil,
    unattended = false, -- nobody is to be waited for
    hurried = false, -- runs are not paced
}

-- In seconds: for a screen to be up to date, with and without somebody looking at it.
local PATIENCE, UNATTENDED_PATIENCE = 4, 300

local exploring, restoring = false, false
--- By a run's folder, that of the run which has taken its place.
---@type table<string, string>
local replaced = {}

---@param dir string
---@return string
function stage.current(dir)
    return replaced[dir] and stage.current(replaced[dir]) or dir
end

--- A copy of a state, in which each run's folder is the current one, or what `moved` has for that.
---@param state lathe.LessonScreen
---@param moved? table<string, string>
---@return lathe.LessonScreen
function stage.updated(state, moved)
    local function place(dir)
        dir = stage.current(dir)
        return moved and moved[dir] or dir
    end
    local made = {}
    for key, value in pairs(state) do
        made[key] = value
    end
    made.dir, made.dirs = state.dir and place(state.dir), state.dirs and {}
    for i, dir in ipairs(state.dirs or {}) do
        made.dirs[i] = place(dir)
    end
    return made
end

---@param seconds number
---@return boolean answered
local function listen(seconds)
    local message = core.receive(seconds) or {}
    if message.kind == "state" then
        stage.state = message
        stage.last_task = message.config and message or stage.last_task
    elseif message.kind == "next" then
        stage.nexts = stage.nexts + 1
    elseif message.kind == "back" then
        stage.backs, stage.nexts = stage.backs + 1, 0
    elseif message.kind == "pick" then
        stage.pick = message.choice
    elseif message.kind then
        exploring = message.kind == "explore"
    end
    hooks.serve()
    core.serve_in(nil)
    return message.kind == "state"
end

---@param command table
local function send(command)
    command.kind = "stage"
    core.emit(command)
    repeat
    until listen(0.02)
    if stage.state.error then
        core.fail(stage.state.error)
    end
end

--- Text that is the same for two states of one screen.
---@param state lathe.LessonScreen
---@return string
function stage.identity(state)
    state = stage.updated(state)
    return core.json({ state.screen, state.dir or state.task or "", state.dirs })
end

--- Lets time pass. It does not return while the learner explores, and raises if they go back.
---@param seconds number
function stage.rest(seconds)
    listen(seconds)
    if exploring and not restoring then
        local left, allowance = stage.state, core.allow(0)
        while exploring do
            listen(0.05)
        end
        stage.return_to(left)
        core.allow(allowance)
    end
    if stage.backs > 0 and not restoring then
        core.fail("the learner went back", "cancelled")
    end
end

--- Reads the screen. It is not `settled` while it lags behind a run that is at rest.
---@return lathe.LessonScreen
function stage.look()
    send({})
    local state = stage.state
    if state.settled and state.dir then
        local run = runs.at(state.dir)
        local status = run.status
        state.settled = status == state.status
            and (status == "running" or run.progress.step == state.step)
    end
    return state
end

--- Waits until the screen is up to date.
function stage.settle()
    local deadline = core.clock() + (stage.unattended and UNATTENDED_PATIENCE or PATIENCE)
    local allowance, pause = core.allow(0), 0.002
    while not stage.look().settled and (core.clock() < deadline or stage.state.busy) do
        stage.rest(pause)
        pause = math.min(pause * 1.5, 0.05)
    end
    core.allow(allowance)
    if stage.unattended and not stage.state.settled then
        core.fail("the screen never came to rest")
    end
end

--- Whether the run on screen is going, and has no such view yet.
---@param name string
---@return boolean
function stage.awaits_view(name)
    local state = stage.look()
    local going = state.status == "running" or state.status == "queued"
    return going and name ~= "overview" and not (state.looks or {})[name]
end

--- Carries out a command, and waits for the screen to show what came of it.
---@param command table
function stage.order(command)
    stage.rest(0)
    send(command)
    stage.settle()
    if stage.state.complaint then
        core.fail(stage.state.complaint)
    end
end

---@param state lathe.LessonScreen
---@param verb string
---@return table
local function as_command(state, verb)
    local command = stage.updated(state)
    command.verb, command.selection, command.results = verb, nil, nil
    return command
end

--- Opens a screen again as it was. A view shows as a table only once it has come, hence twice.
---@param state lathe.LessonScreen
function stage.restore(state)
    restoring = true
    local ok, problem = pcall(function()
        for _, verb in ipairs({ "open", "arrange", "arrange" }) do
            stage.order(as_command(state, verb))
        end
    end)
    restoring = false
    if not ok then
        error(problem, 0)
    end
end

--- From now on, screens that were about the run in `old` are about the one in `new`.
---@param old string
---@param new string
function stage.replace(old, new)
    replaced[old] = new
    if stage.look().dir == old then
        stage.restore(stage.state)
    end
end

--- Restores a screen, unless it is still on top.
---@param state lathe.LessonScreen
function stage.return_to(state)
    if stage.identity(stage.look()) ~= stage.identity(state) then
        stage.restore(state)
    end
end

return stage
