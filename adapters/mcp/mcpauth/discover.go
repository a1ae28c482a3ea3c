package mcpauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// metadata is what an MCP server and its authorization server publish.
type metadata struct {
	resource *oauthex.ProtectedResourceMetadata
	server   *oauthex.AuthServerMeta
}

func (h *Handler) discover(ctx context.Context, asked challenge) (metadata, error) {
	resource, err := h.findResource(ctx, asked.metadataURL)
	if err != nil {
		return metadata{}, fmt.Errorf("%w: %w", ErrDiscovery, err)
	}
	if len(resource.AuthorizationServers) == 0 {
		return metadata{}, fmt.Errorf("%w: the server names no authorization server", ErrDiscovery)
	}
	server, err := h.findServer(ctx, resource.AuthorizationServers[0])
	switch {
	case err != nil:
		return metadata{}, fmt.Errorf("%w: %w", ErrDiscovery, err)
	case server.AuthorizationEndpoint == "" || server.TokenEndpoint == "":
		return metadata{}, fmt.Errorf("%w: %q lacks an authorization or token endpoint", ErrDiscovery, server.Issuer)
	case !slices.Contains(server.CodeChallengeMethodsSupported, "S256"):
		return metadata{}, fmt.Errorf("%w: %q does not offer PKCE with S256", ErrDiscovery, server.Issuer)
	}
	return metadata{resource, server}, nil
}

// findResource accepts metadata about the endpoint or its whole origin, with
// or without a trailing slash, and about nothing else.
func (h *Handler) findResource(ctx context.Context, advertised string) (*oauthex.ProtectedResourceMetadata, error) {
	origin, path := split(h.server)
	names := []string{origin + path, origin + path + "/"}
	if path != "" {
		names = append(names, origin, origin+"/")
	}
	locations := []string{advertised}
	if advertised == "" {
		wellKnown := origin + "/.well-known/oauth-protected-resource"
		locations = slices.Compact([]string{wellKnown + path, wellKnown})
	}

	var first error
	for _, location := range locations {
		for _, name := range names {
			resource, err := oauthex.GetProtectedResourceMetadata(ctx, location, name, h.getter)
			if err == nil {
				return resource, nil
			}
			if _, unreachable := errors.AsType[*url.Error](err); unreachable {
				return nil, err
			}
			first = cmp.Or(first, err)
		}
	}
	return nil, first
}

// findServer appends to the issuer's origin and never resolves against it,
// which would read a path that starts with two slashes as another host. Servers
// differ on whether such slashes stay in the well-known path, so it tries both.
func (h *Handler) findServer(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	parsed, err := url.Parse(issuer)
	if err != nil {
		return nil, err
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	origin, exact := split(parsed)
	short := strings.TrimSuffix("/"+strings.TrimLeft(exact, "/"), "/")

	var first error
	for _, path := range slices.Compact([]string{short, exact}) {
		for _, location := range slices.Compact([]string{oauth + path, openID + path, path + openID}) {
			server, err := oauthex.GetAuthServerMeta(ctx, origin+location, issuer, h.getter)
			if server != nil {
				return server, nil
			}
			first = cmp.Or(first, err)
		}
	}
	return nil, cmp.Or(first, fmt.Errorf("%q publishes no authorization server metadata", issuer))
}

// split returns the origin, and the path without trailing slashes.
func split(u *url.URL) (origin, path string) {
	return u.Scheme + "://" + strings.ToLower(u.Host), strings.TrimRight(u.EscapedPath(), "/")
}
