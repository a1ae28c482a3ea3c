package grant

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/internal/random"
)

const (
	guessesPerMinute = 5
	maxGrants        = 100
	codeLife         = 5 * time.Minute
)

var challengeForm = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)

// CheckChallenge returns an *Error unless the text can be a PKCE challenge made by S256.
func CheckChallenge(challenge string) error {
	if !challengeForm.MatchString(challenge) {
		return InvalidRequest.Errorf("code_challenge is required, and must be the SHA-256 of the verifier in base64url")
	}
	return nil
}

// Approve implements [Keeper]. At the limit of wrong guesses the right one is refused too, or the
// limit would hide nothing. Grants that exist are not affected.
func (a *Authority) Approve(ctx context.Context, issuer Issuer, approval Approval) (string, error) {
	c, err := a.clientFor(ctx, approval.Client, approval.Redirect)
	if err = cmp.Or(err, CheckChallenge(approval.Challenge)); err != nil {
		return "", err
	}
	right, code := matches(hash(issuer.Key), approval.Guess), a.secret()
	err = a.change(ctx, func(b *book, now time.Time) error {
		if b.Wrong.count(now) >= guessesPerMinute {
			return SlowDown.Errorf("there have been %d wrong secrets within a minute; wait a minute, and try again", guessesPerMinute)
		}
		if !right {
			b.Wrong = append(b.Wrong, now)
			return nil
		}
		b.adopt(issuer, a.config.Random)
		b.makeRoom(now)
		b.Grants = append(b.Grants, record{
			Grant:    Grant{ID: "grant_" + random.Text(a.config.Random)[:16], Client: c.ID, ClientName: c.Name, Redirect: approval.Redirect, Approved: now},
			Resource: issuer.Resource, ClientSecret: c.SecretHash, Challenge: approval.Challenge, Code: token{hash(code), now.Add(codeLife)},
		})
		return nil
	})
	if err != nil {
		return "", err
	}
	if !right {
		a.config.Logger.Warn("a wrong secret was typed on the consent page")
		return "", AccessDenied.Errorf("that is not the access secret")
	}
	return code, document.Update(ctx, a.config.Store, clientsName, func(r *registry) error {
		c.Approved = true
		r.put(c)
		return nil
	})
}

// makeRoom drops codes that were never used and, at the limit, the grant that was unused for longest.
// Only the owner gets this far.
func (b *book) makeRoom(now time.Time) {
	b.Grants = slices.DeleteFunc(b.Grants, func(r record) bool { return r.Renewed.IsZero() && !now.Before(r.Code.Until) })
	if len(b.Grants) >= maxGrants {
		b.end(slices.MinFunc(b.Grants, func(x, y record) int { return x.Renewed.Compare(y.Renewed) }).ID)
	}
}
