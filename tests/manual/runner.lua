-- Usage: lathe script runner.lua [PAGE...]     (through tests/cli/test_manual_runs.sh)
-- Runs the shell and Lua blocks of the pages, in order, in a folder for each page.
local root, build, mock = os.getenv("ROOT"), os.getenv("BUILD"), assert(os.getenv("MOCK"))
package.path = root .. "/tools/manual/?.lua;" .. package.path
local commands = require("commands")
local formats = require("formats")
local not_run = require("not_run")
local pages = require("pages")
local stand_ins = require("stand_ins")

local quote, here = pages.quote, os.getenv("PWD")
local PROGRAMS = { ["docs/adding-a-method.md"] = build .. "/tests/lathe-example" }
-- A block finds no other program, so a new one can neither reach out nor change the system.
local TOOLS = "cat cp grep head jq ls mkdir script sh sleep tail"
local COMMANDS = {
    sh = '"$(command -v bash)" block.sh',
    lua = '"$LATHE" script "$ROOT/tests/manual/prelude.lua" block.lua "$ROOT/src/tui/actions.c"',
}
-- Around a block that is a part of a lesson's step.
local LESSON = [[return { title = "a part", task = "dp.train", settings = { seed = 0 }, steps = { {
    say = "A part.",
    act = function(l)
        l:start("dp.train", { preset = "smoke" }, { as = "loose" })
        %s
    end,
} } }]]
local COMMIT = ("0"):rep(40)

local function exists(path)
    local file <close> = io.open(path)
    return file ~= nil
end

local function provide(name, path, folder)
    local make = (stand_ins.by_page[path] or {})[name] or stand_ins.files[name]
    if make and not exists(folder .. "/" .. name) then
        math.randomseed(#name)
        make(folder .. "/" .. name)
    end
    local cached = ("%s/hub/models--%s"):format(here, (name:gsub("/", "--")))
    if stand_ins.models[name] and not exists(cached) then
        formats.shell("mkdir -p %s/refs %s/snapshots", quote(cached), quote(cached))
        pages.write(cached .. "/refs/main", COMMIT)
        stand_ins.models[name](cached .. "/snapshots/" .. COMMIT)
    end
end

local function replace(text, old, new)
    local first, last = text:find(old, 1, true)
    return text:sub(1, first - 1) .. new .. text:sub(last + 1)
end

-- The block as a script for bash, or nil if it calls a program that is not run.
local function shell_script(text)
    local parsed = commands.parse(text)
    text = text:gsub("\\\n", "  ")
    for index, words in ipairs(parsed) do
        if not_run.programs[words[1]] then
            return nil
        elseif commands.is_lathe(words) and words[2] == "steer" then
            local before = parsed[index - 1].source
            text = replace(text, before, "in_the_background " .. before)
            text = replace(text, words.source, "then_to_its_end " .. words.source)
        end
    end
    return '. "$ROOT/tests/manual/prelude.sh"\n' .. text:gsub("build/lathe", "lathe")
end

local function run_block(path, folder, block)
    -- Every address becomes the mock's.
    local text = block.text:gsub("https?://[^%s'\"]+", mock)
    local file, command = ("%s/block.%s"):format(folder, block.language), COMMANDS[block.language]
    if block.language == "sh" then
        text = shell_script(text)
    elseif text:find("lathe.Lesson", 1, true) or text:find("%f[%w]l:%l") then
        text = text:find("lathe.Lesson", 1, true) and text or LESSON:format(text)
        command = '"$LATHE" lesson block.lua --play'
    end
    if not text then
        return
    end
    for name in text:gmatch("[%w_./-]+") do
        provide(name, path, folder)
    end
    pages.write(file, text)
    local settings = ("LATHE=%s LATHE_RUNS=$PWD/runs HF_HUB_CACHE=%s/hub SHELL=/bin/sh"):format(
        quote(PROGRAMS[path] or os.getenv("LATHE")),
        quote(here)
    )
    local line = "cd %s && export %s && timeout 60 env PATH=%s/bin %s >said.txt 2>&1"
    local ok = os.execute(line:format(quote(folder), settings, quote(here), command))
    print(("%s %s:%d"):format(ok and "ok" or "not ok", path, block.line))
    io.stdout:flush()
    if not ok then
        formats.shell("tail -n 6 %s/said.txt", quote(folder))
    end
end

local function run_page(path)
    local folder = here .. "/" .. path:gsub("[/.]", "-")
    local _, blocks = pages.split(pages.read(root .. "/" .. path))
    formats.shell('mkdir %s && cp -r "$ROOT/lua" %s', quote(folder), quote(folder))
    for _, block in ipairs(blocks) do
        -- A Lua block whose first line ends in a comment such as `-- mine.lua` is also that file.
        local name = block.language == "lua" and block.text:match("^[^\n]*%-%- ([%w_]+%.lua)\n")
        if name then
            pages.write(folder .. "/" .. name, block.text)
        end
    end
    for _, block in ipairs(blocks) do
        if COMMANDS[block.language] then
            run_block(path, folder, block)
        end
    end
end

formats.shell('mkdir bin && for tool in %s; do ln -s "$(command -v $tool)" bin; done', TOOLS)
for _, path in ipairs(arg[1] and arg or pages.list(root)) do
    run_page(path)
end
