--- Values as text.
local check = require("lathe.check")
local core = require("lathe.core")

local format = {}

local WIDTH, MOST_ITEMS, DEEPEST = 76, 50, 5

local NOT_FINITE = { nan = 0 / 0, inf = math.huge, ["-inf"] = -math.huge }

--- Turns the words that JSON uses for numbers that are not finite back into numbers.
---@param values table<string, any>?
---@return table<string, any>
function format.numbers(values)
    for name, value in pairs(values or {}) do
        ---@cast values table
        values[name] = NOT_FINITE[value] or value
    end
    return values or {}
end

---@param value any
---@param indent string
---@param open table<table, boolean> the tables that it lies in
---@return string
local function describe(value, indent, open)
    if type(value) == "string" then
        return (("%q"):format(value):gsub("\\\n", "\\n"))
    end
    local meta = getmetatable(value)
    if type(value) ~= "table" or (type(meta) == "table" and meta.__tostring) then
        return tostring(value)
    elseif open[value] or #indent >= 2 * DEEPEST then
        return "{...}"
    end
    open[value] = true
    local keys, items, inner = check.sorted_keys(value), {}, indent .. "  "
    for i = 1, math.min(#keys, MOST_ITEMS) do
        local key = keys[i]
        local is_name = type(key) == "string" and key:match("^[%a_][%w_]*$")
        local name = is_name and key or ("[%s]"):format(describe(key, inner, open))
        local label = key == i and "" or (name .. " = ")
        items[i] = label .. describe(value[key], inner, open)
    end
    open[value] = nil
    if #keys > MOST_ITEMS then
        items[#items + 1] = ("... %d more"):format(#keys - MOST_ITEMS)
    end
    local line = #items == 0 and "{}" or "{ " .. table.concat(items, ", ") .. " }"
    if type(value[1]) == "number" or (#indent + #line <= WIDTH and not line:find("\n")) then
        return line
    end
    return "{\n" .. inner .. table.concat(items, ",\n" .. inner) .. "\n" .. indent .. "}"
end

--- Any value as a person would read it, with keys in order and long tables cut short.
---@param value any
---@return string
function format.pretty(value)
    return describe(value, "", {})
end

--- A value of numbers, text, booleans and tables as one line of JSON.
---@param value any
---@return string
function format.json(value)
    return core.json(value)
end

return format
