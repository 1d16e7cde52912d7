--- levels: how well and how widely are two questions, and autonomy is a third.

local NAMES = { [0] = "none", "Emerging", "Competent", "Expert", "Virtuoso", "Superhuman" }
local DOMAINS = 4 -- so that one contaminated task is not what holds a made-up system back

--- The rows of one of the calculator's tables, each by its columns' names.
---@param l lathe.Teacher
---@param name string
---@return table<string, any>[]
local function rows_of(l, name)
    ---@type lathe.Settings
    local settings = { min_domains = DOMAINS }
    for key, value in pairs(l.given) do
        settings[key] = value
    end
    local data = lathe.calculate("levels.classify", settings):view(name):data()
    local rows = {}
    for i, cells in ipairs(data.cells) do
        rows[i] = {}
        for j, column in ipairs(data.columns) do
            rows[i][column] = cells[j]
        end
    end
    return rows
end

--- The name of the system whose level `above` most exceeds its level `below`.
---@param l lathe.Teacher
---@param above string
---@param below string
---@return string
local function widest_gap(l, above, below)
    local best
    for _, row in ipairs(rows_of(l, "systems")) do
        best = best and best[above] - best[below] >= row[above] - row[below] and best or row
    end
    return best.system
end

--- A what-if that puts the system at the 60th percentile of every metacognitive task.
---@param l lathe.Teacher
---@return string
local function tutoring(l)
    local edits = {}
    for _, row in ipairs(rows_of(l, "evidence")) do
        local meta = row.kind ~= "cognitive" and row.evidence ~= "not scored"
        if meta and row.system == l.notes.crammer then
            edits[#edits + 1] = ('"%s"=60'):format((row.task:gsub('"', '""')))
        end
    end
    return #edits > 0 and table.concat(edits, "; ") or "+new game.kind=learning; new game=60"
end

--- The choice among "none", "Emerging", "Competent" and anything higher.
---@param l lathe.Teacher
---@return integer
local function general_choice(l)
    return math.min(l.results.general_level, 3) + 1
end

---@param template string with {narrow}, {breadth}, {meta} and {general} for the levels' names
---@return fun(l: lathe.Teacher): string
local function with_levels(template)
    return function(l)
        for _, level in ipairs({ "narrow", "breadth", "meta", "general" }) do
            l.notes[level] = NAMES[l.results[level .. "_level"]]
        end
        return l:text(template)
    end
end

---@type lathe.Lesson
return {
    title = "how good, and how general",
    task = "levels.classify",
    settings = { min_domains = DOMAINS },
    steps = {
        {
            act = function(l)
                l.notes.specialist = widest_gap(l, "narrow_level", "breadth_level")
                l.notes.crammer = widest_gap(l, "breadth_level", "general_level")
                l:open("levels.classify")
                l:view("tasks")
            end,
            say = '"Is it AGI?" hides two questions: how good, and at how much. Each bar ranks '
                .. "{system} among skilled adults: 50 is Competent, 90 Expert and 99 Virtuoso.",
        },
        {
            focus = "system",
            say = with_levels(
                "Press h and l to go through the systems, and compare each one's best task with "
                    .. "most of its tasks.\nFor {system}, best: {narrow}. Most: {breadth}."
            ),
            allow = { "left", "right" },
        },
        {
            act = function(l)
                l:set({ system = l.notes.specialist })
                l:view("matrix")
            end,
            say = with_levels(
                "The paper's matrix keeps the two apart. Narrow is a system's best task, and "
                    .. "General is most tasks, where an untested one earns nothing. For {system}, "
                    .. "Narrow: {narrow}. General: {general}."
            ),
        },
        {
            act = function(l)
                l:set({ system = l.notes.crammer })
                l:view("tasks")
                l:action("zoom_pane") -- it hides the answer
            end,
            say = with_levels(
                "{system} is {breadth} or better on most tasks. Look at all of its bars. What is "
                    .. "its general level?"
            ),
            ask = {
                "none",
                "Emerging",
                "Competent",
                "Expert or more",
                act = function(l)
                    l:action("zoom_pane")
                    l:view("gaps")
                end,
                answer = general_choice,
            },
            after = with_levels(
                "Generality also needs metacognition: learning a new skill, asking for help, "
                    .. "reading intent. The lower of two levels counts. Most tasks: {breadth}. "
                    .. "Metacognition: {meta}."
            ),
        },
        {
            act = function(l)
                l:view("tasks")
            end,
            say = "Suppose that it reached the 60th percentile on the metacognitive tasks, and "
                .. "nothing else changed. What would its general level be?",
            ask = {
                "none",
                "Emerging",
                "Competent",
                "Expert or more",
                act = function(l)
                    l.notes.was = l.results.label
                    l:set({ what_if = tutoring(l) })
                end,
                answer = general_choice,
            },
            after = function(l)
                return l:text(
                    l.results.label == l.notes.was
                            and "It stays {label}: something else blocks it, which tab 4 names."
                        or "From {was} to {label}. What blocks a level is the weak side, however "
                            .. "high the best scores are."
                )
            end,
        },
        {
            act = function(l)
                l:view("matrix")
                l.notes.most_before = l.config.most
            end,
            focus = "most",
            say = 'The paper says "most tasks" and gives no number; more than {most_before:.0%} '
                .. "is Lathe's reading. Make it stricter: press Enter, type 0.9, and press Enter "
                .. "again.",
            allow = { "left", "right", "open" },
            wait = function(l)
                return l.config.most >= 0.9
            end,
            assist = function(l)
                l:press("Enter")
                l:type("0.9")
                l:press("Enter")
            end,
            after = "With most at {most:.0%}, {system} is rated {label}. No score has changed. A "
                .. "level means little without the tasks, the people compared with, and the rule.",
        },
        {
            act = function(l)
                l:set({ most = l.notes.most_before, what_if = "" })
                l:view("autonomy")
                l:action("zoom_pane")
            end,
            say = "How much a system may do by itself is a third question. Capability unlocks a "
                .. "level of autonomy, people choose it, and each adds risks. For {system}, "
                .. "the highest likely level is {max_likely}.",
        },
        {
            act = function(l)
                l:view("audit")
            end,
            say = "The paper argues a position and runs no experiment. Its six principles judge "
                .. "the benchmark itself. For a table of your own system, task, percentile:\n"
                .. "lathe levels data=results.csv",
        },
    },
}
