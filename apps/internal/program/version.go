package program

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// version is set by the Makefile.
var version string

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// VersionCommand prints the version.
type VersionCommand struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// Run is called by kong.
func (command VersionCommand) Run(k *kong.Context) error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if command.JSON {
		return json.NewEncoder(os.Stdout).Encode(map[string]string{"version": Version(), "go": runtime.Version(), "platform": platform})
	}
	_, err := fmt.Printf("%s %s (%s, %s)\n", k.Model.Name, Version(), runtime.Version(), platform)
	return err
}
