//go:build unix

package operator

import (
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/upstate"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
)

// Up is a running "earshot up".
type Up struct {
	URL     string    `json:"url,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Parts   []Process `json:"parts"`
	Problem string    `json:"problem,omitempty"` // why its state cannot be read
}

// Process is the worker, the server or the runner, as a child of "earshot up".
type Process struct {
	Name     string `json:"name"`
	PID      int    `json:"pid"` // zero while it does not run
	Ready    bool   `json:"ready"`
	Restarts int    `json:"restarts"`
	LastExit string `json:"last_exit,omitempty"`
}

// Agent is the agent of the settings, without its command, which may hold a key.
type Agent struct {
	Kind    string `json:"kind,omitempty"` // acp or exec
	Dir     string `json:"dir,omitempty"`
	Running bool   `json:"running"`           // the runner of "earshot up" is ready
	Problem string `json:"problem,omitempty"` // what is wrong with its settings
}

// Runner returns the part that runs the agent, if there is an Up and it has one.
func (u *Up) Runner() (runner Process, found bool) {
	if u == nil {
		return runner, false
	}
	i := slices.IndexFunc(u.Parts, func(p Process) bool { return p.Name == upstate.Runner })
	if i < 0 {
		return runner, false
	}
	return u.Parts[i], true
}

// readUp returns nil if none is running. It has no error, since the rest of a status holds without it.
func readUp(stateDir string) *Up {
	state, running, err := upstate.Read(stateDir)
	if !running && err == nil {
		return nil
	}
	up := &Up{URL: state.URL, Since: state.Since, Parts: []Process{}}
	if err != nil {
		up.Problem = err.Error()
	}
	for _, p := range state.Parts {
		up.Parts = append(up.Parts, Process{p.Name, p.PID, p.Ready, p.Restarts, p.LastExit})
	}
	return up
}

// readAgent returns nil if none is set.
func readAgent(source config.Source, up *Up) *Agent {
	set, err := config.LoadAgent(source)
	runner, _ := up.Runner()
	switch {
	case err != nil:
		return &Agent{Running: runner.Ready, Problem: strings.Join(strings.Fields(err.Error()), " ")}
	case set.ACP != "":
		return &Agent{Kind: "acp", Dir: set.Dir, Running: runner.Ready}
	case set.Exec != "":
		return &Agent{Kind: "exec", Dir: set.Dir, Running: runner.Ready}
	}
	return nil
}
