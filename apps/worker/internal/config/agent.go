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
	r, err := source.agentReader()
	if err != nil {
		return settings.Agent{}, err
	}
	agent := r.Agent()
	return agent, r.Err()
}

// AgentStrays describes the lines of agent.env and worker.env that seem meant for the agent, and do not reach it.
func (s Source) AgentStrays() []string {
	agent, agentErr := s.agentReader()
	worker, workerErr := settings.Load(s.EnvFile, "worker.env")
	if agentErr != nil || workerErr != nil {
		return nil // Load and LoadAgent report these
	}
	return agent.AgentStrays(worker)
}

func (s Source) agentReader() (*settings.Reader, error) {
	if _, err := os.Stat(s.AgentFile()); errors.Is(err, fs.ErrNotExist) {
		return new(settings.Reader), nil
	}
	return settings.Load(s.AgentFile(), "")
}
