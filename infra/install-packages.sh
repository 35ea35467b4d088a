#!/bin/sh
# Installs those of the tools below that are named and missing, from Debian's or Ubuntu's packages.
set -eu

has_python() { "${PYTHON:-python3}" -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
has_system_python() { [ -x /usr/bin/python3 ]; }
has_java() { .venv/bin/python -c 'from nightrun_infra.programs.tools import find_java; find_java()' 2>/dev/null; }
has_postgres() { .venv/bin/python -c 'from nightrun_infra.programs.tools import find_postgres; find_postgres(None)' 2>/dev/null; }
has_node() { command -v npm >/dev/null && node -e 'process.exit(Number(parseInt(process.versions.node) < 18))' 2>/dev/null; }
has_jdk() { command -v javac >/dev/null; }
has_kcat() { command -v kcat >/dev/null; }
has_iproute2() { PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null; }
has_nftables() { PATH=$PATH:/usr/sbin:/sbin command -v nft >/dev/null; }
has_curl() { command -v curl >/dev/null; }
has_ksh() { command -v ksh >/dev/null; }
has_systemd() { command -v systemd-analyze >/dev/null; }
has_compose() { docker compose version >/dev/null 2>&1 || command -v docker-compose >/dev/null; }
has_podman() { command -v podman >/dev/null; }
has_debootstrap() { PATH=$PATH:/usr/sbin:/sbin command -v debootstrap >/dev/null; }
has_chromium() { command -v chromium >/dev/null || command -v chromium-browser >/dev/null; }

missing=
for need in "$@"; do
    "has_$need" || case $need in
        python) missing="$missing python3-venv" ;;
        system_python) missing="$missing python3" ;;
        java) missing="$missing default-jre-headless" ;;
        node) missing="$missing nodejs npm" ;;
        jdk) missing="$missing default-jdk-headless" ;;
        postgres) missing="$missing postgresql" ;;
        compose) missing="$missing docker-compose" ;;
        podman) missing="$missing podman runc netavark aardvark-dns catatonit iptables" ;;
        kcat | iproute2 | nftables | chromium | curl | systemd | ksh | debootstrap) missing="$missing $need" ;;
    esac
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
if ! command -v apt-get >/dev/null || ! command -v "${sudo:-sh}" >/dev/null; then
    echo "Missing:$missing. Install these packages, or your system's equivalents, and run make again." >&2
    exit 1
fi
echo "Installing$missing"
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null

for need in "$@"; do
    "has_$need" || {
        echo "This system's $need is too old. Nightrun needs Python 3.11, Java 17 and PostgreSQL 14, or later, and make lint needs Node.js 18." >&2
        echo "Install a later one. For Python, name it: make PYTHON=python3.12" >&2
        exit 1
    }
done
