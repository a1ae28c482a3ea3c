package settings

import (
	"path/filepath"
	"regexp"
	"strings"
)

// beforePath finds what people put between paths in place of a comma. A space or colon inside a name is not one.
var beforePath = regexp.MustCompile(`[:;\s]+(["']?~?/)`)

// FileRoots returns the folders from which the server may send files.
func (r *Reader) FileRoots() (folders []string) {
	const name = "MCP_FILE_ROOTS"
	for item := range strings.SplitSeq(beforePath.ReplaceAllString(r.Text(name), ",$1"), ",") {
		// Quotes arrive as they were typed where no shell reads them, as in a container's settings.
		if item = strings.Trim(item, "\"' \t\r\n"); item == "" {
			continue
		}
		folder := filepath.Clean(expandHome(item + "/"))
		if !filepath.IsAbs(folder) {
			r.Wrong(name, "must be absolute paths of folders, with commas between them; item %d is not one", len(folders)+1)
			return nil
		}
		folders = append(folders, folder)
	}
	return folders
}

// File returns the path of the settings file, which may be missing.
func (r *Reader) File() string { return r.path }

// SecretFiles returns the files that the settings of either program name, also where the environment overrides one.
func (r *Reader) SecretFiles() (paths []string) {
	for _, name := range known {
		for _, path := range []string{fromEnvironment(name), strings.TrimSpace(r.file[name])} {
			if path != "" && strings.HasSuffix(name, "_FILE") {
				paths = append(paths, expandHome(path))
			}
		}
	}
	return paths
}
