# shellcheck shell=bash disable=SC2154 # root and build come from common.sh
# The linters, as steps for scripts/lint and scripts/test. They run in the top folder.

# shellcheck disable=SC2034 # for the scripts that read this file
lint_steps=(includes clang-format clang-tidy shellcheck flake8 mypy javascript)

# sources FOLDERS PATTERN...: the files that match a pattern, in those of the folders that exist.
sources() {
    local folder pattern folders=$1
    shift
    for folder in $folders; do
        [[ -d $folder ]] || continue
        for pattern in "$@"; do
            find "$folder" -name node_modules -prune -o -type f -name "$pattern" -print
        done
    done
}

step_includes() {
    scripts/check_includes.py
}

step_clang_format() {
    sources 'include src test' '*.[ch]' '*.cc' | xargs clang-format --dry-run --Werror
}

tidy() {
    # Without carets, clang leaves out its count of the warnings hidden in system headers. At the
    # analyzer's usual budget of paths, this step would take longer than any but e2e.
    local flags=(-w -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=30000)
    xargs -r -P "$(nproc)" -I '{}' clang-tidy --quiet "${flags[@]/#/--extra-arg=}" '{}' "$@"
}

step_clang_tidy() {
    local status=0 file
    # Some headers are generated.
    build_for_tests >/dev/null || say "The build failed, so some headers may be missing."
    for file in $(sources 'src test' '*.c'); do
        if grep -qF "/$file\"" "$build/compile_commands.json"; then echo "$file"; fi
    done | tidy -p "$build" || status=1
    # The end-to-end tests compile these themselves, so meson does not know them.
    sources test/programs '*.c' | tidy -- -D_GNU_SOURCE -Itest/programs -Iinclude || status=1
    return "$status"
}

step_shellcheck() {
    grep -rlE '^#(!.*\<(ba)?sh$| shellcheck shell=)' .ci scripts test |
        xargs shellcheck --external-sources --source-path=SCRIPTDIR
}

step_flake8() {
    sources 'assets proto scripts src test' '*.py' | xargs flake8
}

step_mypy() {
    sources 'assets proto scripts src' '*.py' | xargs mypy --cache-dir "$build/mypy"
}

# eslint, tsc and prettier, at the versions of assets/package-lock.json.
step_javascript() {
    if [[ ! assets/node_modules/.package-lock.json -nt assets/package-lock.json ]]; then
        npm --prefix assets ci --no-audit --no-fund || return
    fi
    npm --prefix assets run --silent lint
}
