--- Views: a run's, a calculator's, or made here from tables.
local check = require("lathe.check")
local core = require("lathe.core")

---@class lathe.Axis
---@field label? string
---@field log? boolean
---@field min? number
---@field max? number

---@class lathe.Series
---@field name? string
---@field x? number[] 1, 2, 3, ... if left out
---@field y number[]
---@field low? number[] with `high`, a band around y
---@field high? number[]
---@field style? "line"|"dashed"|"points"

---@class lathe.Node
---@field name string
---@field remark? string
---@field group? string nodes of one group share a colour

---@class lathe.Edge
---@field from string|integer a node's name, or its place in `nodes`
---@field to string|integer
---@field weight? number 1 if left out
---@field in_truth? boolean
---@field forbidden? boolean

---@class lathe.Picture
---@field row? integer its place in the grid, from 0
---@field column? integer
---@field width integer
---@field height integer
---@field channels? 1|3
---@field pixels number[]|string from 0 to 1, row by row with channels together; or as stored
---@field caption? string
---@field frame? "good"|"bad"|"accent"|"faint"
---@field labels? {x: number, y: number, text: string, strong?: boolean}[]

---@alias lathe.ViewKind "lines"|"scatter"|"bars"|"heatmap"|"graph"|"images"|"scene"|"table"|"text"

---@class lathe.ViewData
---@field kind? lathe.ViewKind else "lines"
---@field title? string
---@field caption? string
---@field x? string|lathe.Axis a label, or more
---@field y? string|lathe.Axis
---@field value? string|lathe.Axis a heatmap's colours
---@field series? lathe.Series[]
---@field marks? {kind: "point"|"x_rule"|"y_rule", x?: number, y?: number, label?: string}[]
---@field rows? (string|number)[] the names of bars, or of a heatmap's rows
---@field columns? (string|number)[] of a heatmap or a table
---@field values? number[]|number[][] a heatmap's rows, or one set of bars
---@field notes? string[] beside each bar
---@field cells? (string|number)[][] a table's rows
---@field text? string
---@field pictures? lathe.Picture[] of images
---@field nodes? (string|lathe.Node)[] a graph's; those that its edges name, if left out
---@field edges? lathe.Edge[]
---@field cut? number an edge is drawn while the size of its weight is above this
---@field groups? string[] the order of the nodes' groups
---@field has_truth? boolean whether edges get verdicts; any `in_truth` implies it
---@field undirected? boolean
---@field forming? boolean more frames will follow, so nodes hold still

---@class lathe.Look
---@field width? integer pixels of a PNG, or cells of text
---@field height? integer
---@field log? boolean
---@field smoothing? number from 0 to below 1
---@field glyphs? "braille"|"block"|"ascii"

---@class lathe.View
---@field package box userdata
local View = { __name = "a view" }
View.__index = View

local views = {
    --- Called before a file is written; true leaves it unwritten.
    ---@type fun(): boolean?
    muted = function() end,
}

local KEYS = "format,kind,title,caption,x,y,value,series,marks,rows,columns,values,notes,cells,text"
    .. ",nodes,edges,cut,groups,has_truth,undirected,forming,pictures,mask"
local EDGE_KEYS = "from,to,weight,in_truth,forbidden"
local ENDS = { "from", "to" }
local LOOKS = "width,height,log,smoothing,glyphs"

---@param box userdata
---@return lathe.View
function views.wrap(box)
    return setmetatable({ box = box }, View)
end

---@param count integer
---@return integer[]
local function counting(count)
    local numbers = {}
    for i = 1, count do
        numbers[i] = i
    end
    return numbers
end

---@param data table
---@param grid number[][]
local function flatten(data, grid)
    data.rows, data.columns = data.rows or counting(#grid), data.columns or counting(#grid[1])
    data.values = {}
    for i, row in ipairs(grid) do
        if #row ~= #data.columns then
            check.fail("row %d has %d values, and needs %d", i, #row, #data.columns)
        end
        table.move(row, 1, #row, #data.values + 1, data.values)
    end
end

---@param kind string
---@param given lathe.Series
---@return lathe.Series
local function complete_series(kind, given)
    local series = {}
    for key, value in pairs(check.keys(given, "name,x,y,low,high,style", "series key")) do
        series[key] = value
    end
    check.type(series.y, "table", "a series' y")
    series.x = series.x or (kind ~= "bars" and counting(#series.y) or nil)
    return series
end

--- The stored form counts nodes from 0, and lists them all.
---@param data table
local function complete_graph(data)
    local given, named, seen = check.type(data.edges or {}, "table", "edges"), {}, {}
    data.edges = {}
    for i, original in ipairs(given) do
        local edge = {}
        check.type(original, "table", "an edge")
        for key, value in pairs(check.keys(original, EDGE_KEYS, "edge key")) do
            edge[key] = value
        end
        for _, side in ipairs(ENDS) do
            local node = edge[side]
            if type(node) == "number" then
                edge[side] = node - 1
            elseif node and not seen[node] then
                seen[node], named[#named + 1] = true, node
            end
        end
        data.edges[i] = edge
    end
    data.nodes = data.nodes or named
end

--- Gives each edge's ends as names, or as places where a name is repeated.
---@param data table
local function name_ends(data)
    local uses = {}
    for _, node in ipairs(data.nodes) do
        uses[node.name] = (uses[node.name] or 0) + 1
    end
    for _, edge in ipairs(data.edges) do
        for _, side in ipairs(ENDS) do
            local name = data.nodes[edge[side] + 1].name
            edge[side] = uses[name] == 1 and name or edge[side] + 1
        end
    end
end

--- A view from tables.
---@param given lathe.ViewData|lathe.View
---@return lathe.View
function views.make(given)
    if getmetatable(given) == View then
        return given --[[@as lathe.View]]
    end
    local data = { kind = "lines" } ---@type table<string, any>
    for key, value in pairs(check.keys(check.type(given, "table", "a view"), KEYS, "view key")) do
        data[key] = value
    end
    for _, name in ipairs({ "x", "y", "value" }) do
        local axis = type(data[name]) == "string" and { label = data[name] } or data[name]
        if type(axis) == "table" and axis[1] then
            check.fail("%s names an axis; numbers go in series = { { x = ..., y = ... } }", name)
        end
        data[name] = axis and check.keys(axis --[[@as table]], "label,log,min,max", "axis key")
    end
    if data.kind == "graph" then
        complete_graph(data)
    elseif data.nodes or data.edges then
        check.fail('nodes and edges need kind = "graph"')
    elseif data.kind == "bars" and data.values then
        data.series, data.values = { { y = data.values } }, nil
    elseif data.values and type(data.values[1]) == "table" then
        flatten(data, data.values)
    end
    local list = check.type(data.series or {}, "table", "series")
    data.series = {}
    for i, series in ipairs(list.y and { list } or list) do
        data.series[i] = complete_series(data.kind, series)
    end
    return views.wrap(core.view_make(data))
end

---@param view lathe.View|lathe.ViewData
---@return userdata
function views.box(view)
    return views.make(view).box
end

---@param view lathe.View
---@return userdata
local function box_of(view)
    return check.self(view, getmetatable(view) == View and view.box, 'view:export("loss.png")')
end

--- Its numbers and labels, as `lathe.view` takes them.
---@return lathe.ViewData
function View:data()
    local data = core.view_data(box_of(self))
    if data.kind == "graph" then
        name_ends(data)
    end
    return data
end

--- The view drawn in characters, which is also what `print` shows.
---@param look? lathe.Look
---@return string
function View:text(look)
    look = check.keys(look, LOOKS, "option")
    local locale = os.getenv("LC_ALL") or ""
    locale = locale ~= "" and locale or os.getenv("LC_CTYPE") or os.getenv("LANG") or ""
    local glyphs = look.glyphs or locale:lower():find("utf%-?8") and "braille" or "ascii"
    return (core.view_text(box_of(self), look, glyphs):gsub(" +\n", "\n"):gsub("\n+$", ""))
end

function View:__tostring()
    return self:text()
end

--- Saves it as the file's ending says: .png, .csv, .json, .txt, .dot or .graphml for a graph, or
--- .md for a text view.
---@param path string
---@param look? lathe.Look
---@return string path
function View:export(path, look)
    local box = box_of(self)
    local ending = (check.type(path, "string", "the file"):match("%.(%w+)$") or ""):lower()
    look = check.keys(look, LOOKS, "option")
    if views.muted() then
        return path
    elseif ending == "png" then
        core.view_png(box, path, look)
    elseif ending == "csv" then
        core.view_csv(box, path)
    elseif ending == "dot" or ending == "graphml" then
        core.view_graph(box, path)
    elseif ending == "json" then
        core.write_file(path, core.json(core.view_data(box)) .. "\n")
    elseif ending == "txt" or (ending == "md" and self:data().text) then
        core.write_file(path, self:data().text or self:text(look) .. "\n")
    else
        local others = "or a graph's .dot or .graphml, or a text's .md"
        check.fail("%s must end in .png, .csv, .json or .txt (%s)", path, others)
    end
    return path
end

return views
