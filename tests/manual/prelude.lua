-- Usage: lathe script prelude.lua BLOCK.lua ACTIONS.c
-- Runs a Lua block of the manual with what the workbench's console would give it.
local block, actions = arg[1], assert(io.open(arg[2])):read("a")

-- Outside the workbench, the names of actions would go unchecked.
local function checking(call, place)
    return function(...)
        local name = select(place, ...)
        assert(type(name) ~= "string" or actions:find('{"' .. name .. '",'), "no such action")
        return call(...)
    end
end
rawset(lathe, "bind", checking(lathe.bind, 2))
rawset(lathe, "action", checking(lathe.action, 1))

setmetatable(_G, {
    __index = function(_, name)
        if name == "run" then
            _G.run = lathe.start("dp.train", { data = "wine", steps = 1000 })
            return _G.run
        end
    end,
})
dofile(block)
