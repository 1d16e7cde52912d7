-- Small generated files in place of those that the manual's commands name. A file is made when a
-- block first names it. `files` serves every page, unless the page has its own under `by_page`.
local formats = require("formats")
local lines, npy, npz, text = formats.lines, formats.npy, formats.npz, formats.text

local random = math.random
local WORDS = { "the", "cat", "sees", "a", "small", "river", "and", "runs", "home", "today" }

local function sentence(length)
    local words = {}
    for index = 1, length do
        words[index] = WORDS[random(#WORDS)]
    end
    return table.concat(words, " ") .. "."
end

local function numbers(count)
    local cells = {}
    for index = 1, count do
        cells[index] = ("%.3f"):format(random() + 0.1)
    end
    return table.concat(cells, ",")
end

local function cycle(period, run)
    return function(index)
        return index // (run or 1) % period
    end
end

local function byte()
    return random(0, 255)
end

-- Columns x1, x2, ... and, with `label`, a last one of so many classes, or else of numbers.
local function measurements(rows, width, label, classes)
    local names = {}
    for index = 1, width do
        names[index] = "x" .. index
    end
    names[width + 1] = label
    return lines(table.concat(names, ","), rows, function(row)
        return { numbers(width), label and (classes and row % classes or numbers(1)) }
    end)
end

local function images(count, classes, side)
    local labels = { "<i8", { count }, cycle(classes) }
    return npz({ x = { "B", { count, side, side }, byte }, y = labels })
end

local prose = lines(nil, 300, function()
    return sentence(10)
end)

local visits = lines("patient,name,notes,age,ward,outcome", 120, function(row)
    local ward, outcome = ({ "east", "west", "north" })[random(3)], row % 3 == 0 and "ill" or "well"
    return { "p" .. row // 2, "name" .. row, sentence(3), random(18, 99), ward, outcome }
end)

local function instructions(path)
    local records = {}
    for index = 1, 40 do
        records[index] = { instruction = sentence(4), output = sentence(index % 9 + 2) }
    end
    text(lathe.json(records))(path)
end

local scan = lines(nil, 300, function(row)
    return ("%f %f %f"):format(math.sin(row), 2 * math.cos(row * 1.7), (row / 200) ^ 2)
end)

local SO3 = { [5] = -1, [7] = 1, [11] = 1, [15] = -1, [19] = -1, [21] = 1 }
local so3_samples = npz({ x = { "<d", { 40, 2, 3 } }, y = { "<d", { 40 } } })

local function language_model(path)
    formats.shell('cp -r "$ROOT/assets/tiny-llama" "%s"', path)
end
local vision_model = formats.from_run("metaformer.tune", "artifacts/model")

local files = {
    ["patients.csv"] = visits,
    ["visits.csv"] = visits,
    ["schema.csv"] = text("column,values\nage,18..100\nward,east|west|north\noutcome,well|ill\n"),
    ["standin.csv"] = measurements(200, 3, "label", 2),
    ["real.csv"] = measurements(200, 3, "label", 2),
    ["rows.csv"] = measurements(60, 64, "label", 10),
    ["cnn.safetensors"] = formats.network({ [0] = { 4, 1, 3, 3 }, [4] = { 10, 64 } }),
    ["mnist.npz"] = images(60, 10, 8),
    ["heights.csv"] = measurements(20, 1, "height"),
    ["cells.csv"] = measurements(60, 4),
    ["air.csv"] = lines("Ozone,Wind,Temp,Month", 60, function(row)
        return { row % 7 == 0 and "NA" or numbers(1), numbers(2), row % 5 + 5 }
    end),
    ["genes.csv"] = measurements(40, 12, "tissue", 2),
    ["runs.csv"] = lines("params,tokens,loss", 16, function(row)
        local size, tokens = 1e8 * 3 ^ (row % 4), 2e9 * 4 ^ ((row - 1) // 4)
        return { size, tokens, 1.7 + 400 / size ^ 0.34 + 410 / tokens ^ 0.28 }
    end),
    ["results.csv"] = text("system,task,percentile\nours,essay,60\nours,chess,99\n"),

    ["roads.csv"] = text("u,v,weight\na,b,1\nb,c,2\nc,d,1\nd,a,3\n"),
    ["trips.csv"] = text("id,node,mass\nnorth,a,2\nnorth,b,1\nsouth,c,1\neast,d,1\n"),
    ["abstracts.csv"] = lines("id,label,text", 24, function(row)
        return { row, row % 2, sentence(8) }
    end),
    ["glove.txt"] = lines(nil, #WORDS, function(row)
        return WORDS[row] .. " " .. numbers(3):gsub(",", " ")
    end),

    ["my.txt"] = prose,
    ["book.txt"] = prose,
    ["./llama"] = language_model,
    ["pruned-elsewhere"] = formats.from_run("prune.apply", "artifacts/model"),
    ["questions.jsonl"] = text('{"prompt": "the cat", "choices": ["runs", "a"], "answer": 0}\n'),
    ["alpaca.json"] = instructions,
    ["subset.json"] = instructions,
    ["alpaca.json.gz"] = function(path)
        instructions(path .. ".plain")
        formats.shell('gzip <"%s.plain" >"%s"', path, path)
    end,
    ["prompts.jsonl"] = text('{"prompt": "the cat"}\n{"prompt": "a river"}\n'),
    ["pretrained/"] = formats.from_run("moe.checkpoint", "generated-base"),
    ["finetuned/"] = formats.from_run("moe.checkpoint", "generated-model"),

    ["examples/"] = formats.classes(2, 2),
    ["photos/"] = formats.classes(2, 12),
    ["other-classes/"] = formats.classes(25, 3),
    ["signs/"] = formats.classes(2, 10),
    ["held-out/"] = formats.classes(2, 2),
    ["suspect/"] = formats.classes(2, 1),
    ["new/"] = formats.classes(1, 2),
    ["base.npz"] = images(48, 6, 14),
    ["novel.npz"] = images(30, 5, 14),
    ["cifar-10-batches-bin/"] = function(path)
        formats.shell('mkdir "%s"', path)
        text(("\1" .. ("abc"):rep(1024)):rep(3))(path .. "data_batch_1.bin")
    end,
    ["factors.csv"] = lines("size,hue", 24, function(row)
        return { row % 2, row % 3 }
    end),
    ["my_vae.npy"] = npy("<d", { 24, 4 }),
    ["shapes.npz"] = npz({
        images = { "B", { 48, 8, 8 }, byte },
        sources = { "<i8", { 48, 2 }, cycle(3) },
    }),

    ["train.npz"] = so3_samples,
    ["test.npz"] = so3_samples,
    ["new.npy"] = npy("<d", { 5, 2, 3 }),
    ["basis.npy"] = npy("<d", { 3, 3, 3 }, function(index)
        return SO3[index] or 0
    end),
    ["x.npy"] = npy("<d", { 40, 2, 3, 3 }, function(index)
        return (SO3[index % 27] or 0) * math.sin(index // 9 + 1)
    end),
    ["y.npy"] = npy("<d", { 40 }),
    ["gyro.csv"] = lines("trajectory,t,wx,wy,wz", 200, function(row)
        local t = (row - 1) % 40 * 0.3
        return { (row - 1) // 40, t, math.cos(t / 2), math.sin(t / 2), 1 }
    end),
    ["other.xyz"] = scan,
    ["scan.ply"] = function(path)
        scan(path)
        local points = assert(io.open(path)):read("a")
        local header = "ply\nformat ascii 1.0\nelement vertex 300\n"
        text(header .. ("xyz"):gsub(".", "property float %0\n") .. "end_header\n" .. points)(path)
    end,

    ["rows.txt"] = text("3\n17\n"),
    ["january.txt"] = text("3\n"),
    ["may.txt"] = text("3\n8\n"),
    ["mine.xml"] = function(path)
        formats.shell('cp "$ROOT/assets/robots/hopper.xml" "%s"', path)
    end,
    ["desk.jpg"] = formats.picture(200),
    ["arm.png"] = formats.picture(200),
    ["camera.json"] = text([=[{"fx": 200, "fy": 200, "cx": 100, "cy": 100,
        "world_to_camera": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0.3], [0, 0, 0, 1]]}]=]),
    ["boxes.jsonl"] = function(path)
        formats.picture(200)(path .. ".ppm")
        text('{"image": "boxes.jsonl.ppm", "instruction": "a mug", "box": [9, 9, 90, 90]}\n')(path)
    end,
}

local by_page = {
    ["docs/methods/dp.md"] = { ["new.csv"] = visits },
    ["docs/methods/protogate.md"] = { ["new.csv"] = measurements(5, 12) },
    ["docs/methods/unlearn.md"] = {
        ["train.csv"] = measurements(60, 4, "label", 10),
        ["test.csv"] = measurements(20, 4, "label", 10),
        ["net.safetensors"] = formats.network({ [0] = { 16, 4 }, [2] = { 10, 16 } }),
    },
    ["docs/methods/valla.md"] = {
        ["train.csv"] = measurements(60, 2, "y"),
        ["test.csv"] = measurements(10, 2, "y"),
        ["new.csv"] = measurements(5, 2),
        ["net.safetensors"] = formats.network({ [0] = { 30, 2 }, [2] = { 1, 30 } }),
    },
}

return {
    files = files,
    by_page = by_page,
    -- Put into the cache of the hub, which is off.
    models = {
        ["HuggingFaceTB/SmolLM2-135M"] = language_model,
        ["facebook/dinov2-small"] = vision_model,
        ["google/vit-base-patch16-224"] = vision_model,
    },
}
