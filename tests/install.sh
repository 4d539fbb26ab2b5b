# shellcheck shell=bash

# Installs one package, which is named for apt, dnf and brew in that order.
install() {
    local sudo=()
    if [ "$(id -u)" -ne 0 ]; then sudo=(sudo); fi
    if command -v apt-get >/dev/null; then
        echo "$0: installing $1 with apt"
        ${sudo[@]+"${sudo[@]}"} apt-get update -qq
        ${sudo[@]+"${sudo[@]}"} env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1"
    elif command -v dnf >/dev/null; then
        echo "$0: installing $2 with dnf"
        ${sudo[@]+"${sudo[@]}"} dnf install -y "$2"
    elif command -v brew >/dev/null; then
        echo "$0: installing $3 with brew"
        brew install "$3"
    else
        echo "$0: $1 is missing, and there is no apt, dnf or brew to install it" >&2
        exit 1
    fi
}
