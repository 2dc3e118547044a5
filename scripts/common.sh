# shellcheck shell=bash
# What the scripts share: where things are, installing packages, building, and counting results.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${PROFHTTP_BUILD:-$root/build}")

say() {
    printf '%s\n' "$*" >&2
}

# Prints the comment that opens the script, and ends.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
    exit 0
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# packages GROUP...: those of packages.txt that no command on the PATH stands in for.
packages() {
    local group package command
    while read -r group package command; do
        if [[ -n $group && " $* " == *" $group "* ]] && ! command -v "$command" >/dev/null; then
            echo "$package"
        fi
    done <"$root/scripts/packages.txt"
}

missing_packages() {
    local package
    for package in $(packages "$@"); do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            echo "$package"
    done
}

# apt_install PACKAGE...: a subshell, so that its trap is its own.
apt_install() (
    # Debian starts a server as it installs it, unless this file objects.
    policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
        trap 'as_root rm -f "$policy"' EXIT
        printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
        as_root chmod 755 "$policy"
    fi
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    as_root "${apt[@]}" update || say "Some package lists are stale; trying with them."
    as_root "${apt[@]}" install -y --no-install-recommends "$@"
)

# install_packages GROUP...: installs what is missing, and leaves no new server running or enabled.
install_packages() {
    local missing services service
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed for you. Your system's" \
            "equivalents of these are needed: $(packages "$@" | xargs)"
        return 0
    fi
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        say "Packages are missing, and there is no sudo. As root: apt-get install ${missing[*]}"
        return 1
    fi

    say "Installing ${missing[*]}"
    services=$(missing_packages service)
    apt_install "${missing[@]}" >&2 </dev/null || return
    for service in $services; do
        if [[ -d /run/systemd/system && " ${missing[*]} " == *" $service "* ]]; then
            as_root systemctl --quiet disable "${service%-light}" || true
        fi
    done
}

release() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# Where this machine's apt gets the distribution from.
apt_source() {
    # shellcheck disable=SC2016 # for apt
    apt-get indextargets --format '$(REPO_URI)' "Release: $(release)" 'Component: main' | sed -n 1p
}

# private_apt FOLDER ARGUMENT...: apt-get with its lists and downloads there, and nothing installed.
private_apt() {
    local state=$1
    shift
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    : >"$state/status"
    apt-get -qq -o "Dir::State=$state" -o "Dir::State::status=$state/status" \
        -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" "$@"
}

# configure FOLDER [OPTION...]: sets a build folder up, or gives one that exists these options.
configure() {
    local folder=$1
    shift
    if [[ ! -e $folder/build.ninja ]]; then
        meson setup "$@" "$folder" "$root"
    elif (($#)); then
        meson configure "$@" "$folder"
    fi
}

# The build that scripts/test and scripts/lint check.
build_for_tests() {
    configure "$build" -Dtests=true -Dwerror=true && meson compile -C "$build"
}

# meson_test FOLDER [OPTION...]: as a step of run_steps.
meson_test() {
    local status=0 log=$1/meson-logs/testlog.junit.xml
    rm -f "$log"
    meson test --print-errorlogs --timeout-multiplier 4 -C "$@" || status=$?
    if [[ -e $log ]]; then cp "$log" "$reports/meson.xml"; fi
    return "$status"
}

# choose_steps ARGUMENT...: leaves in `steps` those named, or all that it had if none is.
choose_steps() {
    local step
    for step in "$@"; do
        if [[ $step == -h || $step == --help ]]; then
            usage
        elif [[ " ${steps[*]} " != *" $step "* ]]; then
            say "There is no step '$step'. The steps are: ${steps[*]}"
            exit 2
        fi
    done
    if (($#)); then steps=("$@"); fi
}

# What a step returns when it has said why it cannot run here. It neither passes nor fails.
NOT_RUN=77

# Runs the function step_NAME for each of `steps`, whatever fails, and prints the totals. A step
# counts as one check, unless it leaves JUnit files in the folder $reports: then their cases count.
run_steps() {
    local step status began good bad verdict passed=0 failed=0 summary=() reports
    for step in "${steps[@]}"; do
        printf '\n==== %s\n' "$step"
        reports=$build/reports/$step
        rm -rf "$reports" && mkdir -p "$reports"
        began=$SECONDS status=0 good=0 bad=0 verdict=ok
        "step_${step//-/_}" || status=$?
        if compgen -G "$reports/*.xml" >/dev/null; then
            read -r good bad < <(/usr/bin/python3 "$root/scripts/count_results.py" "$reports"/*.xml)
        elif ((status == 0)); then
            good=1
        fi
        if ((status == NOT_RUN)); then
            verdict='not run'
        elif ((status != 0 || bad > 0)); then
            verdict=FAILED
            if ((bad == 0)); then bad=1; fi
        fi
        passed=$((passed + good)) failed=$((failed + bad))
        summary+=("$(printf '%-14s %-7s %4d s' "$step" "$verdict" $((SECONDS - began)))")
    done
    printf '\n'
    printf '%s\n' "${summary[@]}" "$passed passed, $failed failed"
    ((failed == 0))
}
