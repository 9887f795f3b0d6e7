# Shared by the scripts in .ci. Source it.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export KALKU_TOOLS="${KALKU_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/kalku-tools}"
export PATH="$KALKU_TOOLS/bin:$PATH:$HOME/.cargo/bin"
mkdir -p "$KALKU_TOOLS/bin"

# apt_install PACKAGE... installs those of the Debian packages that are missing.
apt_install() {
	local package missing=() as_root=()
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ! command -v apt-get >/dev/null; then
		echo "Install the equivalents of these Debian packages, then run go test ./...: ${missing[*]}" >&2
		return 1
	fi
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
export -f apt_install

# run_each DIR runs every script in it, and fails at the end if any did.
run_each() {
	local script status=0
	for script in "$1"/*; do
		echo "== $script"
		bash "$script" || status=1
	done
	return $status
}
