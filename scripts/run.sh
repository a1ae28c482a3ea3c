#!/usr/bin/env bash
# Runs the worker and the HTTP server together, and stops both when either ends. Arguments go to the server.
set -u
bin=$(dirname "$0")/../bin

"$bin/earshot-worker" &
worker=$!
env -u DISCORD_TOKEN -u DISCORD_TOKEN_FILE "$bin/earshot-server" serve --http "$@" &
server=$!

stop=''
trap 'stop=1' INT TERM HUP
# macOS has no "wait -n".
while [ -z "$stop" ] && kill -0 "$worker" 2>/dev/null && kill -0 "$server" 2>/dev/null; do
	sleep 0.2
done
kill "$worker" "$server" 2>/dev/null

wait "$worker"
worker_status=$?
wait "$server"
server_status=$?
exit $((worker_status ? worker_status : server_status))
