-- The ways in which people save a sample of samples.lua. Each mixes what tends to come together.
local ways = {
    { name = "plain" },
    -- Excel's "CSV UTF-8", of a sheet whose used range is larger than its data.
    { name = "excel", mark = true, ending = "\r\n", quoted = true, spare = true, slash = "\\" },
    { name = "german", encoding = "1252", ending = "\r\n", delimiter = ";", decimal = "," },
    -- Excel's "Unicode text", and PowerShell's `>`.
    { name = "unicode", encoding = "16", mark = true, ending = "\r\n", delimiter = "\t" },
    { name = "by hand", ending = "\r", delimiter = " , ", capitals = true, unfinished = true },
}

local function spell(cell, way)
    if type(cell) == "number" then
        return (tostring(cell):gsub("%.", way.decimal or "."))
    end
    return type(cell) == "table" and cell.path:gsub("/", way.slash or "/") or cell
end

local function row_text(cells, way, is_header)
    local fields = {}
    for index, cell in ipairs(cells) do
        local field = spell(cell, way)
        field = is_header and way.capitals and field:gsub("^%l", string.upper) or field
        local quoted = way.quoted or (type(cell) ~= "number" and field:find('[,;"\t\n]'))
        fields[index] = quoted and '"' .. field:gsub('"', '""') .. '"' or field
    end
    return table.concat(fields, way.delimiter or ",") .. (way.spare and ",," or "") .. "\n"
end

local writers = {}

function writers.table(sample, way)
    local lines = { way.delimiter == ";" and "sep=;\n" or "", row_text(sample.header, way, true) }
    for _, cells in ipairs(sample.rows) do
        lines[#lines + 1] = row_text(cells, way)
    end
    local blank = (","):rep(sample.counts_blanks and 0 or #sample.header + 1)
    return table.concat(lines) .. (way.spare and blank .. "\n\n" or "")
end

function writers.records(sample, way)
    local lines = {}
    for index, item in ipairs(sample.items) do
        if type(item) == "table" and item.image then
            local image = spell(item.image, way)
            item = { image = image, instruction = item.instruction, box = item.box }
        end
        lines[index] = lathe.json(item):gsub("\n *", "") .. "\n"
    end
    return table.concat(lines) .. (way.spare and "\n \n" or "")
end

function writers.json(sample, way)
    return lathe.json(sample.value):gsub("^.", "%0\n") .. (way.spare and "\n\n" or "\n")
end

function writers.list(sample, way)
    return way.spare and sample.text:gsub("\n", " \n") .. "\n" or sample.text
end

-- An editor that changes the encoding leaves the declaration as it was.
function writers.xml(sample, way)
    return sample.text .. (way.spare and "\n\n" or "")
end

-- Every character of prose counts.
function writers.text(sample)
    return sample.text
end

local function encode(text, way)
    text = (way.mark and "\u{feff}" or "") .. text
    return not way.encoding and text or text:gsub(utf8.charpattern, function(character)
        return (way.encoding == "16" and "<I2" or "B"):pack(utf8.codepoint(character))
    end)
end

---@return string bytes of the file
function ways.save(sample, way)
    local text = writers[sample.kind](sample, way)
    if way.unfinished and sample.kind ~= "text" then
        text = text:gsub("\n$", "")
    end
    return (encode(text:gsub("\n", way.ending or "\n"), way))
end

return ways
