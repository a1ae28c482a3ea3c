package mcpauth

import (
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// challenge is what a server's WWW-Authenticate header asks for.
type challenge struct {
	metadataURL string
	scopes      []string
	moreScope   bool // the token is valid, but not for this request
}

func challengeOf(resp *http.Response) challenge {
	// An unreadable header counts as none, which leaves the well-known URLs.
	all, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	for _, c := range all {
		if c.Scheme == "bearer" {
			return challenge{
				metadataURL: c.Params["resource_metadata"],
				scopes:      strings.Fields(c.Params["scope"]),
				moreScope:   c.Params["error"] == "insufficient_scope",
			}
		}
	}
	return challenge{}
}

func (c challenge) metBy(tokens Tokens) bool {
	return !c.moreScope || len(union(tokens.Scopes, c.scopes)) == len(union(tokens.Scopes))
}

// scopes chooses what a login asks for. It keeps the earlier login's scopes,
// so that gaining one never loses another.
func (h *Handler) scopes(asked challenge, found metadata, earlier Tokens) []string {
	wanted := h.config.Scopes
	if len(wanted) == 0 || asked.moreScope {
		wanted = union(wanted, asked.scopes)
	}
	if len(wanted) == 0 {
		wanted = found.resource.ScopesSupported
	}
	const offline = "offline_access" // Some servers issue no refresh token without it.
	if slices.Contains(found.server.ScopesSupported, offline) {
		wanted = union(wanted, []string{offline})
	}
	return union(wanted, earlier.Scopes)
}

func union(sets ...[]string) []string {
	all := slices.Concat(sets...)
	slices.Sort(all)
	return slices.Compact(all)
}
