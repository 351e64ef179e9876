# What the benchmarks share: an `lto` build, a scratch folder and one server at a time.
# With $STARVELAB set they measure that binary, and with $EXAMPLES they take the peers from that folder.
set -euo pipefail
cd "$(dirname "$0")/.."
export K6_NO_USAGE_REPORT=true DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1

ROUNDS=${ROUNDS:-3}
SECONDS_EACH=${SECONDS_EACH:-5}
if [ -z "${STARVELAB:-}" ]; then
    cargo build --quiet --profile lto --workspace --features "${FEATURES:-}"
    STARVELAB=target/lto/starvelab
fi
# Under target/, because /tmp is often memory, where a sync costs nothing.
mkdir -p target
scratch=$(mktemp -d "$PWD/target/bench.XXXXXX")
others=()
trap 'stop_server; stop_others; rm -rf "$scratch"' EXIT

# start_server COMMAND...: sets $server, its process id, and $address, the first line that it prints.
# With $SERVER_CORE set, it runs on that core alone.
start_server() {
    coproc SERVER { exec ${SERVER_CORE:+taskset -c "$SERVER_CORE"} "$@"; }
    server=$SERVER_PID
    read -r address <&"${SERVER[0]}"
}

# start_lab FLAG...: also sets $control.
start_lab() {
    start_server "$STARVELAB" serve --supervised --listen 127.0.0.1:0 --control 127.0.0.1:0 \
        --data-dir "$scratch/data" "$@"
    IFS='"' read -r _ _ _ address _ _ _ control _ <<<"$address"
}

# example NAME: prints the path of that peer.
example() {
    [ -n "${EXAMPLES:-}" ] || cargo build --quiet --profile lto --workspace --example "$1"
    echo "${EXAMPLES:-target/lto/examples}/$1"
}

# start_peer bare-axum|canned
start_peer() {
    start_server "$(example "$1")"
}

# The same routes on ASP.NET Core. Needs the .NET 10 SDK.
start_aspnet() {
    if [ ! -d "$scratch/aspnet" ]; then
        cp -r bench/peers/aspnet "$scratch/aspnet"
        dotnet build "$scratch/aspnet" -c Release -o "$scratch/aspnet/out" --disable-build-servers -v quiet >&2
    fi
    start_server dotnet "$scratch/aspnet/out/Peer.dll"
}

stop_server() {
    if [ -n "${server:-}" ]; then
        kill "$server"
        wait "$server" || true
        server=
    fi
}

# start_nats: on a free port and an empty folder. Sets $nats, its URL.
start_nats() {
    local folder
    folder=$(mktemp -d "$scratch/nats.XXXXXX")
    nats-server -js -sd "$folder" -a 127.0.0.1 -p -1 2>"$folder/log" &
    others+=($!)
    nats=nats://$(wait_for "$folder/log" '127\.0\.0\.1:[0-9]+')
}

# Ends the processes in $others, in that order.
stop_others() {
    for other in "${others[@]}"; do
        kill "$other"
        wait "$other" || true
    done
    others=()
}

# wait_for FILE PATTERN: prints what matches, as soon as the file has it.
wait_for() {
    for _ in $(seq 600); do
        if grep -Eo "$2" "$1"; then return; fi
        sleep 0.05
    done
    echo "gave up waiting for $2:" >&2
    cat "$1" >&2
    return 1
}

# metric SERIES: its value now.
metric() {
    curl -fsS "http://$control/metrics" | awk -v series="$1" '$1 == series { print $2 }'
}

jobs_completed() {
    metric 'starvelab_jobs_finished_total{pattern="polling",status="completed"}'
}

wait_until_completed() {
    while [ "$(jobs_completed)" -lt "$1" ]; do sleep 0.02; done
}

# run_wrk PATH WRK_FLAG...: prints the requests made, and leaves wrk's output in $scratch/wrk.
run_wrk() {
    taskset -c 1 wrk -t1 -c64 -d"$SECONDS_EACH" "${@:2}" "http://$address$1" >"$scratch/wrk"
    if grep -E 'Non-2xx|Socket errors' "$scratch/wrk" >&2; then exit 1; fi
    awk '/requests in/ { print $1 }' "$scratch/wrk"
}

# per_cpu_second PATH WRK_FLAG...: requests served for each second of the server's CPU.
per_cpu_second() {
    local before requests
    before=$(cpu_ticks)
    requests=$(run_wrk "$@")
    echo $((requests * $(getconf CLK_TCK) / ($(cpu_ticks) - before)))
}

cpu_ticks() {
    awk '{ print $14 + $15 }' "/proc/$server/stat"
}

# record TABLE WHO FIGURE: one round's figure.
record() {
    echo "$3" >>"$scratch/$1.$2"
}

median() {
    sort -n "$scratch/$1.$2" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# table TABLE HEADING PEER...: the medians, and starvelab's as a ratio of each peer's.
table() {
    printf '\n%s\n  %-14s %9.0f\n' "$2" starvelab "$(median "$1" starvelab)"
    for peer in "${@:3}"; do
        awk -v peer="$peer" -v ours="$(median "$1" starvelab)" -v theirs="$(median "$1" "$peer")" \
            'BEGIN { printf "  %-14s %9.0f   starvelab is %.2f x\n", peer, theirs, ours / theirs }'
    done
}
