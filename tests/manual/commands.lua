-- Commands as the manual shows them: cut into words, and checked without being run.
local pages = require("pages")

local commands = {}

-- The words of each simple command in some shell text, without quotes, comments, redirections and
-- leading variables. `source` is the command as it was written.
function commands.parse(text)
    local found, words, word, quote, start = {}, {}, nil, nil, 1
    text = text:gsub("\\\n", "  ") .. "\n"
    local at = 1
    while at <= #text do
        local char = text:sub(at, at)
        if char == quote or not quote and char:find("['\"]") then
            word, quote = word or "", not quote and char or nil
        elseif not quote and (char == ">" or char == "#" and not word) then
            at = text:find("\n", at, true) - 1
        elseif quote or not char:find("[%s|&;]") then
            word = (word or "") .. char
        else
            if word and (words[1] or not word:find("^[%u_]+=")) then
                words[#words + 1] = word
            end
            word = nil
            if char:find("[\n|&;]") then
                words.source = text:sub(start, at - 1):match("^%s*(.-)%s*$")
                found[#found + 1] = words[1] and words or nil
                words, start = {}, at + 1
            end
        end
        at = at + 1
    end
    return found
end

function commands.is_lathe(words)
    return words[1] == "lathe" or words[1]:find("/lathe$") ~= nil
end

local outputs = {}

local function output_of(root, script)
    if not outputs[script] then
        local pipe <close> = assert(io.popen(("cd %s && %s"):format(pages.quote(root), script)))
        outputs[script] = pipe:read("a")
    end
    return outputs[script]
end

-- What `lathe COMMAND --help` prints; with "", what `lathe --help` does.
local function help_of(command)
    return output_of(".", ('"$LATHE" %s --help'):format(command))
end

-- FILE, N:M or `...` stands for something that the reader supplies.
local function is_placeholder(word)
    return word:find("^[%u_:]+$") or word:find("^%u+%.%l+$") or word:find("%.%.%.$")
end

-- The tasks that a word may mean: a method's, or else all.
function commands.tasks_of(method)
    local own, all = {}, {}
    for _, row in ipairs(lathe.tasks()) do
        own[#own + 1] = row.method == method and row.task or nil
        all[#all + 1] = row.task
    end
    return own[1] and own or all
end

-- Why the task's table refuses this setting, or nil. Settings are read in the order of their keys
-- and the first error stands, so a last key that no task has stops the call before it needs a file.
local function refusal(task, key, value)
    local _, problem = pcall(lathe.calculate, task, { [key] = value, ["~"] = 1 })
    problem = tostring(problem)
    return not problem:find("'~'", 1, true) and not problem:find("is a command") and problem or nil
end

-- The same, if each of the tasks refuses it. In a sweep, a value may list alternatives.
function commands.check_setting(tasks, pair, in_sweep)
    local key, value = pair:match("^(.-)=(.*)")
    local problem
    for _, task in ipairs(key == "key" and {} or tasks) do
        problem = refusal(task, key, is_placeholder(value) and "" or value)
        if problem and in_sweep then
            problem = nil
            for part in value:gsub("%.%.", ","):gmatch("[^,]+") do
                problem = problem or refusal(task, key, part)
            end
        end
        if not problem then
            return nil
        end
    end
    return problem
end

local function check_lathe(words, method)
    local command = words[2] or ""
    if not help_of(""):find("\n  " .. command .. " ", 1, true) then
        command = nil
    end
    local tasks, named = commands.tasks_of(method), nil
    if not command or command == "run" or command == "sweep" or command == "describe" then
        named = words[command and 3 or 2]
    end
    if named and named:find("%.lua$") then
        tasks = {}
    elseif named and not is_placeholder(named) and not named:find("^%-") then
        local ok, described = pcall(lathe.describe, named)
        if not ok then
            return tostring(described)
        end
        tasks = { described.task }
    end
    local known = command and help_of(command) or help_of("") .. help_of("run") .. help_of("open")
    for _, word in ipairs(command == "script" and {} or words) do
        local option = word:match("^%[?(%-%-[%w-]+)")
        if option and option ~= "--help" and not known:find(option:gsub("%p", "%%%0") .. "%s") then
            return "no option " .. option
        end
        local problem = word:find("^[%l_][%w_]*=")
            and commands.check_setting(tasks, word, command == "sweep")
        if problem then
            return problem
        end
    end
end

local function check_make(words, root)
    local makefile = output_of(root, "cat Makefile $(sed -n 's/^include //p' Makefile)")
    local benchmarks = output_of(root, "cat tests/bench/bench_*.py")
    local targets = ""
    for list in makefile:gmatch("\n%.PHONY:(.-[^\\])\n") do
        targets = targets .. list .. " "
    end
    for index = 2, #words do
        local word = words[index]
        local variable, value = word:match("^([%u_]+)=(.*)")
        if variable and not makefile:find("$(" .. variable .. ")", 1, true) then
            return "the Makefile has no variable " .. variable
        elseif not variable and not word:find("^%-") then
            if not targets:find("%s" .. word:gsub("%p", "%%%0") .. "%s") then
                return "the Makefile has no target " .. word
            end
        end
        for name in (variable == "BENCH" and value ~= "name" and value or ""):gmatch("%S+") do
            if not benchmarks:find('"' .. name .. '":', 1, true) then
                return "no benchmark is called " .. name
            end
        end
    end
end

-- What is wrong with a command, or nil. `method` is that of the page, if it has one.
function commands.check(words, root, method)
    if commands.is_lathe(words) then
        return check_lathe(words, method)
    elseif words[1] == "make" then
        return check_make(words, root)
    end
    for _, word in ipairs(words) do
        local ours = word:find("^tests/[%w_/.]+$") or word:find("^tools/[%w_/.]+$")
        local file <close> = ours and io.open(root .. "/" .. word)
        if ours and not file then
            return "no file " .. word
        end
    end
end

return commands
