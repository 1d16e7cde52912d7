--- What a task keeps, as a checkpoint holds it.
---
--- Tensors are saved and restored where they lie, by the engine. The plain values around them are
--- saved as text, which is parsed and never run:
---
---     i-12;  f0x1.8p+1;  s5:hello  T  F     numbers, text and booleans
---     {3; key value ... }                   a table: the third of those first kept, or 0 if newer
---     #2;                                   again the second table of this text
---     @                                     the tensor, layer or function that was first there
---
--- A table that was there at first is refilled in place, so the task's locals still lead to it.
local check = require("lathe.check")
local core = require("lathe.core")

local kept = {}

--- What a value held when it was first kept.
---@class lathe.Original
---@field tables table[]
---@field numbers table<table, integer> each table's place in `tables`
---@field fixtures table<table, table> for each table, its values that are not plain

--- Layers and optimisers show only their tensors, so that a fork's new settings are not undone.
---@param value any
---@return table?
local function tensors_of(value)
    local meta = getmetatable(value)
    return type(meta) == "table" and meta.kept_as and value[meta.kept_as] or nil
end

local PLAIN = { number = true, string = true, boolean = true, table = true }

---@param value any
---@return boolean
local function is_fixture(value)
    return not PLAIN[type(value)] or tensors_of(value) ~= nil
end

--- Every tensor in a value, once, with its path of keys.
---@param root any
---@return lathe.Tensor[] tensors
---@return string[] names
---@return lathe.Original
function kept.tensors(root)
    local tensors, names, seen = {}, {}, {}
    local tables, numbers, fixtures = {}, {}, {}
    local function walk(value, path)
        if seen[value] then
            return
        elseif core.is_tensor(value) then
            seen[value] = true
            tensors[#tensors + 1], names[#names + 1] = value, path or "weight"
        elseif type(value) == "table" then
            tables[#tables + 1] = value
            seen[value], numbers[value], fixtures[value] = true, #tables, {}
            local members = tensors_of(value) or value
            for _, key in ipairs(check.sorted_keys(members)) do
                local member = rawget(members, key)
                fixtures[value][key] = is_fixture(member) and member or nil
                walk(member, (path and path .. "." or "") .. tostring(key))
            end
        end
    end
    walk(root)
    return tensors, names, { tables = tables, numbers = numbers, fixtures = fixtures }
end

---@param value number|string|boolean
---@return string
local function encode_scalar(value)
    if type(value) == "boolean" then
        return value and "T" or "F"
    elseif type(value) == "string" then
        local text = value:gsub("[\0\\]", { ["\0"] = "\\0", ["\\"] = "\\\\" })
        return ("s%d:%s"):format(#text, text)
    end
    return (math.type(value) == "integer" and "i%d;" or "f%a;"):format(value)
end

--- The plain values of a table as text. It refuses what `decode` could not bring back.
---@param root table
---@param original lathe.Original
---@return string
function kept.encode(root, original)
    local pieces, written, count, fixtures = {}, {}, 0, original.fixtures
    local function add(object)
        if written[object] then
            pieces[#pieces + 1] = ("#%d;"):format(written[object])
            return
        elseif getmetatable(object) and not original.numbers[object] then
            check.fail("a checkpoint cannot hold the metatable of a table made after run:keep")
        end
        count = count + 1
        written[object], pieces[#pieces + 1] = count, ("{%d;"):format(original.numbers[object] or 0)
        for _, key in ipairs(check.sorted_keys(object)) do
            local value = rawget(object, key)
            if type(key) == "table" or is_fixture(key) then
                check.fail("the keys of a kept table must be numbers, text or booleans")
            end
            pieces[#pieces + 1] = encode_scalar(key)
            if not is_fixture(value) and type(value) == "table" then
                add(value)
            elseif not is_fixture(value) then
                pieces[#pieces + 1] = encode_scalar(value)
            elseif fixtures[object] and fixtures[object][key] == value then
                pieces[#pieces + 1] = "@"
            else
                check.fail(
                    "a checkpoint cannot hold the new %s under '%s'; make and keep a tensor before "
                        .. "the loop or stage, and change it with :set(x)",
                    core.is_tensor(value) and "tensor" or type(value),
                    key
                )
            end
        end
        pieces[#pieces + 1] = "}"
    end
    add(root)
    return table.concat(pieces)
end

local function refuse_damaged()
    check.fail("the checkpoint's Lua values are damaged")
end

local NOT_FINITE = { inf = math.huge, ["-inf"] = -math.huge, nan = 0 / 0, ["-nan"] = 0 / 0 }

---@param text string
---@param at integer
---@return any value
---@return integer next
local function decode_scalar(text, at)
    local tag = text:sub(at, at)
    if tag == "T" or tag == "F" then
        return tag == "T", at + 1
    end
    local word, after = text:match("^[ifs]([^;:]+)[;:]()", at)
    local number = word and (NOT_FINITE[word] or tonumber(word)) or refuse_damaged()
    if tag ~= "s" then
        return number, after
    end
    after = after + check.count(number, 0, "the length of a checkpoint's text")
    return text:sub(after - number, after - 1):gsub("\\(.)", { ["0"] = "\0", ["\\"] = "\\" }), after
end

--- Makes the original's tables what they were when `text` was written.
---@param text string
---@param original lathe.Original
function kept.decode(text, original)
    local at, read = 1, {}
    local function read_table()
        local tag, digits, after = text:match("^([{#])(%d+);()", at)
        local number = tonumber(digits) or refuse_damaged()
        at = after
        if tag == "#" then
            return read[number] or refuse_damaged()
        end
        local object, present = original.tables[number] or {}, {}
        read[#read + 1] = object
        while text:sub(at, at) ~= "}" do
            local key, value
            key, at = decode_scalar(text, at)
            if text:sub(at, at) == "@" then
                value, at = rawget(object, key), at + 1
            elseif text:find("^[{#]", at) then
                value = read_table()
            else
                value, at = decode_scalar(text, at)
            end
            present[key] = true
            rawset(object, key, value)
        end
        at = at + 1
        for key in next, object do
            if not present[key] then
                rawset(object, key, nil)
            end
        end
        return object
    end
    read_table()
end

return kept
