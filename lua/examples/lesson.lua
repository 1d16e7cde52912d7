-- A teacher's own lesson: lathe lesson lua/examples/lesson.lua [data=FILE target=COLUMN]

---@type lathe.Lesson
return {
    title = "the price of a tight clip",
    task = "dp.train",
    settings = { data = "wine", seed = 0 },
    steps = {
        {
            act = function(l)
                l:start("dp.train", { clip = 1 }, { as = "usual" })
            end,
            say = "Each row's gradient is cut down to length {clip} before noise is added.",
            wait = "end",
            after = "That cut {clipped_fraction:.0%} of them, and accuracy is {accuracy:.1%}.",
        },
        {
            say = "The noise shrinks with the clip. What does a clip of 0.01 do to accuracy?",
            ask = {
                "it falls",
                "it holds or rises",
                act = function(l)
                    l:fork({ clip = 0.01 }, { at = 0, as = "tight" })
                end,
                answer = function(l)
                    return l.results.accuracy < l.runs.usual.results.accuracy and 1 or 2
                end,
            },
            wait = "end",
            after = "It is {tight.accuracy:.1%}, beside {usual.accuracy:.1%}.",
        },
    },
}
