-- A file gives the same results and tables however it was saved. tests/saved has the cases.
local harness = require("harness")
local root = harness.folder .. "../.."
package.path = ("@/tools/manual/?.lua;@/tests/manual/?.lua;@/tests/saved/?.lua;"):gsub("@", root)
    .. package.path
local ways = require("ways")
local desk = require("desk").new("My files", tostring)

-- A written table's cells, apart from timings and the lines of the file that it came from.
local function add_cells(found, name, path)
    local ok, sheet = pcall(lathe.read_table, path)
    for _, column in ipairs(ok and sheet.names or {}) do
        if not (column:find("seconds") or column:find("^ms") or column == "line") then
            local usable, cells = pcall(sheet.column, sheet, column)
            found[name .. ", column " .. column] = usable and cells
        end
    end
    found[name] = not ok and harness.read(path) or nil -- a header alone
end

-- What the run found, apart from timings, letter case and the folder that its files came from.
local function outcome(run, way)
    local found, texts = run.results, {}
    for _, timing in ipairs(lathe.describe(run.task).timings) do
        found[timing] = nil
    end
    for name, path in pairs(run.artifacts) do
        if path:find("%.csv$") then
            add_cells(found, "file " .. name, path)
        elseif path:find("%.npy$") then
            found["file " .. name] = harness.read(path)
        end
    end
    for name, value in pairs(found) do
        texts[name:lower()] = lathe.json(value):lower():gsub(way.name .. "/", ""):gsub("\\\\", "/")
    end
    return texts
end

-- Every run of a case goes into the same `out`, as when a user tries again.
desk.each_case("^[^?]", function(case, index)
    local function try(way)
        local run, said = desk:run(case, way, "out=out" .. index)
        assert(not said:find("is kept as"), said)
        return outcome(run, way)
    end
    local plain = try(ways[1])
    assert(next(plain), "nothing to compare")
    for _, way in ipairs({ table.unpack(ways, 2) }) do
        local found = try(way)
        for key, value in pairs(plain) do
            harness.equal({ way.name, key, found[key] }, { way.name, key, value })
        end
    end
end)

harness.test("every task that reads a file has a case", function()
    local cases = table.concat(require("cases"), " ")
    for _, task in ipairs(lathe.tasks()) do
        for _, param in ipairs(lathe.describe(task.task).params) do
            assert(param.type ~= "input" or cases:find(task.task .. " ", 1, true), task.task)
        end
    end
end)
