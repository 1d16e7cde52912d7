--- What a task keeps, as a checkpoint holds it.
---
--- Tensors are saved and restored where they lie, by the engine. The plain values around them are
--- saved as text, which is parsed and never run:
---
---     i-12;  f0x1.8p+1;  s5:hello  T  F  { key value ... }  @ (a tensor, layer or function)
local check = require("lathe.check")
local core = require("lathe.core")

local kept = {}

--- For each table, the keys whose values stay where they are.
---@alias lathe.Fixtures table<table, table>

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
---@return lathe.Fixtures
function kept.tensors(root)
    local tensors, names, fixtures, seen = {}, {}, {}, {}
    local function walk(value, path)
        if seen[value] then
            return
        elseif core.is_tensor(value) then
            seen[value] = true
            tensors[#tensors + 1], names[#names + 1] = value, path or "weight"
        elseif type(value) == "table" then
            seen[value], fixtures[value] = true, {}
            local members = tensors_of(value) or value
            for _, key in ipairs(check.sorted_keys(members)) do
                local member = rawget(members, key)
                fixtures[value][key] = is_fixture(member) and member or nil
                walk(member, (path and path .. "." or "") .. tostring(key))
            end
        end
    end
    walk(root)
    return tensors, names, fixtures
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
---@param fixtures lathe.Fixtures
---@return string
function kept.encode(root, fixtures)
    local pieces, open = {}, {}
    local function add(object)
        if open[object] then
            check.fail("a kept table holds itself")
        end
        open[object], pieces[#pieces + 1] = true, "{"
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
        open[object], pieces[#pieces + 1] = nil, "}"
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

--- Makes `root` what it was when `text` was written. Tables that it holds are refilled in place.
---@param text string
---@param root table
function kept.decode(text, root)
    local at = 1
    local function fill(object)
        local present = {}
        at = at + 1
        while text:sub(at, at) ~= "}" do
            local key, value
            key, at = decode_scalar(text, at)
            present[key], value = true, rawget(object, key)
            if text:sub(at, at) == "@" then
                at = at + 1
            elseif text:sub(at, at) == "{" then
                value = type(value) == "table" and value or {}
                fill(value)
            else
                value, at = decode_scalar(text, at)
            end
            rawset(object, key, value)
        end
        at = at + 1
        for key in next, object do
            if not present[key] then
                rawset(object, key, nil)
            end
        end
    end
    fill(root)
end

return kept
