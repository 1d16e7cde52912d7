--- Tables of data, read as every task reads them.
local check = require("lathe.check")
local core = require("lathe.core")

---@class lathe.Table
---@field path string
---@field count integer of rows, which `#` also gives
---@field names string[] of the columns
---@field notes string[] what the reader skipped or assumed
---@field package box userdata
local Table = { __name = "a table file" }
Table.__index = Table

local tables = {}

--- Reads a CSV or a file like it, finding its encoding, delimiter, header and decimal mark.
---@param path string
---@param options? {missing?: string} more spellings of a missing cell, with commas between them
---@return lathe.Table
function tables.read(path, options)
    options = check.keys(options, "missing", "option")
    check.type(path, "string", "the file")
    local box, count, names, notes = core.table_read(path, options.missing)
    local fields = { box = box, path = path, count = count, names = names, notes = notes }
    return setmetatable(fields, Table)
end

--- A column's numbers with NaN for a gap, or its text with "" for one.
---@param name string|integer
---@return any[]
function Table:column(name)
    return core.table_column(self.box, type(name) == "number" and self.names[name] or name)
end

--- For `for index, row in data:rows() do`: each row by column name, without its missing cells.
---@return fun(): integer?, table<string, any>?
function Table:rows()
    local columns, index = {}, 0
    for _, name in ipairs(self.names) do
        columns[name] = self:column(name)
    end
    return function()
        if index == self.count then
            return nil
        end
        index = index + 1
        local row = {}
        for name, cells in pairs(columns) do
            local cell = cells[index]
            row[name] = cell == cell and cell ~= "" and cell or nil
        end
        return index, row
    end
end

function Table:__len()
    return self.count
end

function Table:__tostring()
    return ("%s: %d rows of %s"):format(self.path, self.count, table.concat(self.names, ", "))
end

return tables
