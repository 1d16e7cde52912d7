# shellcheck shell=bash
# The tarball, in a folder with a space and through a link.
# shellcheck source=tests/install/support.sh
. "$ROOT/tests/install/support.sh"

tarball=$(fresh_make -C "$ROOT" dist BUILD="${BUILD#"$ROOT"/}" | tail -n 1)
prefix="$PWD/my tools"
mkdir "$prefix" links
(cd "$ROOT" && tar -xzf "$tarball" --strip-components=1 -C "$prefix")
ln -s "$prefix/bin/lathe" links/lathe
export PATH=$PWD/links:$PATH PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig

test_it_works() { works "$prefix"; }

test_it_loads_only_glibc_from_the_system() {
    local loaded
    loaded=$(LD_DEBUG=libs "$prefix/bin/lathe" doctor 2>&1 | sed -n 's/.*calling init: //p')
    contains "$loaded" "$prefix/bin/../lib/lathe/libopenblas.so.0"
    # OpenSSL is optional: it hashes large files faster.
    equal "$(grep -vF "$prefix/" <<<"$loaded" | grep -vE '/(ld-[^/]*|lib(c|m|gcc_s|crypto))\.so' || true)" ""
}

test_each_library_has_its_licence() {
    local file package licences=$prefix/share/doc/lathe/licences
    for file in "$prefix"/lib/lathe/*.so*; do
        package=$(sed -n "s/^$(basename "$(realpath "$(cc -print-file-name="${file##*/}")")"): \([^,]*\),.*/\1/p" "$licences/README.txt")
        test -s "$licences/$package.txt"
    done
}

test_the_workbench_opens_on_a_terminal_that_only_it_knows() {
    mkdir -p "$prefix/lib/lathe/terminfo/o"
    cp "$prefix/lib/lathe/terminfo/s/screen-256color" "$prefix/lib/lathe/terminfo/o/only-carried"
    open_terminal env TERM=only-carried lathe
    see "? help"
}

run_tests
