# shellcheck shell=bash
# For the names that every release must keep: tests/compat/*/names.txt has lines of KIND OWNER NAME...

# keeps KIND [OWNER]: standard input has today's names, as lines of OWNER NAME.
keeps() {
    local lost
    lost=$(awk -v kind="$1" -v owner="${2-}" 'FILENAME == "-" { have[$1, $2]; next }
        $1 == kind && (owner == "" || $2 == owner) { for (i = 3; i <= NF; i++) if (!(($2, $i) in have)) print $2, $i }' \
        - "$ROOT"/tests/compat/*/names.txt)
    [[ -z $lost ]] || fail "an earlier release promised these ($1): $lost"
}

# Each of these prints lines of OWNER NAME.

# From a run's JSON on standard input.
result_names() { jq -r '.task as $task | (.results | keys[]), "file:\(.artifacts | keys[])" | "\($task) \(.)"'; }

# A key, each of its choices as KEY=CHOICE, KEY:live if it is, and the task's views.
key_names() {
    echo 'for _, row in ipairs(lathe.tasks()) do print(lathe.json(lathe.describe(row.task))) end' >keys.lua
    lathe script keys.lua |
        jq -r '.task as $task | (.params[] | .name, "\(.name)=\(.choices[]?)", "\(select(.live).name):live"), "view:\(.views[])" | "\($task) \(.)"'
}

option_names() {
    local command
    for command in $(lathe --help | sed -n '/^commands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do "$LATHE" "$command" --help; done |
        awk '$1 == "usage:" { command = $3 } $1 ~ /^--/ { print command, $1 }'
}

# field_names OWNER: every path in the JSON on standard input, short of the names that a task chooses.
field_names() {
    jq -r --arg owner "$1" '[paths | map(strings) | select(length > 0 and all(.[:-1][]; IN("config", "results", "artifacts", "settings") | not))
        | join(".")] | unique[] | "\($owner) \(.)"'
}

# In a copy of format-1/runs. It leaves fork.json and resume.json.
json_names() {
    lathe list --json | field_names list
    lathe describe dp.train --json | field_names describe
    lathe doctor --json | field_names doctor
    lathe runs --json | field_names runs
    lathe sweeps --json | field_names sweeps
    lathe show grid --json | field_names sweep
    lathe fork steered --at 20 lr=1 --name forked --json --quiet | tee fork.json | field_names fork
    lathe resume steered --json --quiet | tee resume.json | field_names resume
    lathe replay h88eh5 --json --quiet | field_names replay
    lathe compare steered forked --json | field_names compare
    lathe export steered loss --csv --json | field_names export
}

lua_names() {
    cat >names.lua <<'LUA'
for _, path in ipairs{ "lathe", "lathe.tensor", "lathe.nn", "lathe.schedule" } do
    for name in pairs(load("return " .. path)()) do print(path .. " " .. name) end
end
LUA
    lathe script names.lua
}
