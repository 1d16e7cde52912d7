-- The manual against the program, without running its commands: test_manual_runs.lua does that.
local harness = require("harness")
local root = harness.folder .. "../.."
package.path = ("%s/tools/manual/?.lua;%s/tests/manual/?.lua;"):format(root, root) .. package.path
local pages = require("pages")
local tables = require("tables")

local texts, paths = {}, pages.list(root)
for _, path in ipairs(paths) do
    texts[path] = pages.read(root .. "/" .. path)
end

-- A test that lists all that is wrong. `body` gets a function that takes one complaint.
local function test(name, body)
    harness.test(name, function()
        local complaints = {}
        body(function(format, ...)
            complaints[#complaints + 1] = format:format(...)
        end)
        if complaints[1] then
            error(table.concat(complaints, "\n    "), 0)
        end
    end)
end

test("generated tables are up to date", function(complain)
    for _, path in ipairs(paths) do
        if tables.fill(root, texts[path]) ~= texts[path] then
            complain("%s is stale: run `make docs`", path)
        end
    end
end)

test("each method's page ends with keys, measurements and departures", function(complain)
    local methods = {}
    for _, task in ipairs(lathe.tasks()) do
        methods[task.method] = true
    end
    for method in pairs(methods) do
        local path = ("docs/methods/%s.md"):format(method)
        local text = texts[path] or ""
        local titles = ""
        for title in pages.split(text):gmatch("\n## ([^\n]*)") do
            titles = titles .. "/" .. title
        end
        if not titles:find("/Keys/Measured/Departures and limits$") then
            complain("%s must end with Keys, Measured, and Departures and limits", path)
        elseif not text:find(("## Keys\n\n<!-- make docs: %s -->\n"):format(method), 1, true) then
            complain("%s lacks its generated keys", path)
        end
    end
end)

test("links lead to files and headings", function(complain)
    for _, path in ipairs(paths) do
        local prose = pages.split(texts[path]):gsub("`[^`]*`", "")
        for link in prose:gmatch("%]%(([^)%s]+)%)") do
            local file, anchor = link:match("^([^#]*)#?(.*)")
            local target = root .. "/" .. (file == "" and path or path:gsub("[^/]*$", "") .. file)
            local found <close> = io.open(target)
            if not found and not link:find("^https?:") then
                complain("%s: %s leads to no file", path, link)
            elseif found and anchor ~= "" then
                if not pages.anchors((pages.split(found:read("a"))))[anchor] then
                    complain("%s: %s leads to no heading", path, link)
                end
            end
        end
    end
end)
