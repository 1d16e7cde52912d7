# shellcheck shell=bash
# A mock server for shell tests; mock_server.h has the rules of a script. Needs shell.sh.

# start_mock SCRIPT [LOG]: sets MOCK to its address, and logs requests to LOG (requests.jsonl).
# The server ends with the test.
start_mock() {
    rm -f mock.url
    "$BUILD/tests/lathe-mock" "$1" "${2:-requests.jsonl}" >mock.url &
    disown
    eventually test -s mock.url
    MOCK=$(<mock.url)
    export MOCK
}

# questions [LOG]: how many chat requests have come.
# shellcheck disable=SC2120 # LOG is optional
questions() { grep -c '"method":"POST"' "${1:-requests.jsonl}" || true; }
