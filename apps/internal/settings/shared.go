package settings

import (
	"path/filepath"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/tool"
)

// MaxSocketPath is what macOS allows; Linux allows four bytes more.
const MaxSocketPath = 103

// Link is the settings by which the worker and the server find each other.
type Link struct {
	Owner    string
	StateDir string
	Socket   string
}

// Link reads them. Any may be empty.
func (r *Reader) Link() Link {
	link := Link{Owner: r.Text("MCP_EVENTS_OWNER"), StateDir: r.absolute("MCP_EVENTS_STATE_DIR"), Socket: r.absolute("MCP_EVENTS_SOCKET")}
	from := "MCP_EVENTS_SOCKET"
	if link.Socket == "" {
		link.Socket, from = link.DefaultSocket(), "MCP_EVENTS_STATE_DIR"
	}
	if len(link.Socket) > MaxSocketPath {
		r.Wrong(from, "makes the socket's path %d bytes long, and the system allows %d; choose a shorter one", len(link.Socket), MaxSocketPath)
	}
	return link
}

// DefaultSocket returns the socket's place in the state folder, if there is one.
func (l Link) DefaultSocket() string {
	if l.StateDir == "" {
		return ""
	}
	return filepath.Join(l.StateDir, "worker.sock")
}

func (r *Reader) absolute(name string) string {
	path := r.Path(name)
	if path != "" && !filepath.IsAbs(path) {
		r.Wrong(name, "must be an absolute path")
	}
	return path
}

// Policy reads the policies that each program enforces by itself.
func (r *Reader) Policy() tool.Policy {
	return tool.Policy{
		Guilds:   r.IDs("ALLOWED_GUILDS"),
		Preview:  r.Word("MCP_WRITE_MODE", "allow", "preview") == "preview",
		Features: r.features(),
	}
}

func (r *Reader) features() feature.Set {
	const name = "MCP_EVENTS_FEATURES"
	features, err := feature.Parse(r.Text(name))
	if err != nil {
		r.Wrong(name, "%v", err)
	}
	return features
}
