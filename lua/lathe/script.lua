--- `lathe script` and `--config`.
local check = require("lathe.check")
local core = require("lathe.core")
local hooks = require("lathe.hooks")
local loading = require("lathe.loading")
local runs = require("lathe.runs")

local script = {}

local stderr, plain_print = io.stderr, print

---@param message string
local function say(message)
    io.stdout:flush()
    stderr:write("lathe: ", core.printable(message), "\n")
end

--- `print` for a terminal: tabs and line breaks work, and other controls are spelled out.
---@param ... any
local function print_as_text(...)
    local words = table.pack(...)
    for i = 1, words.n do
        words[i] = tostring(words[i]):gsub("\0", "\\x00"):gsub("[^\t\n]+", core.printable)
    end
    plain_print(table.unpack(words, 1, words.n))
end

--- Checkpoints and ends the runs that the script would otherwise take down with it.
local function put_runs_away()
    local live = {}
    for _, state in ipairs(runs.started) do
        if state.handle and not live[state] and pcall(core.order, state.handle, "interrupt") then
            live[#live + 1], live[state] = state, true
        end
    end
    for _, state in ipairs(live) do
        core.hold_at(state.handle, math.maxinteger)
    end
    for _, state in ipairs(live) do
        core.ended(state.handle, math.huge)
        if core.status(state.handle) == "stopped" then
            say(("run %s stopped; `lathe resume %s` goes on with it"):format(state.id, state.id))
        end
    end
end

---@return boolean
local function all_at_rest()
    for _, state in ipairs(runs.started) do
        if not (state.failure and not hooks.pending(state)) and not runs.at_rest(state) then
            return false
        end
    end
    return not hooks.awaited()
end

--- Names the runs that failed without the script having looked.
---@return boolean any
local function report_failures()
    local any = false
    for _, state in ipairs(runs.started) do
        if state.failure and state.failure[1] and not state.noticed then
            say(("run %s failed: %s"):format(state.id, state.failure[1]))
            any, state.noticed = true, true
        end
    end
    return any
end

--- Runs a script, and then waits for what it started.
---@param words string[] the file, then its arguments
---@return integer status
function script.main(words)
    local status, chosen = 0, nil
    function hooks.report(message)
        status = 1
        if not chosen then
            say(message)
        end
    end
    function os.exit(code)
        chosen = (code == nil or code == true) and 0 or math.tointeger(code) or 1
        core.halt()
    end
    _G.print = core.at_terminal() and print_as_text or print
    _G.arg = table.move(words, 1, #words, 0, {})
    local ok, problem = core.protect(loading.compile(words[1]), table.unpack(words, 2))
    if ok and not chosen then
        ok, problem = core.protect(hooks.wait_until, all_at_rest)
    end
    core.serve_in(nil)
    core.was_halted()
    put_runs_away()
    if chosen then
        return chosen
    elseif not ok or core.breaking() then
        error(problem or "interrupted", 0)
    end
    local written, reason = io.stdout:flush()
    if not written and reason then
        core.fail("the script's output: " .. reason, "failed")
    end
    return report_failures() and 1 or status
end

--- The settings that a file returns.
---@param path string
---@return table
function script.config(path)
    require("lathe.streams").capture(function() end)
    function runs.guard()
        check.fail("a file of settings cannot start or open runs; a script can")
    end
    local settings = loading.compile(path)()
    if type(settings) ~= "table" or settings[1] ~= nil then
        check.fail("%s must return a table of keys and values, as in: return { lr = 0.1 }", path)
    end
    local ok, problem = pcall(core.json, settings)
    if not ok then
        check.fail("%s: %s", path, problem)
    end
    return settings
end

return script
