//go:build unix

package doctor

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/upstate"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
)

// upCommand is not named after the running program, since no other has that command.
const upCommand = "earshot up"

// upAndAgent says nothing of an installation that has neither.
func (r *Report) upAndAgent(ctx context.Context, source config.Source, c config.Config) {
	check := r.check("up")
	state, running, err := upstate.Read(c.StateDir)
	search := searchPath{folders: os.Getenv("PATH"), name: "the PATH"}
	if running && state.Path != "" {
		search = searchPath{folders: state.Path, name: "the PATH of the running " + upCommand}
	}
	hasAgent := r.agent(ctx, source, c.Scope.Features, search)
	hasRunner := slices.ContainsFunc(state.Parts, func(p upstate.Part) bool { return p.Name == upstate.Runner })
	switch {
	case err != nil:
		check.fail(err.Error(), "run doctor as the user of "+upCommand+", or restart that")
	case !running && hasAgent:
		check.note("an agent is set, but "+upCommand+" is not running, so the agent answers nothing",
			"run "+upCommand+", or earshot service install to keep it running")
	case !running:
	case len(state.Parts) == 0:
		check.note(upCommand+" is starting", "run doctor again in a moment")
	case hasAgent && !hasRunner:
		check.fail("an agent is set, but "+upCommand+" was started without one, so the agent answers nothing",
			"restart "+upCommand)
	default:
		check.pass("%s is running", upCommand)
	}
	if !running {
		return
	}
	for _, part := range state.Parts {
		r.part(part)
		if part.Name == upstate.Server && part.Ready {
			r.server(ctx, state.URL)
		}
	}
}

func (r *Report) part(p upstate.Part) {
	check := r.check("up " + p.Name)
	fix := fmt.Sprintf("read the lines that begin with %s in the log of %s", p.Name, upCommand)
	history := ""
	if p.LastExit != "" {
		history = fmt.Sprintf(" (restarts: %d, last exit: %s)", p.Restarts, p.LastExit)
	}
	switch {
	case p.PID == 0 && p.LastExit == "":
		check.note("it waits for the other parts", "if that lasts, read the log of "+upCommand)
	case p.PID == 0:
		check.fail("it is not running, and will be started again"+history, fix)
	case !p.Ready:
		check.note("it is running, but not ready"+history, "if that lasts, "+fix)
	case p.Restarts > 0:
		check.note("it is ready, but has ended before"+history, fix)
	default:
		check.pass("it is ready, as process %d", p.PID)
	}
}

// server sends the one request that every revision of MCP answers and that changes nothing.
func (r *Report) server(ctx context.Context, url string) {
	check := r.check("server")
	switch status, err := ping(ctx, url, r.accessSecret); {
	case err != nil:
		check.fail(fmt.Sprintf("nothing answers at %s: %v", url, err), "restart "+upCommand)
	case status == http.StatusOK:
		check.pass("it answers at %s, and takes the secret", url)
	case status == http.StatusUnauthorized && r.accessSecret == "":
		check.pass("it answers at %s; the settings have no secret to try", url)
	case status == http.StatusUnauthorized:
		check.fail("the server at "+url+" refuses the DISCORD_MCP_ACCESS_TOKEN of the settings",
			"restart "+upCommand+" with no other in its environment; if it has an --env-file, give that as --server-env-file")
	default:
		check.fail(fmt.Sprintf("the server at %s answers a ping with HTTP %d", url, status),
			"read the lines that begin with server in the log of "+upCommand)
	}
}

// ping uses no proxy and follows no redirect, so the secret goes to that address alone.
func ping(ctx context.Context, url, secret string) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	const body = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + secret},
		"Content-Type":  {"application/json"},
		"Accept":        {"application/json, text/event-stream"},
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
