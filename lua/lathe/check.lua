--- Checks of what the user passes in. Each failure names the user's own line.
local core = require("lathe.core")

local check = {}

---@param message string a format
---@param ... any
function check.fail(message, ...)
    core.fail(message:format(...))
end

---@generic T
---@param value T
---@param kind type
---@param what string
---@return T
function check.type(value, kind, what)
    if type(value) ~= kind then
        check.fail("%s must be a %s, not %s", what, kind, type(value))
    end
    return value
end

---@param value any
---@param least integer
---@param what string
---@return integer
function check.count(value, least, what)
    local whole = type(value) == "number" and math.tointeger(value)
    if not whole or whole < least then
        check.fail("%s must be a whole number of at least %d, not %s", what, least, value)
    end
    return whole --[[@as integer]]
end

--- Refuses a named key that is not listed, and suggests the near match.
---@param options table?
---@param known string names with commas between them
---@param what string
---@return table options an empty table for nil
function check.keys(options, known, what)
    for key in pairs(check.type(options or {}, "table", what .. "s")) do
        if type(key) == "string" and not ("," .. known .. ","):find("," .. key .. ",", 1, true) then
            core.refuse_unknown(what, key, known)
        end
    end
    return options or {}
end

--- Makes a forgotten colon, as in `run.wait()`, say so.
---@param value any
---@param found any what the module knows of `value`
---@param example string
---@return any found
function check.self(value, found, example)
    if not found then
        check.fail("got %s in place of self: call it with a colon, as in %s", type(value), example)
    end
    return found
end

--- A table's keys in an order that is the same in every process: numbers, then strings.
---@param object table
---@return any[]
function check.sorted_keys(object)
    local numbers, strings, others, in_order = {}, {}, {}, true
    for key in next, object do
        local kind = type(key)
        local group = kind == "number" and numbers or kind == "string" and strings or others
        group[#group + 1] = key
        in_order = in_order and (group ~= numbers or key == #numbers)
    end
    if not in_order then
        table.sort(numbers)
    end
    table.sort(strings)
    table.move(strings, 1, #strings, #numbers + 1, numbers)
    return table.move(others, 1, #others, #numbers + 1, numbers)
end

--- Both `f{ key = value }` and `f(key, value)`.
---@param key string|table
---@param value any
---@return table
function check.pairs(key, value)
    if type(key) == "table" then
        return key
    elseif value == nil then
        check.fail("%s needs a value", check.type(key, "string", "the name"))
    end
    return { [check.type(key, "string", "the name")] = value }
end

return check
