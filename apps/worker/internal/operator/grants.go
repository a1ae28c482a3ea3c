//go:build unix

package operator

import (
	"context"
	"strings"
	"time"
)

// Grant is the owner's approval of an OAuth client.
type Grant struct {
	ID         string    `json:"id"`
	ClientName string    `json:"client_name"` // the client's own claim
	Host       string    `json:"redirect_host"`
	Approved   time.Time `json:"approved"`
	Renewed    time.Time `json:"renewed"`
}

// ListGrants returns the grants, the oldest first.
func (o *Installation) ListGrants(ctx context.Context) ([]Grant, error) {
	all, err := o.Grants.Grants(ctx)
	listed := make([]Grant, len(all))
	for i, g := range all {
		listed[i] = Grant{g.ID, g.ClientName, hostOf(g.Redirect), g.Approved, g.Renewed}
	}
	return listed, err
}

// EndGrant revokes a grant, with its tokens, subscriptions and streams.
func (o *Installation) EndGrant(ctx context.Context, prefix string) (Grant, error) {
	all, err := o.ListGrants(ctx)
	if err != nil {
		return Grant{}, err
	}
	g, err := pick("grant", all, func(g Grant) string { return g.ID }, strings.TrimSpace(prefix))
	if err != nil {
		return Grant{}, err
	}
	_, err = o.Grants.End(ctx, g.ID)
	return g, o.wake(ctx, err)
}
