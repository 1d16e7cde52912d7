local harness = require("harness")
local test, equal, fails, contains = harness.test, harness.equal, harness.fails, harness.contains

test("a what-if needs no run, and gives what a run gives", function()
    local settings = { what_if = "new card game=60; asking for help=55; symptom triage=70" }
    local answer = lathe.calculate("levels", settings)
    equal({ answer.label_before, answer.label }, { "Emerging AGI", "Competent AGI" })
    contains(answer:view("matrix"):data().title, "what-if")
    equal(#answer:view("changes"):data().cells, 3)
    equal(#lathe.runs(), 0)
    equal(lathe.run("levels", settings).results, answer.results)
    fails("did you mean 'translation'", lathe.calculate, "levels", { what_if = "translaton=1" })
end)

test("the audit and the autonomy table are calculators too", function()
    equal(lathe.calculate("levels.audit", { min_domains = 6 }).generality_performance, "fail")
    equal(lathe.calculate("levels.autonomy", { general_level = 4 }).autonomy_name, "Agent")
end)
