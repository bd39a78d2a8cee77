#!/bin/sh
# Installs spectredge, its model and its service from this folder. Needs no network.
#
#   sudo sh install.sh             into @PREFIX@, with the systemd service
#   sh install.sh --prefix FOLDER  into FOLDER alone: no root, no service
#
# --force          replace a current model that has other targets or another axis
# --python PATH    the Python @PYTHON@ to use
#
# Running it again upgrades. The installed program stays in use until the new one has passed its checks.
set -eu
umask 022
unset PYTHONPATH  # pip would count what lies there as installed, and the service would not find it

fail() { echo "Error: $*" >&2; exit 2; }

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
prefix=@PREFIX@ service=yes force='' python=$(command -v python@PYTHON@ || echo python3)
while [ $# -gt 0 ]; do
    case $1 in
        --prefix) [ -n "${2-}" ] || fail "--prefix needs a folder"; prefix=$2 service=''; shift ;;
        --python) [ -n "${2-}" ] || fail "--python needs a path"; python=$2; shift ;;
        --force) force=--force ;;
        -h | --help) sed -n '2,10s/^# \{0,1\}//p' "$0"; exit ;;
        *) fail "unknown option $1; the options are --prefix FOLDER, --python PATH and --force" ;;
    esac
    shift
done

check_board() {
    (cd "$here" && sha256sum --quiet --check SHA256SUMS) || fail "the bundle is damaged; copy and unpack it again"
    found=$("$python" -c 'import os, sys; print(sys.maxsize > 2**32, os.uname()[4], "%d.%d" % sys.version_info[:2])') ||
        fail "$python does not run; this bundle needs Python @PYTHON@"
    case $found in
        "True @ARCHITECTURE@ @PYTHON@") ;;
        False*) fail "this is a 32-bit system, for which onnxruntime is not built; install the 64-bit system" ;;
        "True @ARCHITECTURE@ "*)
            fail "this bundle is for Python @PYTHON@, but the board has ${found##* };" \
                "make it again with --python ${found##* } (3.10 or later)" ;;
        *) fail "this bundle is for Linux on @ARCHITECTURE@, but this machine is $(uname -m)" ;;
    esac
    [ -z "$service" ] || [ "$(id -u)" = 0 ] ||
        fail "the service needs root: use sudo, or --prefix FOLDER for an install without it"
    [ -z "$service" ] || command -v systemctl > /dev/null ||
        fail "this system has no systemd; use --prefix FOLDER for an install without the service"
}

install_program() {
    mkdir -p -- "$prefix/releases"
    prefix=$(CDPATH='' cd -- "$prefix" && pwd)
    [ -L "$prefix/venv" ] || [ ! -e "$prefix/venv" ] ||
        fail "$prefix/venv was not made by a bundle; move it away or choose another --prefix"
    release=$(mktemp -d "$prefix/releases/spectredge-XXXXXX")
    trap 'rm -rf "$release"' EXIT
    trap 'exit 1' HUP INT TERM
    chmod 755 "$release"
    "$python" -m venv --without-pip "$release"
    # Only the listed wheels: an older bundle may have been unpacked into the same folder.
    set --
    while read -r _ name; do
        case $name in wheels/pip-*) pip=$here/$name/pip ;; esac
        case $name in wheels/*) set -- "$@" --find-links "$here/$name" ;; esac
    done < "$here/SHA256SUMS"
    echo "Installing the wheels; a small board takes a few minutes." >&2
    "$release/bin/python" "$pip" install --quiet --no-index --no-cache-dir --disable-pip-version-check \
        --root-user-action=ignore "$@" pip 'spectredge[@EXTRAS@]'
}

install_model() {
    if [ ! -d "$prefix/models" ]; then
        mkdir "$prefix/models"
        # Whoever installs may deploy later, over ssh and without sudo. The service only reads.
        [ -z "$service" ] || chown "${SUDO_UID:-0}:${SUDO_GID:-0}" "$prefix/models"
    fi
    "$release/bin/spectredge" deploy "$here/model.onnx" "$prefix/models" $force
}

switch_program() {
    previous=$(readlink "$prefix/venv" || true)
    trap - EXIT
    sync
    ln -sfn "$release" "$prefix/venv"
    # The previous release stays, since a process may still be running from it.
    for other in "$prefix"/releases/spectredge-??????; do
        [ "$other" = "$release" ] || [ "$other" = "$previous" ] || rm -rf "$other"
    done
    echo "Installed $prefix/venv/bin/spectredge, with its store in $prefix/models." >&2
}

names_source() { grep -Eqs '^SOURCE=.?[[:alpha:]]' "$1"; }

install_service() {
    id spectredge > /dev/null 2>&1 ||
        useradd --system --user-group --home-dir /var/lib/spectredge --shell /usr/sbin/nologin spectredge
    ln -sfn "$prefix/venv/bin/spectredge" /usr/local/bin/spectredge
    install -D -m 644 "$here/spectredge.service" /etc/systemd/system/spectredge.service
    install -D -m 644 "$here/spectredge.rules" /etc/udev/rules.d/60-spectredge.rules
    { udevadm control --reload && udevadm trigger --subsystem-match=usb; } ||
        echo "A USB instrument needs a reboot before the service may open it." >&2
    if names_source /etc/spectredge.env; then
        echo "Kept the settings in /etc/spectredge.env; the bundle's own are in $here/spectredge.env." >&2
    elif [ ! -e /etc/spectredge.env ] || names_source "$here/spectredge.env"; then
        install -b -m 600 "$here/spectredge.env" /etc/spectredge.env
    fi
    systemctl daemon-reload
    if names_source /etc/spectredge.env; then
        systemctl enable spectredge
        systemctl restart spectredge || fail "the service did not start; journalctl -u spectredge says why"
        echo "The service is running; journalctl -fu spectredge shows its log." >&2
    else
        echo "Name the instrument in /etc/spectredge.env, then: sudo systemctl enable --now spectredge" >&2
    fi
}

check_board
install_program
install_model
switch_program
[ -z "$service" ] || install_service
