--- The workbench's console. src/script/console.c calls these, one at a time.
local check = require("lathe.check")
local core = require("lathe.core")
local format = require("lathe.format")
local hooks = require("lathe.hooks")
local loading = require("lathe.loading")
local runs = require("lathe.runs")
local workbench = require("lathe.workbench")

local console = {}

local flush = require("lathe.streams").capture(function(line)
    local text = line:gsub("([^\t]*)\t", function(word)
        return word .. (" "):rep(8 - (utf8.len(word) or #word) % 8)
    end)
    core.emit({ kind = "output", text = text })
end)

function hooks.report(message)
    flush()
    core.emit({ kind = "error", text = message })
end

function hooks.changed()
    core.emit({ kind = "hooks", lines = hooks.list() })
end

---@type string?
local open_dir

--- `run` follows the screen, and keeps what the user assigned to it until the screen changes.
---@param dir? string
local function follow(dir)
    if dir ~= open_dir then
        open_dir = dir
        rawset(_G, "run", dir and runs.at(dir))
    end
end

---@param action function
---@param ... any
local function attempt(action, ...)
    local ok, problem = core.protect(action, ...)
    core.serve_in(nil)
    flush()
    if not ok then
        hooks.report(problem)
    end
end

---@param ... any
local function show(...)
    local values = table.pack(...)
    for i = 1, values.n do
        values[i] = type(values[i]) == "string" and values[i] or format.pretty(values[i])
    end
    flush()
    if values.n > 0 then
        print(table.unpack(values))
    end
end

---@param path string
function console.init(path)
    attempt(function()
        loading.compile(path)()
    end)
end

---@param job {code: string, run_dir?: string}
function console.eval(job)
    follow(job.run_dir)
    -- A local would be gone by the next line, so one that opens a line is taken as a global.
    local code = job.code:gsub("^[ \t]*local%s+(function%s)", "%1")
    code = code:gsub("^[ \t]*local%s+([%w_][%w_,%s]*=)", "%1")
    local chunk, problem = load("return " .. code, "=console", "t")
    if not chunk then
        chunk, problem = load(code, "=console", "t")
    end
    attempt(function()
        show((chunk or error(problem, 0))())
    end)
end

---@param job {index: integer, run_dir?: string}
function console.call(job)
    follow(job.run_dir)
    attempt(workbench.bound[job.index], job.run_dir and runs.at(job.run_dir))
end

---@param job lathe.LessonRequest
function console.teach(job)
    require("lathe.lesson_player").play(job)
end

--- The tables whose keys can follow `value.`, found without calling any of the user's code.
---@param value any
---@return table[]
local function scopes_of(value)
    local meta = getmetatable(value)
    meta = type(meta) == "table" and meta or {}
    local scopes = { table.unpack(rawget(meta, "names") or {}) }
    for _, scope in ipairs({ value or false, rawget(meta, "__index") }) do
        scopes[#scopes + 1] = type(scope) == "table" and scope or nil
    end
    return scopes
end

---@param path string such as "run.config."
---@return table<string, boolean>
local function names_under(path)
    local value, names = _G, {}
    for key in path:gmatch("[%w_]+") do
        local meta = getmetatable(value)
        if type(meta) == "table" and rawget(meta, "names") then
            value = value[key]
        else
            value = type(value) == "table" and rawget(value, key) or nil
        end
    end
    for _, scope in ipairs(scopes_of(value)) do
        for key in next, scope do
            if type(key) == "string" and key:match("^%a[%w_]*$") then
                names[key] = true
            end
        end
    end
    return names
end

---@param job {line: string, run_dir?: string}
function console.complete(job)
    follow(job.run_dir)
    local word = job.line:match("lathe%.%a+[%s(]+[\"']([%w_.]*)$")
    local names, items = {}, {}
    if word then
        for _, row in ipairs(core.tasks()) do
            names[row.task] = true
        end
    else
        local path
        path, word = job.line:match("[%w_.:]*$"):match("^(.-)([%w_]*)$")
        names = names_under(path)
    end
    for _, name in ipairs(check.sorted_keys(names)) do
        items[#items + 1] = name:sub(1, #word) == word and name or nil
    end
    core.emit({ kind = "completions", line = job.line, start = #job.line - #word, items = items })
end

---@return boolean watching
function console.serve()
    local watching = hooks.serve()
    core.serve_in(nil)
    flush()
    return watching
end

return console
