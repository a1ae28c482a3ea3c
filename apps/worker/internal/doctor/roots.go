//go:build unix

package doctor

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/earshot-mcp/earshot/core/feature"
)

// fileRoots checks the server's MCP_FILE_ROOTS. The server cannot keep back the unknown files: the worker's secrets
// that its own settings do not name.
func (r *Report) fileRoots(folders []string, features feature.Set, unknown []string, path string) {
	check := r.check("file roots")
	if len(folders) > 0 && !features.Has(feature.Media) {
		check.note("MCP_FILE_ROOTS has no effect, since the server has media off", "add media to MCP_EVENTS_FEATURES in "+path)
		return
	}
	for _, folder := range folders {
		info, err := os.Stat(folder)
		if err != nil || !info.IsDir() {
			check.note(folder+" is not a folder that this user can reach", "make it, or correct MCP_FILE_ROOTS in "+path)
			continue
		}
		check.pass("an agent may send the files in %s", folder)
		for _, secret := range unknown {
			if holds(folder, secret) {
				check.note(fmt.Sprintf("%s holds %s, a secret of the worker that the server's settings do not name", folder, secret),
					"move it into the settings folder, or narrow MCP_FILE_ROOTS in "+path)
			}
		}
	}
}

func holds(folder, path string) bool {
	folder, folderErr := filepath.EvalSymlinks(folder)
	path, pathErr := filepath.EvalSymlinks(path)
	way, err := filepath.Rel(folder, path)
	return folderErr == nil && pathErr == nil && err == nil && filepath.IsLocal(way)
}
