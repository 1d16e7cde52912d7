-- Loads the function that a key such as `phi_lua` names. Each has a state of its own.
local check = require("lathe.check")
local core = require("lathe.core")
local loading = require("lathe.loading")
local runs = require("lathe.runs")
local streams = require("lathe.streams")

---@class lathe.functions
---@field loaded? function what C calls
local functions = {}

--- An expression is stored in its run, so it gets mathematics and nothing that acts or varies.
---@return table
local function mathematics()
    local names = {}
    for name, value in pairs(math) do
        if not name:find("^random") then
            names[name] = value
        end
    end
    names.math = names
    return names
end

---@param request {key: string, expression: string, arguments: string}
---@return function
local function from_expression(request)
    local source = ("local %s = ...; return %s"):format(request.arguments, request.expression)
    local chunk, problem = load(source, "=" .. request.key, "t", mathematics())
    if not chunk then
        check.fail("%s; give an expression in %s, or a .lua file", problem, request.arguments)
    end
    return chunk --[[@as function]]
end

---@param request {path: string, arguments: string}
---@return function
local function from_file(request)
    streams.capture(function() end)
    function runs.guard()
        check.fail("a function for a task cannot start or open runs; a script can")
    end
    function os.exit() -- luacheck: ignore 122
        core.fail("a function for a task cannot end the program")
    end
    loading.record_files()
    math.randomseed(0)
    local result = loading.compile(request.path)()
    -- Arguments such as "act(at)" ask for one function of a table.
    local member = request.arguments:match("^(%w+)%(")
    if member then
        result = type(result) == "table" and result[member]
        if type(result) ~= "function" then
            check.fail("%s must return a table with function %s", request.path, request.arguments)
        end
    elseif type(result) ~= "function" then
        check.fail("%s must end with: return function(%s) ... end", request.path, request.arguments)
    end
    return result --[[@as function]]
end

--- The request has a path or an expression.
---@param request {key: string, arguments: string, path: string, expression: string}
---@return string place where the function is defined
function functions.load(request)
    functions.loaded = request.path and from_file(request) or from_expression(request)
    local line = debug.getinfo(functions.loaded, "S").linedefined
    return request.path and ("%s:%d"):format(request.path, math.max(line, 1)) or request.key
end

return functions
