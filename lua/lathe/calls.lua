-- Calls the function that a file returns, once, with one value such as a table of numbers.
local check = require("lathe.check")
local core = require("lathe.core")
local functions = require("lathe.functions")

local calls = {}

---@param request {key: string, path: string, expression: string, arguments: string, argument: any}
---@return table answer a tensor comes back as lists
function calls.once(request)
    local place = functions.load(request)
    local answer = functions.loaded(request.argument)
    if core.is_tensor(answer) then
        return answer:table()
    elseif type(answer) ~= "table" then
        check.fail("%s: gives %s, not a table or a tensor", place, type(answer))
    end
    return answer
end

return calls
