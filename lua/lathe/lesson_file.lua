--- A lesson's file: its format, and all that can be checked without playing it.
--- docs/lessons.md is the manual.
local check = require("lathe.check")
local core = require("lathe.core")
local loading = require("lathe.loading")

--- A string, whose {names} are filled in, or a function that makes the text.
---@alias lathe.LessonText string|fun(l: lathe.Teacher): string

--- What a lesson's file returns.
---@class lathe.Lesson
---@field title string
---@field task? string|string[] the tasks that take `settings` and the command line's keys
---@field settings? lathe.Settings
---@field steps lathe.LessonStep[]

---@class lathe.LessonStep
---@field act? fun(l: lathe.Teacher) works the screens as the step begins
---@field say lathe.LessonText three lines at most; with `ask`, the question
---@field focus? string the key or the view that gets the focus
---@field allow? string[] the only actions that are left open
---@field ask? lathe.LessonQuestion
---@field wait? "end"|integer|fun(l: lathe.Teacher): any the run's end, its step, or a condition
---@field assist? fun(l: lathe.Teacher) does what the learner is asked to do
---@field after? lathe.LessonText replaces `say` once the wait is over and the answer is known

--- The choices are its list part.
---@class lathe.LessonQuestion
---@field [integer] string
---@field act? fun(l: lathe.Teacher) the experiment, once the learner has chosen
---@field say? lathe.LessonText replaces the question meanwhile
---@field answer fun(l: lathe.Teacher): integer|string the right choice, read off the outcome

---@class (private) lathe.LessonRequest
---@field source string a built-in lesson's name, or a file
---@field actions string[] the workbench's
---@field given? lathe.Settings
---@field step? integer
---@field mode? "play"|"prepare"
---@field out? string

local file = {}

local WIDTH, LINES, LONGEST_TITLE = 76, 3, 50
-- Of Lua's instructions in one of the lesson's functions: about a second's worth.
local ALLOWANCE = 100 * 1000 * 1000

--- Calls the lesson's own code, which must come to an end.
---@param action function
---@param ... any
---@return any
function file.call(action, ...)
    local before = core.allow(ALLOWANCE)
    local ok, result = core.protect(action, ...)
    core.allow(before)
    if not ok then
        error(result, 0)
    end
    return result
end

---@param text string
---@param field string
function file.check_length(text, field)
    local lines = core.count_lines(text, WIDTH)
    if lines > LINES then
        check.fail("%s takes %d lines at 80 columns, and %d fit: %s", field, lines, LINES, text)
    end
end

---@param choices string[]
function file.check_choices(choices)
    local line = "1 " .. table.concat(choices, "    1 ") .. "  "
    if (utf8.len(line) or #line) > WIDTH then
        check.fail("the choices do not fit on one line at 80 columns: %s", line)
    end
end

--- Its {names} count as one letter here, and at their real length when the lesson is played.
---@param text any
---@param field string
local function check_text(text, field)
    if type(text) == "string" then
        file.check_length((text:gsub("{[%a_][^{}]*}", "x")), field)
    elseif type(text) ~= "function" then
        check.fail("%s must be text or a function that returns it, not %s", field, type(text))
    end
end

---@param ask lathe.LessonQuestion
local function check_question(ask)
    check.keys(check.type(ask, "table", "ask"), "act,say,answer", "field of ask")
    if #ask < 2 or #ask > 9 then
        check.fail("ask lists 2 to 9 choices, not %d", #ask)
    end
    local bare = {}
    for i, choice in ipairs(ask) do
        bare[i] = check.type(choice, "string", "a choice"):gsub("{[%a_][^{}]*}", "x")
    end
    file.check_choices(bare)
    check.type(ask.answer, "function", "ask.answer, which reads the right choice off the outcome,")
    check.type(ask.act or print, "function", "ask.act")
    check_text(ask.say or "", "ask.say")
end

---@param step lathe.LessonStep
---@param actions string
local function check_step(step, actions)
    check.type(step, "table", "a step")
    check.keys(step, "act,say,focus,allow,ask,wait,assist,after", "field")
    check_text(step.say, "say")
    check_text(step.after or "", "after")
    check.type(step.act or print, "function", "act")
    check.type(step.assist or print, "function", "assist")
    check.type(step.focus or "", "string", "focus")
    for _, name in ipairs(check.type(step.allow or {}, "table", "allow")) do
        check.keys({ [check.type(name, "string", "an action")] = true }, actions, "action")
    end
    if step.wait and step.wait ~= "end" and type(step.wait) ~= "function" then
        check.count(step.wait, 0, 'wait, unless it is "end" or a function,')
    end
    if step.ask then
        check_question(step.ask)
    end
    if step.assist and not step.wait then
        check.fail("assist does what a wait is for, and this step has no wait")
    end
end

--- Sorts the lesson's settings, with the command line's over them, by the tasks that have them.
---@param lesson lathe.Lesson
---@param given lathe.Settings
---@return table<string, lathe.Settings>
local function settings_by_task(lesson, given)
    local merged, by_task, known = {}, {}, {}
    for _, source in ipairs({ check.type(lesson.settings or {}, "table", "settings"), given }) do
        for key, value in pairs(source) do
            merged[key] = value
        end
    end
    local tasks = type(lesson.task) == "table" and lesson.task or { lesson.task }
    ---@cast tasks string[]
    for _, name in ipairs(tasks) do
        local task = core.describe(check.type(name, "string", "task"))
        by_task[task.task] = {}
        for _, param in ipairs(task.params) do
            known[#known + 1] = param.name
            by_task[task.task][param.name] = merged[param.name]
            if merged[param.name] ~= nil then
                core.read_value(task.task, param.name, merged[param.name])
            end
        end
        -- A step may add what is missing, so only a fault of the class's own keys counts here.
        local ok, problem = pcall(core.check_settings, task.task, by_task[task.task])
        if not ok and given[tostring(problem):match("^([%w_]+): no such")] then
            check.fail("%s", problem)
        end
    end
    if next(merged) and #tasks == 0 then
        check.fail("this lesson names no task, so it takes no key such as %s", (next(merged)))
    end
    check.keys(merged, table.concat(known, ","), "key")
    return by_task
end

--- An error's text, which says the file once, and the step if there is one.
---@param source string
---@param step? integer
---@param problem string
---@return string
function file.placed(source, step, problem)
    local name = core.lesson_source(source) and source .. ".lua" or source
    problem = problem:gsub("^<lathe>/[%w_.]+:%d+: ", "")
    local place, rest = problem:match("^(.-%.lua:%d+): (.*)$")
    if not place and problem:find(name, 1, true) and not step then
        return problem
    end
    local within = step and ("step %d: "):format(step) or ""
    return ("%s: %s%s"):format(place or name, within, rest or problem)
end

---@param request lathe.LessonRequest
---@param at {step?: integer} kept up to date, for an error's message
---@return lathe.Lesson
---@return table<string, lathe.Settings>
local function read(request, at)
    local source = request.source
    local text = core.lesson_source(source)
    local chunk = text and assert(load(text, "=" .. source .. ".lua", "t"))
        or loading.compile(source:find("^~/") and core.absolute(source) or source)
    local lesson = file.call(chunk)
    if type(lesson) ~= "table" then
        check.fail('a lesson\'s file ends with: return { title = "...", steps = { ... } }')
    end
    check.keys(lesson, "title,task,settings,steps", "field")
    if core.count_lines(check.type(lesson.title, "string", "title"), LONGEST_TITLE) > 1 then
        check.fail("the title is longer than %d letters", LONGEST_TITLE)
    end
    local count = #check.type(lesson.steps, "table", "steps")
    if count == 0 then
        check.fail("steps is a list of one step or more")
    elseif (request.step or 1) > count then
        check.fail("--step %d: this lesson has %d steps", request.step, count)
    end
    local settings = settings_by_task(lesson, request.given or {})
    for number = 1, count do
        at.step = number
        check_step(lesson.steps[number], table.concat(request.actions, ","))
    end
    return lesson, settings
end

---@param request lathe.LessonRequest
---@return lathe.Lesson
---@return table<string, lathe.Settings> settings by task
function file.read(request)
    local at = {}
    local ok, lesson, settings = pcall(read, request, at)
    if not ok then
        error(file.placed(request.source, at.step, tostring(lesson)), 0)
    end
    return lesson, settings
end

--- For the command line, before it opens the workbench.
---@param request lathe.LessonRequest
---@return boolean
function file.check(request)
    require("lathe.streams").capture(function() end)
    require("lathe.runs").guard = function()
        check.fail("a lesson starts runs in a step's act, and not while its file is read")
    end
    file.read(request)
    return true
end

return file
