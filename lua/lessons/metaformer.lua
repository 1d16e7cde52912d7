--- metaformer: an episode, the mask that lets images look at each other, and what that gains.

local small = {
    pre_steps = 300,
    episodes = 40,
    test_episodes = 20,
    queries = 5,
    chunk = 5,
    seed = 0,
}

---@type lathe.Lesson
return {
    title = "learning from one example",
    task = "metaformer.tune",
    settings = small,
    steps = {
        {
            act = function(l)
                l:say(
                    "A small vision transformer is learning many classes of images. Others are "
                        .. "kept from it, for a test."
                )
                -- Small images, so that pre-training takes seconds. A given model has its own size.
                local size = not (l.given.model or l.given.image_size) and { image_size = 12 } or {}
                l:start("metaformer.tune", size, { as = "one", pause_at = 1, seconds = 0 })
                l.notes.test_start = l.run.progress.steps - l.config.test_episodes
                l:advance(l.notes.test_start)
                l:view("loss")
            end,
            say = "A small vision transformer has learned {n_base_classes} classes. Then it was "
                .. "meta-tuned: it practised {episodes} little tests, called episodes, on those "
                .. "classes. The real test uses {n_novel_classes} others, which it never saw.",
        },
        {
            act = function(l)
                l:view("episode")
                l:action("zoom_pane")
            end,
            say = "This is an episode: {way} new classes, a row each. On the left is all that "
                .. "it is shown of each, the support. Beside that are queries that it put in "
                .. "the class. The arrows move about.",
        },
        {
            act = function(l)
                l:action("zoom_pane")
                l:view("attention")
            end,
            say = "A transformer's patches attend to patches of the same image. MetaFormer also "
                .. "lets images attend to each other. Each row is an image: it sees the labelled "
                .. "support (s) and itself, but no other query (q).",
        },
        {
            say = "That mask is called inductive: no answer depends on another query. Press v to "
                .. "see the other mask.",
            allow = { "variant" },
            wait = function(l)
                return l.config.mode == "transductive"
            end,
            assist = function(l)
                l:press("v")
            end,
            after = "Transductive: queries come {chunk} at a time, and also see those before "
                .. "them, hence the stairs. Images without labels can then sharpen the idea of "
                .. "each class.",
        },
        {
            say = "Now {test_episodes} episodes of new classes. The baseline tuned had the same "
                .. "practice, but its images cannot look at each other. Will MetaFormer "
                .. "(inductive) beat it by more than the margin of error?",
            ask = {
                "yes",
                "no clear difference",
                "it loses",
                act = function(l)
                    l:resume()
                    l:finish()
                    l:view("accuracy")
                end,
                say = "Each of five methods meets the same episodes.",
                answer = function(l)
                    local gain, margin = 100 * l.results.gain, 100 * l.results.gain_ci95
                    l.notes.lead, l.notes.margin = gain, margin
                    return gain > margin and 1 or -gain > margin and 3 or 2
                end,
            },
            wait = "end",
            after = "It gets {acc_inductive:.0%}: {lead:+.1f} points on tuned, give or take "
                .. "{margin:.1f}. Raw pixels get {acc_pixels:.0%}. One short run cannot "
                .. "prove much. The paper gains 7 points, with a large model and hours of tuning.",
        },
        {
            act = function(l)
                l:fork({}, { at = l.notes.test_start, pause_at = l.notes.test_start, as = "more" })
                l:view("novel")
            end,
            focus = "shot",
            say = "What else might help? This fork stands just before the test. shot is the "
                .. "number of examples of each class, now {shot}. Press l until there are two "
                .. "more.",
            allow = { "left", "right", "open", "undo" },
            wait = function(l)
                return l.config.shot >= l.runs.one.config.shot + 2
            end,
            assist = function(l)
                l:set("shot", l.runs.one.config.shot + 2)
            end,
            after = "Each class now gets {shot} examples. No weight will change: they only enter "
                .. "as more images to attend to, and to compare with.",
        },
        {
            act = function(l)
                local first = l.runs.one.results
                l.notes.by_queries = 100 * (first.acc_transductive - first.acc_inductive)
            end,
            say = "Letting queries see each other changed accuracy by {by_queries:+.1f} points. "
                .. "What will {shot} examples in place of {one.shot} gain?",
            ask = {
                "less than that",
                "more, but under 10 points",
                "more still",
                act = function(l)
                    l:resume()
                    l:finish()
                    l:view("accuracy")
                end,
                answer = function(l)
                    local gain = 100 * (l.results.acc_inductive - l.runs.one.results.acc_inductive)
                    l.notes.by_examples = gain
                    return gain < l.notes.by_queries and 1 or gain < 10 and 2 or 3
                end,
            },
            wait = "end",
            after = "Accuracy went from {one.acc_inductive:.0%} to {acc_inductive:.0%}: "
                .. "{by_examples:+.1f} points, with no training. Before you tune anything, "
                .. "see whether you can label a few more examples.",
        },
        {
            act = function(l)
                l:open("metaformer.classify")
            end,
            focus = "support",
            say = "Your own images need no tuning: bring a pre-trained model, and a folder of "
                .. "examples for each class.\nlathe metaformer.classify model=MODEL "
                .. "support=EXAMPLES query=IMAGES",
            allow = { "up", "down", "copy" },
        },
    },
}
