# What bench/jobs and bench/streams share: a release build, a scratch folder and one lab at a time.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${STARVELAB:-}" ]; then
    cargo build --quiet --release --workspace
    STARVELAB=target/release/starvelab
fi
# Under target/, because /tmp is often memory, where a sync costs nothing.
mkdir -p target
scratch=$(mktemp -d "$PWD/target/bench.XXXXXX")
trap 'stop_lab; rm -rf "$scratch"' EXIT

# start_lab FLAG...: sets $subject, $control and $lab, its process id.
start_lab() {
    coproc LAB {
        exec "$STARVELAB" serve --supervised --listen 127.0.0.1:0 --control 127.0.0.1:0 \
            --data-dir "$scratch/data" "$@"
    }
    lab=$LAB_PID
    read -r addresses <&"${LAB[0]}"
    IFS='"' read -r _ _ _ subject _ _ _ control _ <<<"$addresses"
}

stop_lab() {
    if [ -n "${lab:-}" ]; then
        kill "$lab"
        wait "$lab"
        lab=
    fi
}

# metric SERIES: its value now.
metric() {
    curl -fsS "http://$control/metrics" | awk -v series="$1" '$1 == series { print $2 }'
}
