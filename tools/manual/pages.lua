--- The manual's Markdown files, and the parts of one: fenced blocks, inline code, headings, links.
local pages = {}

---@param path string
---@return string
function pages.read(path)
    local file <close> = assert(io.open(path))
    return file:read("a")
end

---@param path string
---@param text string
function pages.write(path, text)
    local file <close> = assert(io.open(path, "w"))
    assert(file:write(text))
end

--- A word for the shell.
---@param text string
---@return string
function pages.quote(text)
    return "'" .. text:gsub("'", "'\\''") .. "'"
end

--- The paths of all pages, from the root of the source tree.
---@param root string
---@return string[]
function pages.list(root)
    local find = "cd %s && find README.md assets/CREDITS.md docs -name '*.md'"
    local pipe <close> = assert(io.popen(find:format(pages.quote(root))))
    local paths = {}
    for path in pipe:lines() do
        paths[#paths + 1] = path
    end
    table.sort(paths)
    return paths
end

---@class manual.Block
---@field language string empty for a picture or a file's contents
---@field text string
---@field line integer of its opening fence

--- Divides a page. The prose keeps its line numbers, with blank lines in place of the blocks.
---@param text string
---@return string prose
---@return manual.Block[] blocks
function pages.split(text)
    local prose, blocks, open = {}, {}, nil
    for line in text:gmatch("([^\n]*)\n") do
        local language = line:match("^%s*```(%S*)")
        prose[#prose + 1] = (open or language) and "" or line
        if language and open then
            blocks[#blocks + 1], open = open, nil
        elseif language then
            open = { language = language, text = "", line = #prose }
        elseif open then
            open.text = open.text .. line .. "\n"
        end
    end
    assert(not open, "a block is not closed")
    return table.concat(prose, "\n") .. "\n", blocks
end

--- The anchors that GitHub gives to the headings.
---@param prose string
---@return table<string, boolean>
function pages.anchors(prose)
    local anchors = {}
    for title in ("\n" .. prose):gmatch("\n#+ ([^\n]*)") do
        local slug = title:lower():gsub("[^%w _-]", ""):gsub(" ", "-")
        local name, count = slug, 0
        while anchors[name] do
            count = count + 1
            name = slug .. "-" .. count
        end
        anchors[name] = true
    end
    return anchors
end

return pages
