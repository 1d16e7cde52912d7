-- A small file of each kind that a task reads, as data, so that ways.lua can save it in any way.
-- `n(word)` gives what the user calls a column, class or id; other words are fixed by the format.
local random = math.random
local WORDS = { "the", "cat", "sees", "a", "small", "river", "café", "runs", "home", "today" }

local function list(count, item)
    local items = {}
    for index = 1, count do
        items[index] = item(index)
    end
    return items
end

local function sentence(length)
    return table.concat(list(length, function()
        return WORDS[random(#WORDS)]
    end), " ")
end

local function number()
    return random(-9999, 9999) / 1e4
end

local function sheet(header, count, row)
    return { kind = "table", header = header, rows = list(count, row) }
end

local function records(count, record)
    return { kind = "records", items = list(count, record) }
end

local function text(kind, body)
    return { kind = kind, text = body }
end

local function add_measurements(files, n)
    local x = { n("taille é"), n("weight"), n("speed") }
    local classes, wards = { n("ill"), n("très bien") }, { n("east"), n("west"), n("north") }
    local function visit(row)
        return { number() + row % 2, number(), number(), wards[random(3)], classes[row % 2 + 1] }
    end
    local function gene(row)
        return { n("s" .. row), number() + row % 2, number(), number(), classes[row % 2 + 1] }
    end
    local header = { x[1], x[2], x[3], n("ward"), n("outcome") }
    files["visits.csv"] = sheet(header, 40, visit)
    files["new_visits.csv"] = sheet(header, 12, visit)
    header = { "id", x[1], x[2], x[3], n("outcome") }
    files["genes.csv"], files["new_genes.csv"] = sheet(header, 24, gene), sheet(header, 6, gene)
    local range = "-1..2"
    local values = { range, range, range, table.concat(wards, "|"), table.concat(classes, "|") }
    files["schema.csv"] = sheet({ "column", "values" }, 5, function(row)
        return { files["visits.csv"].header[row], values[row] }
    end)
    local schema = { ["*"] = { -1, 2 }, [n("ward")] = wards, [n("outcome")] = classes }
    files["schema.json"] = { kind = "json", value = schema }
    files["informative.txt"] = text("list", x[1] .. "\n" .. x[3] .. "\n")
    local ids = list(24, function(row)
        return n("s" .. row)
    end)
    files["by_gene.csv"] = sheet({ "gene", table.unpack(ids) }, 3, function(row)
        return { x[row], table.unpack(list(24, number)) }
    end)
    files["labels.csv"] = sheet({ "id", "label" }, 24, function(row)
        return { ids[row], classes[row % 2 + 1] }
    end)
    files["air.csv"] = sheet(x, 30, function()
        local cause = number()
        return { cause, 2 * cause + random(99) / 1e4, number() }
    end)
    files["gaps.csv"] = sheet(x, 30, function(row)
        local whole = files["air.csv"].rows[row]
        return { whole[1], row % 7 == 0 and "" or whole[2], whole[3] }
    end)
    -- To otm a row of bare commas is a sample with no value.
    files["air.csv"].counts_blanks, files["gaps.csv"].counts_blanks = true, true
    for name, first in pairs({ truth = 1, forbid = 2 }) do
        files[name .. ".csv"] = sheet({ "from", "to" }, 1, function()
            return { x[first], x[first + 1] }
        end)
    end
    files["matrix.csv"] = sheet(x, 3, function(row)
        return { 0, row == 1 and 0.5 or 0, row == 2 and -1.5 or 0 }
    end)
    files["forget.txt"] = text("list", "3\n17\n")
    files["requests.csv"] = sheet({ "request", "row" }, 3, function(row)
        return { (row + 1) // 2, 3 * row }
    end)
    files["factors.csv"] = sheet({ n("size"), n("hue") }, 30, function(row)
        return { row % 2, wards[row % 3 + 1] }
    end)
    files["picture_factors.csv"] = sheet({ "file", n("size"), n("hue") }, 12, function(row)
        local file = ("%s/%s.ppm"):format(n("class" .. (row + 5) // 6), n("p" .. (row - 1) % 6))
        return { { path = file }, row % 2, wards[row % 3 + 1] }
    end)
    files["pixels.csv"] = sheet({ "label", table.unpack(list(64, function(index)
        return "pixel" .. index
    end)) }, 20, function(row)
        return { classes[row % 2 + 1], table.unpack(list(64, function()
            return random(0, 255)
        end)) }
    end)
end

local function add_graphs(files, n)
    local function node(index)
        return n("née" .. index % 5)
    end
    files["roads.csv"] = sheet({ "u", "v", "weight" }, 5, function(row)
        return { node(row), node(row + 1), row / 4 }
    end)
    files["trips.csv"] = sheet({ "id", "node", "mass" }, 48, function(row)
        return { n("s" .. (row + 1) // 2), node(random(5)), random(99) / 4 }
    end)
    files["abstracts.csv"] = sheet({ "id", "label", "text" }, 12, function(row)
        return { n("d" .. row), n("topic" .. row % 2), n(sentence(3)) .. ", " .. sentence(4) }
    end)
    files["vectors.txt"] = text("list", table.concat(list(#WORDS, function(row)
        return ("%s %s %s\n"):format(WORDS[row], number(), number())
    end)))
    files["points.csv"] = sheet({ "id", "label", n("east"), n("north") }, 36, function(row)
        return { n("d" .. row % 12), n("topic" .. row % 2), number(), number() }
    end)
end

local function add_language(files, n)
    local function instruction(row)
        return { instruction = n(sentence(4)), output = n(sentence(row % 5 + 2)) .. "\nyes" }
    end
    files["book.txt"] = text("text", table.concat(list(150, function()
        return n(sentence(10)) .. ".\n"
    end)))
    files["formula.txt"] = text("list", "abs(W) * sqrt(X)\n")
    files["alpaca.json"] = { kind = "json", value = list(8, instruction) }
    files["alpaca.jsonl"] = records(3, instruction)
    files["questions.jsonl"] = records(2, function()
        return { prompt = n(sentence(2)), choices = { n("runs"), n("café") }, answer = 0 }
    end)
    files["refined.jsonl"] = records(3, function(row)
        return { index = row - 1, reply = ("[Better Answer] %s [End]"):format(n(sentence(5))) }
    end)
    files["judged.jsonl"] = records(3, function(row)
        local a, b, review = n(sentence(row)), n(sentence(4)), ("%d 2\n%s"):format(row, n("since"))
        return { prompt = n(sentence(3)), a = a, b = b, review_ab = review, review_ba = review }
    end)
    files["pairs.jsonl"] = records(2, function(row)
        return { prompt = n(sentence(3)), a = n(sentence(row)), b = n(sentence(4)) }
    end)
end

local function add_scores(files, n)
    files["phases.csv"] = sheet({ "sigma", "batch", "steps" }, 2, function(row)
        return { row + 0.5, 100 * row, 20 }
    end)
    local function run(row)
        local size, tokens = 10000000 << 2 * (row % 4), 200000000 << 2 * ((row - 1) // 4)
        local loss = 1.7 + 400 / size ^ 0.34 + 410 / tokens ^ 0.28
        return { n("run" .. row), size, tokens, loss * 1e4 // 1 / 1e4 }
    end
    files["runs.csv"] = sheet({ "name", "params", "tokens", "loss" }, 16, run)
    files["runs.jsonl"] = records(16, function(row)
        local cells = run(row)
        return { name = cells[1], params = cells[2], tokens = cells[3], loss = cells[4] }
    end)
    files["scores.csv"] = sheet({ "system", "task", "domain", "score" }, 4, function(row)
        local task = row % 2
        return { n("système" .. (row + 1) // 2), n("t" .. task), n("d" .. task), row + 0.25 }
    end)
    files["humans.csv"] = sheet({ "task", "score" }, 80, function(row)
        return { n("t" .. row % 2), row / 16 }
    end)
end

local ROBOT = [[
<?xml version="1.0" encoding="UTF-8"?>
<mujoco model="{sauté}">
  <worldbody>
    <geom type="plane" size="50 5 0.1"/>
    <body name="{torso}" pos="0 0 0.7">
      <joint name="{x}" type="slide" axis="1 0 0"/>
      <joint name="{z}" type="slide" axis="0 0 1"/>
      <joint name="{pitch}" axis="0 1 0"/>
      <geom type="capsule" fromto="0 0 0.2 0 0 -0.2" size="0.05"/>
      <body name="{leg}" pos="0 0 -0.2">
        <joint name="{hip}" axis="0 1 0" armature="1" damping="5"/>
        <geom type="capsule" fromto="0 0 0
                                     0 0 -0.45" size="0.05"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor name="{motor}" joint="{hip}" gear="20" ctrlrange="-1 1"/></actuator>
</mujoco>
]]

local function add_robots(files, n)
    files["robot.xml"] = text("xml", (ROBOT:gsub("{(.-)}", function(word)
        return (n(word):gsub('[&<"]', { ["&"] = "&amp;", ["<"] = "&lt;", ['"'] = "&quot;" }))
    end)))
    files["gyro.csv"] = sheet({ "trajectory", "t", "wx", "wy", "wz" }, 90, function(row)
        local step = (row - 1) % 30
        return { n("spin" .. (row - 1) // 30), step / 4, number(), number(), 1 }
    end)
    files["scan.csv"] = sheet({ "x", "y", "z" }, 64, function(row)
        return { number(), 2 * number(), row / 16 }
    end)
    local points = table.concat(list(64, function(row)
        return table.concat(files["scan.csv"].rows[row], " ") .. "\n"
    end))
    local properties = ("xyz"):gsub(".", "property float %0\n")
    local header = "ply\nformat ascii 1.0\nelement vertex 64\n" .. properties .. "end_header\n"
    files["scan.xyz"], files["scan.ply"] = text("list", points), text("list", header .. points)
    files["scan.obj"] = text("list", (points:gsub("[^\n]+", "v %0")))
    files["marks.csv"] = sheet({ "x", "y" }, 4, function(row)
        return { 30 * row + 0.5, 150 - 25 * row }
    end)
    files["moves.csv"] = sheet({ "x", "y", "z" }, 4, function(row)
        return { row / 50, (row % 2 - 0.5) / 8, 0 }
    end)
    local pose = { { 1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0.3 }, { 0, 0, 0, 1 } }
    local camera = { fx = 200, fy = 200, cx = 100, cy = 100, world_to_camera = pose }
    files["camera.json"] = { kind = "json", value = camera }
    files["picks.jsonl"] = records(8, function()
        return n("Voilà") .. ' {"points": [2, 1]}'
    end)
    files["prompt.txt"] = text("text", "Où est {instruction}?\nGive {k} points of {labels}.\n")
    files["boxes.jsonl"] = records(1, function()
        local image = { path = "desk/" .. n("desk") .. ".ppm" }
        return { image = image, instruction = n("a café"), box = { 9, 9, 90, 90 } }
    end)
end

---@param n fun(word: string): string
---@return table<string, table> files by name
return function(n)
    local files = {}
    math.randomseed(1)
    for _, add in ipairs({ add_measurements, add_graphs, add_language, add_scores, add_robots }) do
        add(files, n)
    end
    files["settings.json"] = { kind = "json", value = { system = n("système2"), bootstrap = 20 } }
    return files
end
