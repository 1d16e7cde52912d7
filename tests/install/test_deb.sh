# shellcheck shell=bash
# The Debian package, installed on this machine and removed again. It needs root or sudo.
# shellcheck source=tests/install/support.sh
. "$ROOT/tests/install/support.sh"

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

test_the_package_installs_works_and_leaves_nothing() {
    ! dpkg-query -W -f '${db:Status-Status}' lathe 2>/dev/null | grep -qx installed ||
        fail "a lathe package is installed here, and this test would remove it"
    local package name
    package=$(fresh_make -C "$ROOT" deb BUILD="${BUILD#"$ROOT"/}" | tail -n 1)
    trap 'as_root dpkg --purge lathe >/dev/null 2>&1' EXIT
    # Container images tell dpkg to leave manuals out.
    (cd "$ROOT" && as_root dpkg --path-include='/usr/share/*' --install "$package" >/dev/null)
    for name in libopenblas libcurl libssl liblua; do contains "$(dpkg-query -W -f '${Depends}' lathe)" "$name"; done
    for name in "MIT License" "CC BY 4.0" Bitstream; do contains "$(cat /usr/share/doc/lathe/copyright)" "$name"; done
    PATH=/usr/bin:$PATH works /usr
    as_root dpkg --purge lathe >/dev/null
    [[ ! -e /usr/bin/lathe && ! -e /usr/share/doc/lathe && ! -e /usr/include/lathe ]] || fail "files are left"
}

run_tests
