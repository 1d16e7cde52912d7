-- The manual against the program, without running its commands: test_manual_runs.sh does that.
local harness = require("harness")
local root = harness.folder .. "../.."
package.path = ("%s/tools/manual/?.lua;%s/tests/manual/?.lua;"):format(root, root) .. package.path
local commands = require("commands")
local not_run = require("not_run")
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

-- Checks a piece of inline code: a command, a task with settings, or a method's own settings.
local function check_span(span, path, method)
    local words = commands.parse(span)[1]
    if not words then
        return nil
    elseif commands.is_lathe(words) or words[1] == "make" or words[1] == "python3" then
        return commands.check(words, root, method)
    elseif not method or span:find(not_run.settings[path] or "^$") then
        return nil
    elseif words[1]:find("^" .. method .. "%.%l+$") and (words[2] or "="):find("=") then
        local is_file = not words[2] and words[1]:find("%.json$")
        return not is_file and commands.check({ "lathe", table.unpack(words) }, root) or nil
    elseif words[1]:find("^[%l_][%w_]*=") then
        return commands.check({ "lathe", "fork", table.unpack(words) }, root, method)
    end
end

test("commands have real tasks, keys, values and options", function(complain)
    for _, path in ipairs(paths) do
        local method = path:match("^docs/methods/(%l+)%.md$")
        local prose, blocks = pages.split(texts[path])
        for span in prose:gmatch("`([^`]+)`") do
            local problem = check_span(span:gsub("\n", " "):gsub("\\|", " "), path, method)
            if problem then
                complain("%s: `%s`: %s", path, span, problem)
            end
        end
        -- That page's task is not in this program, and `make test` runs its block.
        for _, block in ipairs(path == "docs/adding-a-method.md" and {} or blocks) do
            for _, words in ipairs(block.language == "sh" and commands.parse(block.text) or {}) do
                local problem = commands.check(words, root, method)
                if problem then
                    complain("%s:%d: %s: %s", path, block.line, words.source, problem)
                end
            end
        end
    end
end)

test("the check of commands sees mistakes", function(complain)
    for _, wrong in ipairs({
        "lathe run dp.trian",
        "lathe rnu dp",
        "lathe run dp.train data=absent.csv epsilom=2",
        "lathe run dp.train epsilon=-1",
        "lathe run dp.train secure=perhaps",
        "lathe sweep dp.train lr=1,fast",
        "lathe fork last --from 3",
        "lathe fork last no_such_key=3",
        "make tset",
        "make bench BENCH=nothing",
    }) do
        if not commands.check(commands.parse(wrong)[1], root) then
            complain("it accepts: %s", wrong)
        end
    end
end)

test("a block is run, or its language is listed with a reason", function(complain)
    local grep = "cd %s && grep -rhoE 'lathe_[a-z0-9_]+' --include='*.h' src include | sort -u"
    local pipe <close> = assert(io.popen(grep:format(pages.quote(root))))
    local declared = "\n" .. pipe:read("a")
    for _, path in ipairs(paths) do
        for _, block in ipairs(select(2, pages.split(texts[path]))) do
            local language, place = block.language, path .. ":" .. block.line
            if language == "lua" then
                local compiled, problem = load(block.text, "=" .. place)
                if not compiled then
                    complain("%s", problem)
                end
            elseif language ~= "sh" and not not_run.languages[language] then
                complain("%s: see tests/manual/not_run.lua for the language '%s'", place, language)
            elseif language == "" and ("\n" .. block.text):find("\nlathe ") then
                complain("%s: a block of commands must be marked sh", place)
            end
            for name in (language == "c" and block.text or ""):gmatch("lathe_[%l%d_]+") do
                if not declared:find("\n" .. name .. "\n") and not name:find("^lathe_method_") then
                    complain("%s: no header has %s", place, name)
                end
            end
        end
    end
end)

test("the Lua reference has every public function", function(complain)
    local reference = texts["docs/lua.md"] .. texts["docs/lua-tasks.md"]
    reference = reference .. (texts["docs/lessons.md"] or "")
    local function need(format, name, text)
        local shown = format:format(name)
        if not (text or reference):find(shown:gsub("%p", "%%%0") .. "%f[^%w_]") then
            complain("none of lua.md, lua-tasks.md and lessons.md has %s", shown)
        end
    end
    for name in pairs(lathe) do
        need("lathe.%s", name)
    end
    for _, module in ipairs({ "nn", "schedule" }) do
        for name in pairs(lathe[module]) do
            need(module .. ".%s", name)
        end
    end
    local ops = pages.read(root .. "/lua/types/ops.lua")
    for name in pairs(lathe.tensor) do
        if ops:find("@field " .. name .. " ", 1, true) then
            need("`%s", name, texts["docs/lua-tasks.md"]:match("make docs: ops(.-)<!"))
        else
            need(name == "grad" and "lathe.%s" or "tensor.%s", name)
        end
    end
    -- Methods belong to classes with capital names. The reference calls an object as listed here.
    local objects =
        { Examples = "data.train", Random = "stream", Table = "t", Teacher = "l", Tensor = "x" }
    local modules <close> = assert(io.popen(("cat %s/lua/lathe/*.lua"):format(pages.quote(root))))
    for class, name in modules:read("a"):gmatch("\nfunction (%u%w*):(%l[%w_]*)") do
        need((objects[class] or class:lower()) .. ":%s", name)
    end
end)
