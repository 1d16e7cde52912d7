-- Whatever a user's columns, classes, ids, files, runs and servers say stays text: on the terminal,
-- and in every table, report and graph. tests/saved has the cases.
local harness = require("harness")
local root = harness.folder .. "../.."
package.path = ("@/tools/manual/?.lua;@/tests/manual/?.lua;@/tests/saved/?.lua;"):gsub("@", root)
    .. package.path
local pages = require("pages")
local plain = require("ways")[1]

-- A window title, a colour, the same as one C1 character, and a right-to-left override.
local ESCAPES = "\27]0:t\7\27[31m\u{9b}1m\u{202e}"
local MARKUP = "<b>[a](b)`&"

local function odd(word)
    local sign = #word % 4 + 1
    -- XML cannot hold ESC, so a robot's names go without.
    local is_robots = (" sauté torso x z pitch leg hip motor "):find(" " .. word .. " ", 1, true)
    local escapes = is_robots and ESCAPES:gsub("%c", "") or ESCAPES
    return ("=+-@"):sub(sign, sign) .. word .. escapes .. MARKUP
end

local desk = require("desk").new(odd("files") .. "\x9b", odd)

local function check_text(text, where)
    local at = select(2, utf8.len(text))
        or text:find("[\0-\8\11-\31\127]")
        or text:find("\xc2[\x80-\x9f]")
        or text:find("\xe2\x80[\xaa-\xae]")
    assert(not at, at and ("%s: %q"):format(where, text:sub(math.max(1, at - 60), at + 20)))
end

-- A table keeps its text exactly, so that it reads back the same, but no cell may start a formula.
local function check_table(text, where)
    local bare = text:gsub('"([^"]*)"', function(quoted)
        return (quoted:gsub("[,\n]", " "))
    end)
    for cell in bare:gmatch("[^,\n]+") do
        local is_number = tonumber((cell:gsub("%%$", ""))) or cell == "-inf"
        assert(is_number or not cell:find("^ *[=+@-]."), ("%s: the cell %q"):format(where, cell))
        assert(not tonumber(cell:match("^'(.*)") or ""), where .. ": a number became text")
    end
end

local function check_markup(text, where)
    check_text(text, where)
    local prose = text:gsub("\n```.-\n```", ""):gsub("\n    [^\n]*", "")
    for _, mark in ipairs({ "<b>", where:find("%.md$") and "[a](b)" or nil }) do
        assert(not prose:find(mark, 1, true), ("%s: %s is live"):format(where, mark))
    end
end

local checks = { csv = check_table, md = check_markup, graphml = check_markup, html = check_markup }
for _, ending in ipairs({ "dot", "json", "jsonl", "txt" }) do
    checks[ending] = check_text
end

local function check_files(folder)
    local found <close> = assert(io.popen(("find %s -type f 2>&1"):format(pages.quote(folder))))
    for path in found:lines() do
        local check = checks[path:match("%.(%a+)$")]
        if check then
            check(harness.read(path), path)
        end
    end
end

local function check_command(...)
    local said, status = desk.lathe({ ... })
    check_text(said, ...)
    return said, status
end

local reply = ('7 8\n@ {"points": [1]} [Better Answer] @ [End] Score: 4'):gsub("@", odd("reply"))
local refusal = { match = "refuses", status = 400, body = { error = { message = odd("no") } } }
local script = pages.quote(lathe.json({ refusal, { reply = reply, always = true } }))
local mock = assert(io.popen(('echo $$; exec "$BUILD/tests/lathe-mock" %s log'):format(script)))
local mock_process = mock:read("l")
desk.mock = mock:read("l")

desk.each_case("", function(case)
    local labels = { "--name", odd("run"), "--note", odd("note"), "--tag", odd("tag") }
    local run, said = desk:run(case, plain, table.unpack(labels))
    check_text(said, "run")
    check_files(run.dir .. "/artifacts")
    assert(check_command("show", run.id):find("\\x1b]0:t", 1, true), "the name is not shown")
    check_command("show", run.id, "--json")
    check_command("export", run.id, "--text")
    check_command("export", run.id, "--csv", "--out", run.id)
    check_files(run.id)
end)

harness.test("runs are listed, compared, forked and completed as text", function()
    local case = "dp.train data=@visits.csv target={outcome} epochs=1 batch=10 hidden=4"
    local one = desk:run(case, plain, "--name", odd("one"), "--tag", odd("tag"))
    local other = desk:run(case .. " drop={ward}", plain, "--name", odd("other"))
    for _, words in ipairs({
        { "runs" },
        { "runs", "--json" },
        { "compare", odd("one"), other.id },
        { "compare", one.id, other.id, "--text" },
        { "compare", one.id, other.id, "--csv", "--out", odd("compared") },
        { "fork", odd("one"), "--at", "1", "lr=0.5" },
        { "label", odd("other"), "--note", odd("note") },
        { "rm", odd("other") },
        { "restore", other.id },
    }) do
        local said, status = check_command(table.unpack(words))
        assert(status == 0, said)
    end
    check_files(odd("compared"))
    check_command("completion", "bash", "--", "show", "")
    check_command("completion", "bash", "--", "run", "dp.train", "data=")
end)

harness.test("errors quote what is wrong as text", function()
    for _, case in ipairs({
        "dp.train data=@visits.csv target={outcom}",
        "dp.train data=@visits.csv {key}=1",
        "dp.train data={missing}",
        "dp.train data=@visits.csv schema=@labels.csv",
        "otm.learn data=@visits.csv",
        "gst.distance graph=@labels.csv measures=@trips.csv",
        "levels.classify data=@scores.csv humans=@humans.csv system={nobody}",
        "unlearn.remove data=@visits.csv arch=linear:2 forget=@informative.txt",
        "longest.select data=@picks.jsonl",
        "longest.refine data=@alpaca.jsonl endpoint=MOCK endpoint_model=refuses concurrency=1",
    }) do
        local said, status = check_command("run", table.unpack(desk:words(case, plain)))
        assert(status ~= 0 and said:find("\\u202e", 1, true), case .. ": " .. said)
    end
end)

harness.test("a table that Lathe writes reads back the same", function()
    local names = { "=1+1", "'=1+1", "''@x", "'tis", "-", "-x", "# one", "#two", 'a,"b"', odd("é") }
    local rows = {}
    for index, name in ipairs(names) do
        rows[index] = { name, -index / 4 }
    end
    local view = lathe.view({ kind = "table", columns = { "# name", "+value" }, cells = rows })
    local sheet = lathe.read_table(view:export("names.csv"))
    harness.equal(sheet.names, { "# name", "+value" })
    harness.equal(sheet:column("# name"), names)
    harness.equal(sheet:column("+value")[3], -0.75)
    check_table(harness.read("names.csv"), "names.csv")
end)

os.execute("kill " .. mock_process)
