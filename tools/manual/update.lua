-- Usage: lathe script update.lua ROOT     (through `make docs`)
-- Writes the generated tables into the manual's pages.
local pages = require("pages")
local tables = require("tables")

local root = arg[1]
for _, path in ipairs(pages.list(root)) do
    local old = pages.read(root .. "/" .. path)
    local new = tables.fill(root, old)
    if new ~= old then
        pages.write(root .. "/" .. path, new)
        print("  wrote " .. path)
    end
end
