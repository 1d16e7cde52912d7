--- Keeps Lua off a terminal that belongs to someone else: the workbench's, or that of `--json`.
local check = require("lathe.check")

local streams = {}

---@param command string
---@param redirections string
---@return string
local function redirected(command, redirections)
    return ("{ %s\n} %s"):format(check.type(command, "string", "the command"), redirections)
end

--- A stand-in for io.stdout that hands over whole lines.
---@param deliver fun(line: string)
---@return table
local function line_writer(deliver)
    local writer, partial = {}, ""
    function writer:write(...)
        for i = 1, select("#", ...) do
            local piece = select(i, ...)
            partial = partial .. (math.type(piece) and piece or check.type(piece, "string", "text"))
        end
        local text = partial
        partial = text:sub(#text - (text:reverse():find("\n", 1, true) or #text + 1) + 2)
        for line in text:sub(1, #text - #partial):gmatch("([^\n]*)\n") do
            deliver((line:gsub("\0", "\\0")))
        end
        return self
    end
    function writer:flush()
        return partial == "" and self or self:write("\n")
    end
    writer.close, writer.setvbuf = writer.flush, writer.flush
    return writer
end

---@param output table
local function replace_output(output)
    local current = output ---@type any
    io.stdout, io.stderr = output, output
    ---@param file any
    local function choose(file)
        current = type(file) == "string" and assert(io.open(file, "w")) or file or current
        return current
    end
    io.output = choose
    function io.write(...)
        return current:write(...)
    end
    function io.flush()
        return current:flush()
    end
    function io.close(file)
        return (file or current):close()
    end
    function _G.print(...)
        local words = table.pack(...)
        for i = 1, words.n do
            words[i] = tostring(words[i])
        end
        output:write(table.concat(words, "\t"), "\n")
    end
    _G.warn = print
end

---@param output table
local function replace_processes(output)
    local popen = io.popen
    function io.popen(command, mode)
        local quiet = mode == "w" and ">/dev/null 2>&1" or "</dev/null 2>/dev/null"
        return popen(redirected(command, quiet), mode)
    end
    function os.execute(command)
        if command == nil then
            return true
        end
        local pipe <close> = assert(popen(redirected(command, "</dev/null 2>&1")))
        for line in pipe:lines() do
            output:write(line, "\n")
        end
        return pipe:close()
    end
end

--- From now on printed lines go to `deliver`, input is empty, and nothing can end the process.
---@param deliver fun(line: string)
---@return fun() flush delivers an unfinished line
function streams.capture(deliver)
    local output = line_writer(deliver)
    replace_output(output)
    replace_processes(output)
    io.stdin = io.input("/dev/null")
    local plain_loadfile, plain_dofile = loadfile, dofile
    function _G.loadfile(path, ...)
        return plain_loadfile(path or "/dev/null", ...)
    end
    function _G.dofile(path)
        return plain_dofile(path or "/dev/null")
    end
    for name, library in pairs({ exit = os, debug = debug, sethook = debug }) do
        library[name] = function()
            check.fail("%s.%s works only in a script", library == os and "os" or "debug", name)
        end
    end
    return function()
        output:flush()
    end
end

return streams
