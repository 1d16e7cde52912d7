--- The `l` that a lesson's functions get. Each method returns once the screen shows what it did.
local check = require("lathe.check")
local core = require("lathe.core")
local kept = require("lathe.lesson_runs")
local runs = require("lathe.runs")
local stage = require("lathe.lesson_stage")

---@class lathe.Teacher
---@field run lathe.Run the run on the screen, or the last that was
---@field runs table<string, lathe.Run> by the names that `as` gave them
---@field config table<string, any> the values in the screen's settings
---@field results table<string, any> the calculator's answer, or the run's results
---@field screen lathe.LessonScreen
---@field notes table<string, any> the lesson's own, for later steps; going back restores them
---@field given lathe.Settings the keys from the command line
---@field picked? integer the learner's latest prediction; 0 if they made none
---@field package settings table<string, lathe.Settings>
---@field package tell fun(text: string)
---@field package orders integer
---@field package last_run? lathe.Run
local Teacher = {}

-- In one of the lesson's functions, past which it counts as endless.
local MOST_ORDERS = 500

local FIELDS = {}

function FIELDS.screen()
    return stage.state
end

function FIELDS.run(l)
    local dir = stage.state.dir or (stage.last_task or {}).dir
    l.last_run = dir and runs.at(stage.current(dir)) or l.last_run
    return l.last_run
end

function FIELDS.config()
    return (stage.last_task or {}).config or {}
end

function FIELDS.results(l)
    local state = stage.last_task or {}
    return state.dir and l.run.results or state.results or {}
end

local meta = {
    __index = function(l, key)
        if FIELDS[key] then
            return FIELDS[key](l)
        end
        return Teacher[key]
    end,
}

---@param l lathe.Teacher
---@return lathe.Teacher
local function own(l)
    return check.self(l, getmetatable(l) == meta and l, 'l:view("loss")')
end

---@param l lathe.Teacher
---@param command table
local function order(l, command)
    own(l).orders = l.orders + 1
    if l.orders > MOST_ORDERS then
        check.fail("more than %d commands in one function; is it an endless loop?", MOST_ORDERS)
    end
    stage.order(command)
end

--- A run by its name, or itself, or the one on the screen.
---@param l lathe.Teacher
---@param which? string|lathe.Run
---@return lathe.Run
local function run_of(l, which)
    if type(which) == "string" then
        check.keys({ [which] = true }, table.concat(check.sorted_keys(own(l).runs), ","), "run")
        return l.runs[which]
    end
    return which or own(l).run or check.fail("there is no run yet; l:start starts one")
end

---@param l lathe.Teacher
---@param task string
---@param settings? lathe.Settings
---@return string task in full
---@return lathe.Settings settings over the lesson's own for that task
local function settings_for(l, task, settings)
    own(l)
    task = core.describe(check.type(task, "string", "the task")).task
    local merged = {}
    for _, source in ipairs({ l.settings[task] or {}, settings }) do
        for key, value in pairs(check.type(source, "table", "the settings")) do
            core.read_value(task, key, value)
            merged[key] = value
        end
    end
    return task, merged
end

--- Shows the home screen, with that method selected, or with "runs" the list of runs.
---@param method? string
function Teacher:home(method)
    if method and method ~= "runs" then
        method = core.describe(method).method
    end
    order(self, { verb = "open", screen = "home", method = method, in_runs = method == "runs" })
end

--- Opens a task's calculator if it has one, else its form.
---@param task string
---@param settings? lathe.Settings
function Teacher:open(task, settings)
    task, settings = settings_for(self, task, settings)
    order(self, { verb = "open", screen = "task", task = task, settings = settings })
    if stage.state.refusal then
        check.fail("%s: %s", task, stage.state.refusal)
    end
end

--- Shows one of the lesson's runs.
---@param run string|lathe.Run
function Teacher:show(run)
    order(self, { verb = "open", screen = "run", dir = run_of(self, run).dir })
end

---@param l lathe.Teacher
---@param run lathe.Run
---@param options lathe.LessonRunOptions
---@return lathe.Run
local function present(l, run, options)
    if options.as then
        l.runs[check.type(options.as, "string", "as")] = run
    end
    l:show(run)
    if options.pause_at then
        kept.await(run, options.pause_at)
        if run.status == "done" then
            check.fail("pause_at is %d, and the run ended first", options.pause_at)
        end
        stage.settle()
    end
    return run
end

--- Starts a run and shows it. With `pause_at` it returns once the run is there, else at once.
---@param task string
---@param settings? lathe.Settings
---@param options? lathe.LessonRunOptions
---@return lathe.Run
function Teacher:start(task, settings, options)
    options = check.keys(options, "as,pause_at,seconds", "option")
    task, settings = settings_for(self, task, settings)
    return present(self, kept.start(task, settings, options), options)
end

--- Forks the run on the screen, and shows the fork over its parent.
---@param changes? lathe.Settings
---@param options? lathe.LessonRunOptions
---@return lathe.Run
function Teacher:fork(changes, options)
    options = check.keys(options, "as,at,pause_at,seconds", "option")
    local parent = run_of(self)
    return present(self, kept.fork(parent, changes or {}, options), options)
end

--- Lets a run that was started with `pause_at` go on to `step`, and pauses it there.
---@param step integer
function Teacher:advance(step)
    kept.go(run_of(self), check.count(step, 0, "the step"))
    stage.settle()
end

--- Lets a paused run go on, and does not wait for it.
function Teacher:resume()
    kept.aim(run_of(self))
    kept.release(run_of(self))
    stage.settle()
end

--- Lets a run go to its end.
---@param which? string|lathe.Run
---@return lathe.Run
function Teacher:finish(which)
    local run = run_of(self, which)
    kept.go(run)
    stage.settle()
    return run
end

--- Shows two or more runs side by side.
---@param ... string|lathe.Run
function Teacher:compare(...)
    local dirs = {}
    for i, which in ipairs({ ... }) do
        dirs[i] = run_of(self, which).dir
            or check.fail('compare takes runs and not a list, as in l:compare("a", "b")')
    end
    check.count(#dirs, 2, "the number of runs to compare")
    order(self, { verb = "open", screen = "compare", dirs = dirs })
end

--- Sets keys as if they were typed: of a calculator or a form; or a run's live keys, commands and
--- view keys. A run that was started without `pause_at` is first left to end.
---@param key string|lathe.Settings
---@param value? any
function Teacher:set(key, value)
    local settings = check.pairs(key, value)
    if own(self).screen.dir and not kept.is_steered(self.run) then
        self:finish()
    end
    for _, name in ipairs(check.sorted_keys(settings)) do
        order(self, { verb = "set", key = name, value = settings[name] })
    end
end

--- Shows a view on its own tab, or the "overview", and puts the focus there.
---@param name string
function Teacher:view(name)
    local command = { verb = "view", name = check.type(name, "string", "the view") }
    local allowance = core.allow(0)
    while stage.awaits_view(name) do
        stage.rest(0.02)
    end
    core.allow(allowance)
    stage.settle()
    order(self, command)
end

--- Shows one view on the whole screen, whether or not a pane was zoomed before.
---@param name string
function Teacher:zoom(name)
    self:view(name)
    if not self.screen.zoomed then
        self:action("zoom_pane")
    end
end

--- Moves the focus to a key, a view or the "settings". "view:NAME" is for a view named like a key.
---@param name string
function Teacher:focus(name)
    order(self, { verb = "focus", name = check.type(name, "string", "the key or view") })
end

--- Places are names, or count from 1.
---@class lathe.LessonCursor
---@field x? number on a chart
---@field row? integer|string
---@field column? integer|string
---@field node? integer|string
---@field from? integer|string with `to`, an edge
---@field to? integer|string

--- Puts the cursor somewhere in the focused view.
---@param at lathe.LessonCursor
function Teacher:cursor(at)
    local command = { verb = "cursor" }
    for key, value in pairs(check.keys(at, "x,row,column,node,from,to", "place")) do
        command[key] = value
    end
    order(self, command)
end

--- Does actions of the workbench, by the names that `?` lists.
---@param ... string
function Teacher:action(...)
    for _, name in ipairs({ ... }) do
        order(self, { verb = "action", name = check.type(name, "string", "an action") })
    end
end

--- Presses keys as the learner would, in pop-ups too: "l", "Enter", "Space", "Up".
---@param ... string
function Teacher:press(...)
    for _, key in ipairs({ ... }) do
        order(self, { verb = "press", key = check.type(key, "string", "a key") })
    end
end

--- Types text, letter by letter.
---@param text string
function Teacher:type(text)
    order(self, { verb = "press", text = check.type(text, "string", "the text") })
end

--- Puts text in the strip while an `act` is at work.
---@param text string
function Teacher:say(text)
    self.tell(own(self):text(text))
end

--- The value of a {name}, with the task that knows how to show it.
---@param l lathe.Teacher
---@param name string
---@return any value
---@return string? task
---@return string? key
local function look_up(l, name)
    local owner, key = name:match("^([%w_]+)%.(.+)$")
    local run = l.runs[owner]
    key = run and key or name
    local state = stage.last_task or {}
    if not run and l.notes[name] ~= nil then
        return l.notes[name], state.task, name
    end
    local results, config = (run or l).results, (run or l).config
    run = run or (state.dir and l.run)
    local value = results[key]
    if value == nil and run then
        value = key == "step" and run.progress.step or run:last(key)
    end
    if value == nil then
        value = config[key]
    end
    return value, run and run.task or state.task, key
end

--- Three digits and k, M, B or T, as sizes are typed.
---@param value number
---@return string
local function as_count(value)
    local scaled = value
    for _, unit in ipairs({ "", "k", "M", "B", "T" }) do
        if math.abs(scaled) < 999.5 then
            return ("%.3g%s"):format(scaled, unit)
        end
        scaled = scaled / 1000
    end
    return (("%.3g"):format(value):gsub("e%+", "e"))
end

--- Fills in {name}, {run.name}, {name:.2f}, {name:.0%} and {name:count}.
---@param template string
---@return string
function Teacher:text(template)
    own(self)
    check.type(template, "string", "the text")
    local filled = template:gsub("{([%a_][^{}]*)}", function(field)
        local name, style = field:match("^([^:]*):?(.*)$")
        local value, task, key = look_up(self, name)
        if value == nil then
            check.fail("{%s} is no note, result, series or key here", name)
        elseif style == "" then
            return task and core.shown(task, key, value) or core.typed(value)
        elseif style == "count" and type(value) == "number" then
            return as_count(value)
        elseif type(value) ~= "number" or not style:find("^%+?%.%d[feg%%]$") then
            check.fail("{%s}: a number takes a format such as .2f, .3g, +.1f or .0%%", field)
        end
        local percent = style:sub(-1) == "%"
        return ("%" .. style:gsub("%%", "f%%%%")):format(percent and 100 * value or value)
    end)
    return filled
end

local teacher = {}

---@param settings table<string, lathe.Settings> by task
---@param given lathe.Settings
---@param tell fun(text: string)
---@return lathe.Teacher
function teacher.new(settings, given, tell)
    local l = { settings = settings, given = given, tell = tell, notes = {}, runs = {}, orders = 0 }
    return setmetatable(l, meta)
end

--- Before each of the lesson's functions.
---@param l lathe.Teacher
function teacher.begin(l)
    l.orders = 0
end

return teacher
