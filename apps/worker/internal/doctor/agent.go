//go:build unix

package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/core/feature"
)

// agent checks what the runner needs to start the agent, and reports whether one is set. It never starts it.
func (r *Report) agent(ctx context.Context, source config.Source, on feature.Set, search searchPath) (set bool) {
	check, file := r.check("agent settings"), source.AgentFile()
	a, err := config.LoadAgent(source)
	switch {
	case err != nil:
		check.wrongSettings(err, "edit "+file+", or run "+program.Name()+" setup")
	case a.Set():
		check.pass("all are valid")
	}
	for _, stray := range source.AgentStrays() {
		check.note(stray, "docs/configuration.md lists the agent's settings")
	}
	r.check("settings file").privateFile(file) // whoever can change it chooses the command that runs
	if err != nil || !a.Set() {
		return a.Set()
	}
	if r.agentFolder(a.Dir, file) {
		search.from = a.Dir
	}
	if a.ACP != "" {
		r.check("agent program").command(ctx, a.ACP, search, settings.AgentACP+" in "+file)
	} else {
		r.check("agent program").command(ctx, a.Exec, search, settings.AgentExec+" in "+file)
	}
	if a.Transcribe != "" {
		r.check("transcriber").command(ctx, a.Transcribe, search, settings.AgentTranscribe+" in "+file)
	}
	r.agentFeatures(a, on)
	return true
}

func (r *Report) agentFolder(dir, file string) (usable bool) {
	check, choose := r.check("agent folder"), "set "+settings.AgentDir+" in "+file+" to another folder"
	info, err := os.Stat(dir)
	home, _ := os.UserHomeDir() // without one there is none to keep the agent out of
	switch {
	case errors.Is(err, fs.ErrNotExist):
		check.fail(dir+" does not exist", "make it, or "+choose)
		return false
	case err != nil:
		check.fail(err.Error(), choose)
		return false
	case !info.IsDir() || !writable(dir):
		check.fail(dir+" is not a folder that this user can write to", choose)
		return false
	case home != "" && holds(dir, home):
		check.note(dir+" is or holds your home folder, so the agent works among all your files and keys",
			"unless that is meant, "+choose)
	case holds(dir, filepath.Dir(file)):
		check.note(dir+" holds Earshot's settings, so the agent can read the bot token unasked", choose)
	default:
		check.pass("%s can be written to", dir)
	}
	return true
}

// agentFeatures gives a note only, since the agent answers in text without them.
func (r *Report) agentFeatures(a settings.Agent, on feature.Set) {
	check, needed := r.check("agent features"), feature.Media|feature.Updates
	if a.ACP != "" {
		needed |= feature.Ask // for its permission prompts
	}
	if missing := needed &^ on; missing != 0 {
		check.note(fmt.Sprintf("the agent needs %s to work in full, and lacks %s", needed, missing),
			"set MCP_EVENTS_FEATURES=all in worker.env and server.env, and restart "+upCommand)
		return
	}
	check.pass("%s are on", needed)
}
