#!/usr/bin/env bash
# Installs the missing system packages of the "build" group and of the groups named as arguments
# (see packages.txt). With --check it only reports them.
set -euo pipefail

here=$(dirname "$0")
check_only=false
[[ ${1-} == --check ]] && check_only=true && shift
groups=" build $* "

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

is_present() {
    local name=${1#*:} library
    case $1 in
    command:*) command -v "$name" >/dev/null ;;
    header:*) echo "#include <$name>" | cc -E - >/dev/null 2>&1 ;;
    debian:*) ! has_apt || [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] ;;
    library:*)
        for library in ${name//,/ }; do
            # A bare "lua" may be any version.
            [[ $library == lua ]] && library='lua >= 5.4'
            pkg-config --exists "$library" 2>/dev/null && return
        done
        return 1
        ;;
    esac
}

apt=() dnf=() brew=()
needed=false # false while only the optional "run" group lacks something
while read -r group probe apt_name dnf_name brew_name; do
    [[ $groups == *" $group "* ]] || continue
    is_present "$probe" && continue
    [[ $group == run && $groups != *" test "* ]] || needed=true
    apt+=("$apt_name")
    [[ $dnf_name == - ]] || dnf+=("$dnf_name")
    [[ $brew_name == - ]] || brew+=("$brew_name")
done <"$here/packages.txt"
((${#apt[@]})) || exit 0

give_up() {
    echo "$1" >&2
    $needed && exit 1
    echo "Lathe works without them, so going on." >&2
    exit 0
}

if ! has_apt; then
    echo "Lathe needs packages that are missing here. Install them, then run make again:" >&2
    echo "  Fedora, RHEL:  sudo dnf install ${dnf[*]-}" >&2
    give_up "  macOS:         brew install ${brew[*]-}"
fi

echo "Lathe needs these packages: ${apt[*]}" >&2
$check_only && give_up "'make run' and 'make test' install them."

sudo=()
if ((EUID != 0)); then
    command -v sudo >/dev/null || give_up "There is no sudo here. As root, run: apt-get install ${apt[*]}"
    sudo=(sudo)
fi
if [[ -t 0 && -t 2 ]]; then
    read -r -p "Install them with ${sudo[*]:+sudo }apt-get? [Y/n] " answer || answer=n
    [[ $answer =~ ^([Yy]|$) ]] || give_up "Nothing was installed."
fi
# One broken third-party source fails the update, though the packages may still be at hand.
"${sudo[@]}" apt-get update -qq </dev/null >&2 || true
"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${apt[@]}" </dev/null >&2 || give_up "apt-get could not install: ${apt[*]}"
