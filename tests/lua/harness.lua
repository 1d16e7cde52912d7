-- What the Lua test files share. `lathe script` lets them require what lies beside them.
local harness = {}

function harness.test(name, body)
    local ok, problem = pcall(body)
    print((ok and "ok " or "not ok ") .. name .. (ok and "" or "\n    " .. tostring(problem)))
end

local function same(a, b)
    if type(a) ~= "table" or type(b) ~= "table" then
        return a == b or (a ~= a and b ~= b)
    end
    for key in pairs(b) do
        if a[key] == nil then
            return false
        end
    end
    for key, value in pairs(a) do
        if not same(value, b[key]) then
            return false
        end
    end
    return true
end

function harness.equal(got, want)
    if not same(got, want) then
        error(("got %s, expected %s"):format(lathe.pretty(got), lathe.pretty(want)), 2)
    end
end

function harness.near(got, want, tolerance)
    local close = math.abs(got - want) <= tolerance
    if not close then
        error(("got %s, expected %s"):format(got, want), 2)
    end
end

function harness.contains(text, part)
    if not text:find(part, 1, true) then
        error(("no '%s' in: %s"):format(part, text), 2)
    end
end

function harness.fails(part, body, ...)
    local ok, problem = pcall(body, ...)
    if ok or not tostring(problem):find(part, 1, true) then
        error(("expected an error with '%s', got: %s"):format(part, ok and "none" or problem), 2)
    end
end

function harness.write(path, text)
    local file <close> = assert(io.open(path, "w"))
    file:write(text)
    return path
end

function harness.read(path)
    local file <close> = assert(io.open(path))
    return file:read("a")
end

-- The step and new value of each edit of a key.
function harness.edits(run, key)
    local found = {}
    for _, entry in ipairs(run.journal) do
        found[#found + 1] = entry.key == key and { entry.step, entry.new } or nil
    end
    return found
end

harness.folder = arg[0]:match("^.*/") or ""

return harness
