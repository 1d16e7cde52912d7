# shellcheck shell=bash
# A clone of what is committed, built without optimising to save time, installed, and moved.
# shellcheck source=tests/install/support.sh
. "$ROOT/tests/install/support.sh"

test_a_clone_builds_installs_and_uninstalls() {
    git -c safe.directory='*' clone -q --depth 1 "file://$ROOT" source
    fresh_make -C source install CFLAGS=-O0 DESTDIR="$PWD/staged" PREFIX=/opt/lathe >make.log 2>&1 || fail "$(tail make.log)"
    mv staged/opt/lathe prefix
    mv source out-of-reach
    PATH=$PWD/prefix/bin:$PATH PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig works "$PWD/prefix"
    fresh_make -C out-of-reach uninstall PREFIX="$PWD/prefix" >/dev/null
    equal "$(find prefix ! -type d)" ""
}

run_tests
