-- A user's files, made when a case first names them: the samples, pictures, and what earlier runs
-- have left. A desk has its own names for things, and a folder for each way of saving.
local formats = require("formats")
local harness = require("harness")
local pages = require("pages")
local samples = require("samples")
local stand_ins = require("stand_ins").files
local ways = require("ways")

local desk = {}
desk.__index = desk

local function from_run(case, inside)
    return function(self, path)
        self.runs[case] = self.runs[case] or self:run(case, ways[1])
        local source = self.runs[case].dir .. "/" .. inside
        formats.shell("cp -rL %s %s", pages.quote(source), pages.quote(path))
    end
end

local private = "data=@visits.csv target={outcome} hidden=4"
local makers = {
    llama = function(_, path)
        formats.shell('cp -r "$ROOT/assets/tiny-llama" %s', pages.quote(path))
    end,
    pictures = function(self, path)
        for index = 0, 11 do
            local folder = path .. "/" .. self.name("class" .. index // 6 + 1)
            formats.shell("mkdir -p %s", pages.quote(folder))
            local file = ("%s/%s.ppm"):format(folder, self.name("p" .. index % 6))
            formats.picture(8, index // 6 * 99)(file)
        end
    end,
    desk = function(self, path)
        formats.shell("mkdir %s", pages.quote(path))
        formats.picture(200)(("%s/%s.ppm"):format(path, self.name("desk")))
    end,
    release = from_run("dp.train epochs=1 batch=10 " .. private, "artifacts"),
    ["secure.safetensors"] = from_run(
        "dp.train schema=@schema.csv secure=true epochs=1 batch=10 " .. private,
        "artifacts/model.safetensors"
    ),
    ["ledger.jsonl"] = function(self, path)
        local case = "dp.train secure=true epochs=1 batch=10 ledger_epsilon=99 " .. private
        self:run(case, ways[1], "ledger=" .. path)
    end,
    ["basis.npy"] = function(_, path)
        stand_ins["basis.npy"](path)
    end,
    ["samples.npz"] = function(_, path)
        stand_ins["train.npz"](path)
    end,
    ["plan.json"] = from_run("dp.plan " .. private, "artifacts/plan.json"),
    ["law.json"] = from_run("scale.fit data=@runs.csv bootstrap=0 starts=4", "artifacts/law.json"),
    mixture = from_run("moe.checkpoint", "generated-base"),
    tuned = from_run("moe.checkpoint", "generated-model"),
    gates = from_run("protogate.fit data=@genes.csv steps=3 hidden=4", "artifacts/model"),
    valla = from_run(
        "valla.fit data=@visits.csv arch=linear:4,tanh,linear:2 map_steps=3 steps=2 inducing=3",
        "artifacts"
    ),
    classifier = from_run(
        "purify.train data=@pictures what=classifier classifier_steps=1",
        "artifacts/classifier"
    ),
    autoencoder = from_run("tripod.train data=@pictures image_size=8 steps=1", "artifacts/model"),
    vit = from_run("metaformer.tune pre_steps=1 episodes=1 test_episodes=1", "artifacts/model"),
    ["policy.safetensors"] = from_run(
        "ahac.train robot=@robot.xml steps=16 envs=2 hidden=4",
        "artifacts/policy.safetensors"
    ),
}

---@param name fun(word: string): string
function desk.new(folder, name)
    local self = { folder = folder, name = name, samples = samples(name), made = {}, runs = {} }
    return setmetatable(self, desk)
end

-- The JSON of a model or a plan, as if it had been through the user's editor.
local function save_again(path, way)
    local found <close> = assert(io.popen(("find %s -iname '*.json*'"):format(pages.quote(path))))
    for file in found:lines() do
        local text = pages.read(file)
        if way.encoding == "1252" or way.encoding == "16" then
            text = text:gsub("[\xc4-\xef][\x80-\xbf]+", function(character)
                return ("\\u%04x"):format(utf8.codepoint(character))
            end)
        end
        pages.write(file, ways.save({ kind = "list", text = text }, way))
    end
end

---@return string path
function desk:file(name, way)
    local folder = ("%s/%s"):format(self.folder, way.name)
    local path = folder .. "/" .. (way.capitals and name:gsub("%.%a+$", string.upper) or name)
    if self.made[path] then
        return path
    end
    if not self.made[folder] then
        formats.shell("mkdir -p %s", pages.quote(folder))
    end
    self.made[folder], self.made[path] = true, true
    if self.samples[name] then
        pages.write(path, ways.save(self.samples[name], way))
    elseif way == ways[1] then
        makers[name](self, path)
    else
        formats.shell("cp -r %s %s", pages.quote(self:file(name, ways[1])), pages.quote(path))
        save_again(path, way)
    end
    if name == "boxes.jsonl" then
        self:file("desk", way)
    end
    return path
end

-- The words after `lathe run`.
function desk:words(case, way)
    local words = {}
    for word in case:gsub("^[!?]+", ""):gmatch("%S+") do
        local before, file, after = word:match("^(.*)@([^/]+)(.*)$")
        local function named(text)
            return (text:gsub("{(.-)}", self.name):gsub("MOCK", self.mock or ""))
        end
        words[#words + 1] = file and before .. self:file(file, way) .. named(after) or named(word)
    end
    words[#words + 1] = "preset=smoke"
    words[#words + 1] = not case:find("secure=true") and "seed=1" or nil
    return words
end

---@return string said on stdout and stderr
---@return integer status
function desk.lathe(words)
    local command = { '"$LATHE"' }
    for index, word in ipairs(words) do
        command[index + 1] = pages.quote(word)
    end
    local pipe = assert(io.popen(table.concat(command, " ") .. " 2>&1"))
    local said = pipe:read("a")
    return said, select(3, pipe:close())
end

---@return table run that is done
---@return string said
function desk:run(case, way, ...)
    local words = self:words(case, way)
    table.move({ ... }, 1, select("#", ...), #words + 1, words)
    local said, status = desk.lathe({ "run", table.unpack(words) })
    assert(status == 0, ("%s: exit %d: %s"):format(way.name, status, said))
    return lathe.open(said:match("  run (%w+)")), said
end

-- A test for each case that fits the pattern, among those that this `make` target or CASE picks.
function desk.each_case(pattern, body)
    local all = (os.getenv("LATHE_TEST_ALL") or "") ~= ""
    local wanted = os.getenv("CASE") or all and "" or "^!"
    for index, case in ipairs(require("cases")) do
        if case:find(pattern) and case:find(wanted) then
            harness.test(("%s (case %d)"):format(case:match("[%a.]+"), index), function()
                body(case, index)
            end)
        end
    end
end

return desk
