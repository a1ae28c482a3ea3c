package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

// AgentFile returns the path of agent.env, which lies beside the worker's settings and may be missing.
func (s Source) AgentFile() string {
	if s.EnvFile == "" {
		return filepath.Join(settings.Dir(), "agent.env")
	}
	return filepath.Join(filepath.Dir(kong.ExpandPath(s.EnvFile)), "agent.env")
}

// LoadAgent reads the environment and agent.env. The worker runs no agent: this is for doctor and status.
func LoadAgent(source Source) (settings.Agent, error) {
	r := new(settings.Reader)
	if _, err := os.Stat(source.AgentFile()); !errors.Is(err, fs.ErrNotExist) {
		if r, err = settings.Load(source.AgentFile(), ""); err != nil {
			return settings.Agent{}, err
		}
	}
	agent := r.Agent()
	return agent, r.Err()
}
