package servercli

import (
	"log/slog"
	"os"
	"path/filepath"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/apps/server/internal/roots"
)

// rootsOf keeps Earshot's own secrets and state out of the allowed folders.
func rootsOf(r *settings.Reader, c config) roots.Roots {
	folders := roots.Roots{
		Allowed: c.fileRoots,
		Private: append(r.SecretFiles(), settings.Dir(), r.File()),
		Shared:  []string{filepath.Dir(r.File())}, // the worker's settings are likely beside the server's
	}
	if c.StateDir != "" {
		folders.Private = append(folders.Private, c.StateDir)
	} else { // the socket is in the state folder, unless it was moved out
		folders.Shared = append(folders.Shared, filepath.Dir(c.Socket))
	}
	return folders
}

// warnOfMissingRoots does not stop the server, since an agent may make the folder later.
func warnOfMissingRoots(c config, logger *slog.Logger) {
	for i, folder := range c.fileRoots {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			logger.Warn("an item of MCP_FILE_ROOTS is not a folder that the server can reach", "item", i+1)
		}
	}
}
