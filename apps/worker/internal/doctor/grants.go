//go:build unix

package doctor

import (
	"context"
	"fmt"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/grant"
)

// oldGrants finds the grants that a change of the access secret has not ended, because OAuth is off.
func (r *Report) oldGrants(ctx context.Context, s document.Store) {
	if r.keyWithoutOAuth == "" {
		return
	}
	check := r.check("grants")
	switch old, err := grant.NewAuthority(grant.Config{Store: s}).Foreign(ctx, r.keyWithoutOAuth); {
	case err != nil:
		check.fail(err.Error(), damaged)
	case len(old) > 0:
		check.note(
			fmt.Sprintf("OAuth grants that were approved with another access secret live on, with their subscriptions: %d. "+
				"A server without MCP_PUBLIC_URL does not end them", len(old)),
			"unless a second server has that secret, end each with "+program.Name()+" grants revoke ID; grants list has the ids")
	}
}
