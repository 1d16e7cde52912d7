# shellcheck shell=bash
# Runs the manual's blocks: all under `make test-all`, else those of two pages. PAGES picks others.
# shellcheck source=tests/support/shell.sh
. "$ROOT/tests/support/shell.sh"
# shellcheck source=tests/support/mock.sh
. "$ROOT/tests/support/mock.sh"

[[ ${LATHE_TEST_ALL-} ]] || : "${PAGES:=README.md docs/adding-a-method.md}"
read -ra pages <<<"${PAGES-}"

# One reply that a judge, a refiner and a selector can all read.
start_mock '[{"reply": "8 5\n[Better Answer] Yes. [End] {\"points\": [1, 2, 3]}", "always": true}]'
lathe script "$ROOT/tests/manual/runner.lua" "${pages[@]}" || exit

test_the_example_method_finds_the_middle() {
    holds "$("$BUILD/tests/lathe-example" run middle steps=400 --json)" \
        '.results.generated and (.results.middle - 2 | fabs) < 0.01'
}

run_tests
