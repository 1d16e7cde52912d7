--- Data sets as tensors: read, split and encoded as for every built-in task.
local check = require("lathe.check")
local core = require("lathe.core")
local random = require("lathe.random")

---@class lathe.Examples
---@field x lathe.Tensor [count, width]; numbers are standardised and text is one-hot
---@field y lathe.Tensor [count] classes from 0, or the target's numbers
---@field rows lathe.Tensor [count] each one's row in the file, from 0
---@field count integer
local Examples = { __name = "examples" }
Examples.__index = Examples

---@class lathe.Data
---@field train lathe.Examples
---@field test lathe.Examples
---@field width integer
---@field inputs string[] a name for each column of x
---@field classes string[] class c is `classes[c + 1]`
---@field target? string
---@field encoding table how columns became inputs
---@field notes string[]

---@class lathe.DataOptions
---@field predict? "classes"|"number"|"none" what the target is; classes if left out
---@field dtype? "f32"|"f64"
---@field data? string
---@field target? string
---@field drop? string|string[]
---@field group_column? string
---@field test_fraction? number 0.2 if left out
---@field split_seed? integer

local data = { KEYS = "data,target,drop,group_column,test_fraction,split_seed" }

local batches = random.stream("batches")

--- A batch of different rows, drawn at random.
---@param size integer
---@return lathe.Tensor x
---@return lathe.Tensor y
function Examples:sample(size)
    local rows = batches:permutation(self.count, check.count(size, 1, "the size of a batch"))
    return self.x:index_select(rows), self.y and self.y:index_select(rows)
end

--- Loads a table, an array file or a built-in data set.
---@param options lathe.DataOptions|string or just `data`
---@return lathe.Data
function data.load(options)
    options = type(options) == "string" and { data = options } or options
    options = check.keys(options --[[@as table]], data.KEYS .. ",predict,dtype", "option")
    local fraction = check.type(options.test_fraction or 0.2, "number", "test_fraction")
    local predict = options.predict or "classes"
    check.keys({ [predict] = true }, "classes,number,none", "kind of target")
    local loaded = core.data({
        data = check.type(options.data, "string", "data"),
        target = options.target and core.typed(options.target),
        drop = options.drop and core.typed(options.drop),
        group_column = options.group_column and core.typed(options.group_column),
        test_fraction = fraction,
        split_seed = check.count(options.split_seed or 0, 0, "split_seed"),
    }, predict, options.dtype)
    setmetatable(loaded.train, Examples)
    setmetatable(loaded.test, Examples)
    loaded.width = #loaded.inputs
    return loaded
end

return data
