--- Checks what `lathe.task` is given, and turns it into the plain data that C registers.
local check = require("lathe.check")
local core = require("lathe.core")

---@alias lathe.ParamType
---| "number"
---| "integer"
---| "boolean"
---| "choice"
---| "text"
---| "numbers"
---| "integers"
---| "column"
---| "columns"
---| "input"
---| "output"

---@class lathe.Param
---@field [1]? string its name, or use `name`
---@field name? string
---@field type? lathe.ParamType by default that of `default`: 1 is an integer, 1.0 a number
---@field default? any
---@field help? string
---@field range? string such as "(0,1]" or "[1,inf)"
---@field choices? string[]
---@field unit? string
---@field automatic? string what the task does when it is unset
---@field smoke? any the default under that preset
---@field demo? any
---@field paper? any
---@field live? boolean may be edited while the run goes on
---@field view_only? boolean
---@field essential? boolean on the form before the fold; true unless set
---@field log? boolean nudged by ratio
---@field fresh? boolean changes shapes or data, so a fork cannot change it
---@field length? boolean says how long the first loop is
---@field command? boolean each value sent is delivered once, to `run:command`
---@field required? boolean

---@class lathe.ViewSpec
---@field [1]? string its name, or use `name`
---@field name? string
---@field title? string
---@field series? string|string[] a chart of these logged series
---@field compute? fun(config: table, results: table): lathe.View|lathe.ViewData
---@field y_label? string
---@field caption? string
---@field log_y? boolean
---@field overview? boolean on the run's first tab; true for a chart unless set

---@class lathe.TaskSpec
---@field name string "method.task"
---@field summary? string
---@field data? boolean|string take the usual keys of a data set; text is the default of `data`
---@field params? lathe.Param[]|table<string, lathe.Param|number|string|boolean>
---@field views? lathe.ViewSpec[]
---@field headline? string the result that a list of runs shows
---@field higher_is_better? boolean
---@field timings? string[] results that differ between equal runs
---@field run? fun(run: lathe.TaskRun)
---@field calculate? fun(config: table): table, string? returns results, and a headline

local define = {}

local TASK_KEYS = "name,summary,data,params,views,headline,higher_is_better,timings,run,calculate"
local PARAM_TEXTS = "name,type,default,help,range,choices,unit,automatic,smoke,demo,paper"
local PARAM_FLAGS = "live,view_only,essential,log,fresh,length,command,required"
local VIEW_TEXTS = "name,title,series,y_label,caption"

--- The file whose top level is running, which is the one to run again for the task.
---@return string
local function defining_file()
    for level = 2, math.maxinteger do
        local frame = debug.getinfo(level, "S")
        if not frame then
            break
        elseif frame.what == "main" and frame.source:sub(1, 1) == "@" then
            return core.absolute(frame.source:sub(2))
        end
    end
    return check.fail("a run loads its task from a file: put it in one, and dofile that") or ""
end

--- Rows from a list, or from a table by name in the order of the names.
---@param given table?
---@param what string
---@return table[]
local function named_rows(given, what)
    local rows, seen = {}, {}
    for _, key in ipairs(check.sorted_keys(check.type(given or {}, "table", what .. "s"))) do
        local value, row = (given or {})[key], {}
        local is_row = type(value) == "table" and (type(key) == "number" or not value[1])
        for field, item in pairs(is_row and value or { default = value }) do
            row[field] = item
        end
        row.name, row[1] = type(key) == "string" and key or row.name or row[1], nil
        if type(row.name) ~= "string" or not row.name:match("^[%a_][%w_]*$") or row[2] then
            check.fail('%s %s needs a name of letters, digits and _: { "name", ... }', what, key)
        elseif seen[row.name] then
            check.fail("%s '%s' is declared twice", what, row.name)
        end
        rows[#rows + 1], seen[row.name] = row, true
    end
    return rows
end

---@param row table
---@param keys string
local function as_typed(row, keys)
    for key in keys:gmatch("[^,]+") do
        if row[key] ~= nil then
            row[key] = core.typed(row[key])
        end
    end
end

---@param default any
---@return lathe.ParamType
local function type_of(default)
    if type(default) == "table" then
        for _, item in ipairs(default) do
            if math.type(item) ~= "integer" then
                return "numbers"
            end
        end
        return "integers"
    end
    local kinds = { string = "text", boolean = "boolean", integer = "integer" }
    return kinds[math.type(default) or type(default)] or "number"
end

---@param text string
---@return boolean
local function is_range(text)
    local low, high = text:match("^[%[(]%s*(%S-)%s*,%s*(%S-)%s*[%])]$")
    return low ~= nil and (low == "-inf" or tonumber(low)) and (high == "inf" or tonumber(high))
        and true or false
end

--- Puts the keys that `run:data` reads before the task's own, unless it declares them itself.
---@param params table[]
---@param default string|true
local function add_data_keys(params, default)
    local usual = {
        {
            name = "data",
            type = "input",
            default = default ~= true and default or nil,
            required = default == true,
            choices = core.builtin_data(),
            help = "a table, an array file or a built-in data set",
        },
        { name = "target", type = "column", help = "the column to predict" },
        { name = "drop", type = "columns", help = "columns to leave out" },
        { name = "group_column", type = "column", help = "rows that share it stay on one side" },
        { name = "test_fraction", default = 0.2, range = "[0,1)", help = "the share held out" },
        { name = "split_seed", default = 0, range = "[0,inf)", help = "chooses the rows held out" },
    }
    local own = {}
    for _, param in ipairs(params) do
        own[param.name] = true
    end
    for i = #usual, 1, -1 do
        if not own[usual[i].name] then
            usual[i].fresh, usual[i].essential = true, i <= 2
            table.insert(params, 1, usual[i])
        end
    end
end

---@param spec lathe.TaskSpec
---@return table definition
function define.check(spec)
    check.keys(check.type(spec, "table", "a task"), TASK_KEYS, "task key")
    local name = check.type(spec.name, "string", "a task's name")
    local well_formed = name:match("^%a[%w_-]*$") or name:match("^%a[%w_-]*%.[%w_-]+$")
    if not well_formed or name:find("%.lua$") then
        check.fail("'%s' is no name for a task; use one like mine.train", name)
    end
    check.type(spec.run or spec.calculate, "function", "a task's run")
    local definition = {
        name = name,
        source = defining_file(),
        method = name:match("^[^.]*"),
        summary = spec.summary or "a task written in Lua",
        headline = spec.headline,
        higher_is_better = spec.higher_is_better,
        timings = spec.timings,
        calculator = spec.calculate ~= nil,
        params = named_rows(spec.params, "parameter"),
        views = named_rows(spec.views, "view"),
    }
    as_typed(definition, "summary,headline,timings")
    if spec.data then
        add_data_keys(definition.params, spec.data)
    end
    local fields = {}
    for _, param in ipairs(definition.params) do
        check.keys(param, PARAM_TEXTS .. "," .. PARAM_FLAGS, "parameter key")
        param.type = param.type or param.choices and "choice" or type_of(param.default)
        param.essential = param.essential ~= false
        as_typed(param, PARAM_TEXTS)
        if param.range and not is_range(param.range) then
            check.fail('%s: a range is written like "(0,1]" or "[1,inf)"', param.name)
        elseif param.length and param.live then
            check.fail("%s: a length cannot be live; a fork makes a run longer", param.name)
        end
        fields[#fields + 1] = param.essential and param.name or nil
    end
    definition.fields = table.concat(fields, ",")
    for _, view in ipairs(definition.views) do
        check.keys(view, VIEW_TEXTS .. ",compute,log_y,overview", "view key")
        view.compute = view.compute and check.type(view.compute, "function", "compute") and true
        view.overview = view.overview or (view.overview == nil and view.series ~= nil)
        as_typed(view, VIEW_TEXTS)
    end
    return definition
end

return define
