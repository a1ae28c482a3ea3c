#!/usr/bin/env bash
# Runs the worker and the HTTP server together, and stops both when either ends. Arguments go to the server.
# With no settings it starts setup first, if there is a terminal.
set -u
bin=$(dirname "$0")/../bin

# The programs read the files themselves: a shell would trip over CRLF, a byte order mark or "NAME = value".
case ${XDG_CONFIG_HOME:-} in
/*) dir=$XDG_CONFIG_HOME/earshot ;;
*) dir=${HOME:+$HOME/.config}; dir=${dir:-/etc}/earshot ;;
esac

# A token alone is not settings, but what setup starts from.
if [ ! -e "$dir/worker.env" ] && [ ! -e "$dir/server.env" ] && [ -z "${DISCORD_EXPECTED_BOT_ID:-}${MCP_EVENTS_AUTHOR_ID:-}" ]; then
	if [ ! -t 0 ] || [ ! -t 2 ]; then
		cat >&2 <<-END
			Earshot has no settings in $dir or in the environment, and no terminal to ask on. Do one of these:
			  - Run "make run" or "bin/earshot-worker setup" in a terminal.
			  - Script it: bin/earshot-worker setup --token-stdin --author YOUR_USER_ID < token.txt
			  - Run "make demo", which needs no Discord account.
			docs/getting-started.md has the steps.
		END
		exit 78
	fi
	"$bin/earshot-worker" setup || exit
	printf '\nStarting Earshot now. Ctrl-C stops it.\n' >&2
fi

"$bin/earshot-worker" &
worker=$!
(
	unset DISCORD_TOKEN{,_FILE} MCP_EVENTS_{DATABASE_URL,ENCRYPTION_KEY}{,_FILE} # the worker's secrets
	exec "$bin/earshot-server" serve --http "$@"
) &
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
