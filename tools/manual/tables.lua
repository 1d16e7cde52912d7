--- The tables of the manual that come from the program. A page asks for one with a pair of lines,
--- `<!-- make docs: NAME -->` and `<!-- end -->`. NAME is a method, one of `makers` below, or a C
--- file to list.
local pages = require("pages")

local tables = {}

local HEAD = "| key | default | takes | meaning |\n|---|---|---|---|\n"
local KINDS = {
    number = "number",
    integer = "integer",
    boolean = "true, false",
    numbers = "numbers",
    integers = "integers",
    input = "path",
    output = "path",
}

--- Text for a table's cell, which stays text outside its own code spans.
local function cell(text)
    local plain = (text .. "``"):gsub("([^`]*)(`[^`]*`)", function(words, code)
        return words:gsub("[*<]", "\\%0") .. code
    end)
    return (plain:sub(1, -3):gsub("|", "\\|"))
end

--- A stored value as someone would type it.
local function typed(value)
    if type(value) == "table" then
        local items = {}
        for index, item in ipairs(value) do
            items[index] = typed(item)
        end
        return table.concat(items, ",")
    elseif type(value) ~= "number" then
        return tostring(value)
    end
    for _, unit in ipairs({ { 1e12, "T" }, { 1e9, "B" }, { 1e6, "M" } }) do
        if value >= unit[1] and value % unit[1] == 0 then
            return ("%g%s"):format(value / unit[1], unit[2])
        end
    end
    return (("%.7g"):format(value):gsub("e%-0", "e-"))
end

local function default_of(param)
    local parts = {}
    if param.default ~= nil then
        parts[1] = "`" .. typed(param.default) .. "`"
    elseif param.automatic then
        parts[1] = param.automatic
    end
    for _, preset in ipairs({ "demo", "paper" }) do
        if param[preset] ~= nil and typed(param[preset]) ~= typed(param.default) then
            parts[#parts + 1] = ("%s `%s`"):format(preset, typed(param[preset]))
        end
    end
    return table.concat(parts, "; ")
end

local function values_of(param)
    local kind = KINDS[param.type] or param.type
    if param.choices then
        local choices = table.concat(param.choices, ", ")
        return param.type == "choice" and choices or kind .. ", or " .. choices
    end
    local range = param.range or ""
    local bracket, low = range:match("^([%[(])(.*),inf%)$")
    if bracket then
        kind = ("%s %s %s"):format(kind, bracket == "(" and ">" or "≥", low)
    elseif range ~= "" then
        kind = kind .. " in " .. range:gsub(",", ", ")
    end
    return param.unit and ("%s, %s"):format(kind, param.unit) or kind
end

local function row_of(param)
    local mark = param.command and " (command)"
        or param.view_only and " (view)"
        or param.live and " (live)"
        or ""
    local cells = { cell(default_of(param)), cell(values_of(param)), cell(param.help) }
    return ("| `%s`%s | %s |\n"):format(param.name, mark, table.concat(cells, " | "))
end

--- Each distinct row of the tasks' keys, in order, with the names of the tasks that have it.
---@param method? string all methods if nil
---@return {text: string, key: string, tasks: string[]}[] rows
---@return integer count of the tasks
local function gather(method)
    local rows, by_text, count = {}, {}, 0
    for _, task in ipairs(lathe.tasks()) do
        if task.method == (method or task.method) then
            count = count + 1
            for _, param in ipairs(lathe.describe(task.task).params) do
                local text = row_of(param)
                if not by_text[text] then
                    by_text[text] = { text = text, key = param.name, tasks = {} }
                    rows[#rows + 1] = by_text[text]
                end
                table.insert(by_text[text].tasks, task.task)
            end
        end
    end
    return rows, count
end

local all_rows, task_count = gather()

local makers = {}

function makers.common()
    local lines = { HEAD }
    for _, row in ipairs(all_rows) do
        lines[#lines + 1] = #row.tasks == task_count and row.text or nil
    end
    return table.concat(lines)
end

--- The rows of `lathe_endpoint_params`.
function makers.endpoint()
    local lines = {}
    for _, row in ipairs(all_rows) do
        if row.key == "endpoint" or lines[1] then
            lines[#lines + 1] = row.text
        end
        if row.key == "extra_body" then
            break
        end
    end
    return HEAD .. table.concat(lines)
end

--- The workbench's table is not visible from Lua, so it is read from its source.
function makers.actions(root)
    local lines = { "| keys | action | does |\n|---|---|---|\n" }
    local source = pages.read(root .. "/src/tui/actions.c"):match("actions%[%] = (%b{})")
    for name, keys, help in source:gmatch('{"([%w_]+)",%s*"([^"]*)",%s*"([^"]*)"') do
        local shown = keys:gsub("%S+", "`%0`")
        lines[#lines + 1] = ("| %s | `%s` | %s |\n"):format(shown, name, cell(help))
    end
    assert(lines[2], "no actions were found in src/tui/actions.c")
    return table.concat(lines)
end

--- The ops of tensors, gathered by their arguments.
function makers.ops(root)
    local lists, names = {}, {}
    local source = pages.read(root .. "/lua/types/ops.lua")
    for name, arguments in source:gmatch("@field (%S+) fun(%b())") do
        local list = arguments:gsub(": [^,)]*", "")
        lists[#lists + 1] = not names[list] and list or nil
        names[list] = ("%s `%s`"):format(names[list] or "", name)
    end
    local lines = { "| ops | arguments |\n|---|---|\n" }
    for _, list in ipairs(lists) do
        lines[#lines + 1] = ("|%s | `%s` |\n"):format(names[list], list)
    end
    return table.concat(lines)
end

--- One table, in groups by the tasks that share the rows; the widest groups come first.
local function method_table(method)
    local rows, count = gather(method)
    assert(count > 0, "no method is called " .. method)
    local common, endpoint = makers.common(), makers.endpoint()
    local groups, by_title, asking = {}, {}, ""
    for _, row in ipairs(rows) do
        local title = table.concat(row.tasks, ", ")
        if endpoint:find(row.text, 1, true) then
            asking = ("\nThe [endpoint's keys](../endpoints.md#keys) are for %s."):format(title)
        elseif not common:find(row.text, 1, true) then
            if not by_title[title] then
                by_title[title] = { width = #row.tasks, place = #groups }
                by_title[title][1] = ("| **%s** | | | |\n"):format(
                    #row.tasks == count and "every task" or title
                )
                groups[#groups + 1] = by_title[title]
            end
            table.insert(by_title[title], row.text)
        end
    end
    table.sort(groups, function(a, b)
        return a.width > b.width or a.width == b.width and a.place < b.place
    end)
    local parts = {
        "[Commands](../commands.md#keys) explains this table, and has the keys of all tasks.",
        asking .. "\n\n" .. HEAD,
    }
    for _, group in ipairs(groups) do
        parts[#parts + 1] = table.concat(group)
    end
    return table.concat(parts)
end

--- A page's text with its tables as they should be.
---@param root string
---@param text string
---@return string
function tables.fill(root, text)
    local part = "(\n<!%-%- make docs: (%S+) %-%->\n).-(<!%-%- end %-%->\n)"
    return (text:gsub(part, function(opening, name, closing)
        local made = makers[name] and makers[name](root)
            or name:find("%.c$") and "```c\n" .. pages.read(root .. "/" .. name) .. "```\n"
            or method_table(name)
        return opening .. "\n" .. made .. "\n" .. closing
    end))
end

return tables
