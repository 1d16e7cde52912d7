--- tripod: an autoencoder with one leg, then the same one with all three.

--- Shows which latent holds which factor, or on images with no known factors, which latents vary.
---@param l lathe.Teacher
local function show_latents(l)
    l:view(l.results.infoc and "nmi" or "activity")
end

--- The learner's part: switching the highlighted leg on.
---@param key string
---@param say string
---@param after string
---@param act? fun(l: lathe.Teacher)
---@return lathe.LessonStep
local function switch_on(key, say, after, act)
    return {
        act = act,
        focus = key,
        say = say,
        allow = { "left", "right", "open", "undo" },
        wait = function(l)
            return l.config[key] == "on"
        end,
        assist = function(l)
            l:set(key, "on")
        end,
        after = after,
    }
end

---@type lathe.Lesson
return {
    title = "one latent, one factor",
    task = "tripod.train",
    settings = { steps = 800, seed = 0 },
    steps = {
        {
            act = function(l)
                l:start("tripod.train", { variant = "fsq_only" }, { as = "one", seconds = 6 })
            end,
            say = "An autoencoder squeezes each image into {latents} numbers, its latents, and "
                .. "draws it again from them. It gets no labels.",
            wait = "end",
            after = "An autoencoder has learned to squeeze {n_images} images into {n_latents} "
                .. "numbers each, its latents, and to draw them again. Its copies score {psnr:.1f} "
                .. "dB, where the mean image would score {psnr_mean_image:.1f}.",
        },
        {
            act = function(l)
                l:view("traversals")
            end,
            say = "Each latent is rounded to one of {levels} levels: that is Tripod's first leg. "
                .. "A row sweeps one latent through them, and should change one thing, such as "
                .. "place, size or colour. Move with the arrows. Does it?",
        },
        {
            act = show_latents,
            say = function(l)
                return l:text(
                    l.results.infoc
                            and "The true factors of these images are known, so we can check: a "
                            .. "tile shows how much a latent tells of a factor. Compactness is 1 "
                            .. "if each factor sits in one latent. Here it is {infoc:.2f}."
                        or "{n_active} of the {n_latents} latents vary. Nothing stops several "
                            .. "from telling the same thing. With sources=FILE, a table of true "
                            .. "factors, Lathe would show which holds which."
                )
            end,
        },
        switch_on(
            "leg_klm",
            "This fork starts again from the same weights. The second leg, KLM, charges for "
                .. "latents that depend on each other, so that none repeats another. Press l to "
                .. "turn it on.",
            "KLM is on. It estimates the information that the latents share, from each batch "
                .. "of {batch} images.",
            function(l)
                l:fork({}, { at = 0, as = "three", pause_at = 0, seconds = 8 })
            end
        ),
        switch_on(
            "leg_nhp",
            "The third leg, NHP, charges the decoder when the effect of one latent depends on "
                .. "the value of another. Press l to turn it on too.",
            "All three legs are on. None of them looks at the true factors."
        ),
        {
            say = "With one leg, {one.n_active} of the {one.n_latents} latents were in use. How "
                .. "many will be with all three?",
            ask = {
                "fewer",
                "as many, or more",
                act = function(l)
                    l:advance(1)
                    l:view(l.runs.one.results.infoc and "scores" or "psnr")
                    l:resume()
                end,
                say = "The fork is drawn over the first run, which is dashed.",
                answer = function(l)
                    return l.results.n_active < l.runs.one.results.n_active and 1 or 2
                end,
            },
            wait = "end",
            after = "{n_active} are in use, for KLM rewards a latent that stands still. "
                .. "KLM went from {one.klm:.2f} to {klm:.2f}, and the share of the decoder's "
                .. "curvature that mixes latents from {one.hessian:.0%} to {hessian:.0%}.",
        },
        {
            act = show_latents,
            say = function(l)
                local cost = "The copies went from {one.psnr:.1f} dB to {psnr:.1f}. "
                return l:text(
                    l.results.infoc
                            and "Compactness went from {one.infoc:.2f} to {infoc:.2f}, and "
                            .. "modularity (one factor a latent) from {one.infom:.2f} to "
                            .. "{infom:.2f}. " .. cost .. "Scores swing by 0.2 between seeds, so "
                            .. "one run cannot show that each leg is needed."
                        or cost .. "Without true factors there is no score for the latents, so "
                            .. "judge them by the traversals, next."
                )
            end,
        },
        {
            act = function(l)
                l:view("traversals")
            end,
            say = "Are the rows purer now? x holds a latent while you move another. For your own "
                .. "images, and to test each leg:\nlathe tripod data=FOLDER      lathe "
                .. "tripod.ablate variants=all repeats=5",
        },
    },
}
