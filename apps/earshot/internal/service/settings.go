//go:build unix

package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

// view is the settings as they read in one environment.
type view struct {
	values      map[string][]string // by name, one for each file
	secretFiles []string
	stateDir    string
}

// checkSettings makes sure that the service will find the settings that `earshot up` would find in this shell.
func checkSettings(environment []variable) (stateDir string, err error) {
	shell, err := readSettings()
	if err != nil {
		return "", err
	}
	service, err := readSettingsIn(environment)
	if err != nil {
		return "", err
	}
	var lost []string
	for _, name := range settings.Names() {
		unseen := func(value string) bool { return !slices.Contains(service.values[name], value) }
		// Shells often export LOG_LEVEL for other programs, and it changes no answer.
		if name != "LOG_LEVEL" && slices.ContainsFunc(shell.values[name], unseen) {
			lost = append(lost, name)
		}
	}
	switch {
	case len(lost) > 0:
		return "", fmt.Errorf("the service would not get what only this shell sets: %s\n"+
			"Write each into its settings file in %s, or unset it", strings.Join(lost, ", "), settings.Dir())
	case service.stateDir == "" || len(service.values["DISCORD_TOKEN"])+len(service.values["DISCORD_TOKEN_FILE"]) == 0:
		return "", fmt.Errorf("the settings in %s are missing or incomplete; run `earshot setup` first", settings.Dir())
	case slices.ContainsFunc(service.secretFiles, func(path string) bool { return !filepath.IsAbs(path) }):
		return "", errors.New("a setting that ends in _FILE has a relative path, and the service starts in another " +
			"folder; make it absolute")
	}
	return service.stateDir, nil
}

func readSettings() (view, error) {
	v := view{values: map[string][]string{}}
	for _, file := range []string{"worker.env", "server.env", "agent.env"} {
		r, err := settings.Load("", file)
		if err != nil {
			return v, err
		}
		for _, name := range settings.Names() {
			if value := r.Text(name); value != "" {
				v.values[name] = append(v.values[name], value)
			}
		}
		v.secretFiles = append(v.secretFiles, r.SecretFiles()...)
		if file == "worker.env" {
			v.stateDir = r.Link().StateDir
		}
		if err := r.Err(); err != nil {
			return v, err
		}
	}
	return v, nil
}

// readSettingsIn swaps the process's environment for a moment, since the files' parser fills in each $NAME from there.
func readSettingsIn(environment []variable) (view, error) {
	var own []variable
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		own = append(own, variable{name, value})
	}
	defer setEnvironment(own)
	setEnvironment(environment)
	return readSettings()
}

func setEnvironment(environment []variable) {
	os.Clearenv()
	for _, v := range environment {
		_ = os.Setenv(v.name, v.value) // it came from an environment, so it fits in one
	}
}
