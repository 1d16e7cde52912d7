-- A world for pivot:  lathe run pivot.control world_lua=pivot_world.lua endpoint=URL
-- With no model to hand, give selector=human or selector=simulated.
--
-- A blue puck slides on a table, under a camera that looks straight down. For a real robot, let
-- `observe` save a photo and `act` send the move, with os.execute or io.popen.
--
-- Each call happens once and is journalled, so a resume or a replay does not move the robot again.
-- That holds also if `act` raises an error: a resume goes on with the next `observe`.
-- The file is loaded afresh for every call: keep what must last in `state`.

---@class pivot.At
---@field episode integer from 1
---@field move integer from 1, so 1 is the time to reset
---@field seed integer the run's
---@field state? any what `observe` or `act` last gave in this episode

---@class pivot.Move: pivot.At
---@field action number[] the displacements, one waypoint after the other
---@field path number[][] the same as places in the world: {x, y, z} for each waypoint

---@class pivot.Observation
---@field image string the path of a PNG, JPEG, BMP or PPM, which the run copies
---@field instruction string
---@field camera table|string fx, fy, cx, cy and world_to_camera, or a JSON file of them
---@field origin? number[] where a move starts, in metres
---@field low number[] the least move, as 2 or 3 numbers
---@field high number[] the greatest
---@field goal? number[] the truth, for selector=simulated and the error; no model is sent it
---@field state? any

---@class pivot.Outcome
---@field success? boolean ends the episode
---@field done? boolean ends it without success
---@field state? any

local WIDTH, HEIGHT, FOCAL = 200, 150, 200
local FRAME = "pivot_frame.ppm"

--- One metre above the table, with x to the right and y up the picture.
local CAMERA = {
    fx = FOCAL,
    fy = FOCAL,
    cx = WIDTH / 2,
    cy = HEIGHT / 2,
    world_to_camera = { { 1, 0, 0, 0 }, { 0, -1, 0, 0 }, { 0, 0, -1, 1 }, { 0, 0, 0, 1 } },
}

---@param place number[]
---@param x number
---@param y number
---@return number
local function distance(place, x, y)
    return math.sqrt((place[1] - x) ^ 2 + (place[2] - y) ^ 2)
end

---@param state {puck: number[], spot: number[]}
local function photograph(state)
    local pixels = {}
    for v = 0.5, HEIGHT do
        for u = 0.5, WIDTH do
            local x, y = (u - CAMERA.cx) / FOCAL, (CAMERA.cy - v) / FOCAL
            pixels[#pixels + 1] = distance(state.puck, x, y) < 0.03 and "\30\90\220"
                or distance(state.spot, x, y) < 0.06 and "\220\40\40"
                or "\205\195\175"
        end
    end
    local file <close> = assert(io.open(FRAME, "wb"))
    file:write(("P6 %d %d 255\n"):format(WIDTH, HEIGHT), table.concat(pixels))
end

local world = {}

---@param at pivot.At
---@return pivot.Observation
function world.observe(at)
    math.randomseed(at.seed, at.episode)
    local state = at.state or { puck = { -0.3, 0 }, spot = { 0.3, 0.5 * math.random() - 0.25 } }
    photograph(state)
    return {
        image = FRAME,
        instruction = "slide the blue puck onto the red spot",
        camera = CAMERA,
        origin = state.puck,
        low = { -0.2, -0.2 },
        high = { 0.2, 0.2 },
        goal = state.spot,
        state = state,
    }
end

---@param at pivot.Move
---@return pivot.Outcome
function world.act(at)
    local last = at.path[#at.path]
    at.state.puck = { last[1], last[2] }
    return { success = distance(at.state.spot, last[1], last[2]) < 0.06, state = at.state }
end

return world
