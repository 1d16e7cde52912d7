-- Writers of small files for the stand-ins. Each returns a function of the path to write.
local pages = require("pages")

local formats = {}

function formats.shell(format, ...)
    local command = format:format(...)
    assert(os.execute(command), command)
end

function formats.text(text)
    return function(path)
        pages.write(path, text)
    end
end

-- `line(i)` gives line i, from 1, as text or as a list of cells.
function formats.lines(header, count, line)
    return function(path)
        local lines = { header }
        for index = 1, count do
            local made = line(index)
            lines[#lines + 1] = type(made) == "table" and table.concat(made, ",") or made
        end
        pages.write(path, table.concat(lines, "\n") .. "\n")
    end
end

-- `value(i)` gives element i, from 0; the default is noise.
local function packed(code, shape, value)
    local count, bytes = 1, {}
    for _, length in ipairs(shape) do
        count = count * length
    end
    for index = 1, count do
        bytes[index] = code:pack(value and value(index - 1) or math.random() - 0.5)
    end
    return table.concat(bytes)
end

local DTYPES = { B = "|u1", ["<d"] = "<f8", ["<i8"] = "<i8" }

-- The bytes of an NPY file; `code` is one of string.pack's.
function formats.array(code, shape, value)
    local header = ("{'descr': '%s', 'fortran_order': False, 'shape': (%s,), }"):format(
        DTYPES[code],
        table.concat(shape, ", ")
    )
    header = header .. (" "):rep(117 - #header) .. "\n"
    return "\x93NUMPY\1\0" .. ("<s2"):pack(header) .. packed(code, shape, value)
end

function formats.npy(code, shape, value)
    return function(path)
        pages.write(path, formats.array(code, shape, value))
    end
end

local function crc32(bytes)
    local crc = 0xFFFFFFFF
    for index = 1, #bytes do
        crc = crc ~ bytes:byte(index)
        for _ = 1, 8 do
            crc = (crc >> 1) ~ (0xEDB88320 & -(crc & 1))
        end
    end
    return crc ~ 0xFFFFFFFF
end

-- `arrays` maps names to the arguments of `array`.
function formats.npz(arrays)
    return function(path)
        local body, directory, count = "", "", 0
        for name, arguments in pairs(arrays) do
            local file, bytes = name .. ".npy", formats.array(table.unpack(arguments))
            local sizes = ("<I4I4I4I2I2"):pack(crc32(bytes), #bytes, #bytes, #file, 0)
            local entry = ("<I2I2I2I4"):pack(20, 0, 0, 0) .. sizes -- stored, not compressed
            local place = ("<I2I2I2I4I4"):pack(0, 0, 0, 0, #body)
            directory = directory .. "PK\1\2\20\0" .. entry .. place .. file
            body, count = body .. "PK\3\4" .. entry .. file .. bytes, count + 1
        end
        local last = ("<I4I2I2I4I4I2"):pack(0, count, count, #directory, #body, 0)
        pages.write(path, body .. directory .. "PK\5\6" .. last)
    end
end

-- Small random weights; `shapes` maps a layer's number to the shape of its weight.
function formats.network(shapes)
    return function(path)
        local model = {}
        for layer, shape in pairs(shapes) do
            model[tostring(layer)] = {
                weight = lathe.tensor.parameter(lathe.tensor.normal(shape, 0.1)),
                bias = lathe.tensor.parameter(lathe.tensor.zeros({ shape[1] })),
            }
        end
        lathe.nn.save(model, path)
    end
end

-- A PPM, whatever the name ends in: a picture's bytes decide how it is read.
function formats.picture(side, shade)
    return function(path)
        local pixels = packed("B", { side, side, 3 }, function()
            return (shade or 0) + math.random(0, 99)
        end)
        pages.write(path, ("P6 %d %d 255\n"):format(side, side) .. pixels)
    end
end

-- A folder for each class, with `each` pictures: class1/1.ppm and so on.
function formats.classes(count, each)
    return function(path)
        for class = 1, count do
            local folder = ("%s/class%d"):format(path, class)
            formats.shell("mkdir -p %s", pages.quote(folder))
            for index = 1, each do
                formats.picture(16, class * 5)(("%s/%d.ppm"):format(folder, index))
            end
        end
    end
end

-- A copy of what a smoke run of the task leaves at `inside` its folder. The task runs once.
local made = {}
function formats.from_run(task, inside)
    return function(path)
        made[task] = made[task] or lathe.run(task, { preset = "smoke" }).dir
        formats.shell("cp -rL %s %s", pages.quote(made[task] .. "/" .. inside), pages.quote(path))
    end
end

return formats
