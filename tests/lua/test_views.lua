local harness = require("harness")
require("tasks")
dofile(harness.folder .. "../../lua/examples/calculator.lua")
local test, equal, fails, contains = harness.test, harness.equal, harness.fails, harness.contains

test("a calculator is a plain function with views", function()
    local answer = lathe.calculate("example.interval", { accuracy = "50%", rows = 100 })
    harness.near(answer.low, 0.40383, 1e-5) -- Wilson's interval for 50 of 100
    equal({ answer.results.high, answer.config.accuracy }, { answer.high, 0.5 })
    equal({ answer.headline, answer.views }, { "95% INTERVAL 0.404 to 0.596", { "interval" } })
    equal(answer:view("interval"):data().marks[1].x, 100)
    fails("did you mean 'interval'", answer.view, answer, "intervl")
    fails("not a calculator", lathe.calculate, "test.sum")
    for rows = 1, 2000 do
        assert(lathe.calculate("example.interval", { rows = rows }).low < 0.85)
    end
    equal(#lathe.runs(), 0)
    equal(lathe.run("example.interval", { accuracy = 0.5, rows = 100 }).results.low, answer.low)
end)

test("tasks and describe", function()
    local found = {}
    for _, row in ipairs(lathe.tasks()) do
        found[row.task] = row
    end
    equal({ found["test.sum"].method, found["example.interval"].calculator }, { "test", true })
    local lr = lathe.describe("test.sum").params[1]
    equal({ lr.name, lr.type, lr.default, lr.live }, { "lr", "number", 1, true })
end)

test("every kind of view is made from tables and exported", function()
    local kinds = {
        { title = "curve", x = "t", series = { { name = "a", y = { 3, 0 / 0, 1 } } } },
        { kind = "scatter", title = "dots", series = { x = { 1, 2 }, y = { 2, 1 } } },
        { kind = "bars", title = "bars", rows = { "p", "q" }, values = { 1, 2 } },
        { kind = "heatmap", title = "heat", values = { { 1, 2 }, { 3, 4 } } },
        { kind = "table", title = "cells", columns = { "k", "v" }, cells = { { "=1+1", 2 } } },
        { kind = "text", title = "words", text = "some text" },
        { kind = "graph", title = "net", edges = { { from = "a", to = "b", in_truth = true } } },
    }
    for _, given in ipairs(kinds) do
        local view = lathe.view(given)
        contains(view:text({ glyphs = "ascii" }), given.title)
        equal(lathe.view(view:data()):data(), view:data())
        equal(harness.read(view:export("view.png", { width = 400, height = 300 })):sub(2, 4), "PNG")
    end
    equal(lathe.view(kinds[4]):data().values, { 1, 2, 3, 4 })
    contains(harness.read(lathe.view(kinds[5]):export("view.csv")), "'=1+1,2")
    equal(harness.read(lathe.view(kinds[6]):export("view.md")), "some text")
end)

test("a graph's ends are names or places, and it is saved at its cut", function()
    local view = lathe.view({
        kind = "graph",
        nodes = { "R&D", "b", { name = "b", group = "copies" } },
        edges = { { from = "R&D", to = 3 }, { from = 1, to = 2, weight = 0.1 } },
        cut = 0.5,
    })
    equal(view:data().edges[1], { from = "R&D", to = 3, weight = 1 })
    equal(lathe.view(view:data()):data(), view:data())
    local dot = harness.read(view:export("view.dot"))
    contains(dot, '"R&D" [label="R&amp;D"]')
    contains(dot, '"b #3" [label="b"]')
    contains(dot, '"R&D" -> "b #3"')
    equal(select(2, dot:gsub(" %-> ", "")), 1)
    contains(harness.read(view:export("view.graphml")), 'source="R&amp;D" target="b #3"')
    local loose = { kind = "graph", nodes = { "a" }, edges = { { from = 1, to = 2 } } }
    fails("'to' is not", lathe.view, loose)
    fails("did you mean 'weight'", lathe.view, { kind = "graph", edges = { { wieght = 1 } } })
    fails('need kind = "graph"', lathe.view, { nodes = { "a" } })
    fails("only a graph", view.export, lathe.view({ series = { y = { 1 } } }), "view.dot")
end)

test("a bad view is refused by name", function()
    fails("did you mean 'title'", lathe.view, { titel = "x" })
    fails("did you mean 'lines'", lathe.view, { kind = "line" })
    fails("'x' has 1 numbers, and needs 2", lathe.view, { series = { x = { 1 }, y = { 1, 2 } } })
    fails("row 2 has 1 values", lathe.view, { kind = "heatmap", values = { { 1, 2 }, { 3 } } })
    local view = lathe.view({ series = { y = { 1 } } })
    fails("must end in .png", view.export, view, "view.gif")
    fails("no/such", view.export, view, "no/such/view.png")
    fails("width must be", view.export, view, "view.png", { width = -1 })
end)

test("tables are read as people save them, and never run", function()
    local text = "Name;Body Mass\r\nos.exit(3);1,5\r\n;NA\r\nb;2,25\r\n"
    local data = lathe.read_table(harness.write("table.csv", text))
    equal({ #data, data.names }, { 3, { "Name", "Body Mass" } })
    equal(data:column("body_mass"), { 1.5, 0 / 0, 2.25 })
    equal(data:column(1), { "os.exit(3)", "", "b" })
    local rows = {}
    for index, row in data:rows() do
        rows[index] = row
    end
    equal({ rows[2], rows[3] }, { {}, { Name = "b", ["Body Mass"] = 2.25 } })
    fails("did you mean", data.column, data, "Nme")
    fails("line 3", lathe.read_table, harness.write("ragged.csv", "a,b\n1,2\n1,2,3\n4,5\n"))
end)

test("pretty and json", function()
    local loop = { b = "x\n", a = { 1, 2.5 } }
    equal(lathe.json(loop), '{"a":[1,2.5],"b":"x\\n"}')
    loop.self = loop
    equal(lathe.pretty(loop), '{ a = { 1, 2.5 }, b = "x\\n", self = {...} }')
    fails("holds itself", lathe.json, loop)
end)
