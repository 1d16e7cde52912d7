-- What the manual shows and no test of the manual runs, with the reason. Anything else is run.
return {
    -- A block in any other language, but for `sh` and `lua`, fails the test.
    languages = {
        [""] = "a screen, a message or a file's contents; it may not start with `lathe`",
        json = "an outline of a format",
        python = "needs PyTorch; `make crosscheck ONLY=check_network` makes the same round trip",
        c = "its lathe_ names must be in the headers; whole programs are built by other tests",
    },
    -- A shell block that calls one of these is only checked: its lathe commands against the tables,
    -- and its make targets against the Makefile.
    programs = {
        make = "builds or installs; CI runs the targets",
        sudo = "changes the system",
        apt = "changes the system",
        ["apt-get"] = "changes the system",
        git = "needs a repository's address",
        tar = "needs the tarball of `make dist`",
        cc = "needs the installed library",
        man = "needs the installed page",
        python3 = "is only for benchmarks and cross-checks",
    },
    -- Inline code on a method's page that looks like a setting of its tasks, and is none.
    settings = {
        ["docs/methods/levels.md"] = "^%+?essay", -- edits within the key what_if
    },
}
