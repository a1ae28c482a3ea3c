package grant

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"
)

// repeatSpan is how long a spent refresh token still works once its successor has been used. Until the
// successor is used the spent token works without limit, since the answer may never have arrived.
const repeatSpan = 2 * time.Minute

// maxSpent is how many spent tokens of a grant can work at once.
const maxSpent = 32

// spent is a refresh token that has been used.
type spent struct {
	token
	// Seed and the token itself give its successor. So every repeat gets the same successor, though none is
	// stored, and a thief cannot start a line of tokens beside the client's. An older worker stores no seed.
	Seed string `json:"seed,omitempty"`
}

// Refresh implements [Keeper]. Clients refresh several times at once, and again after a timeout, so a
// token that was spent lately is answered with the grant's current one.
func (a *Authority) Refresh(ctx context.Context, issuer Issuer, client Credentials, refresh string) (Tokens, error) {
	family, seed := familyOf(refresh), a.secret()
	wanted := func(r record) bool { return matches(r.Family, family) }
	return a.issue(ctx, issuer, client, wanted, func(r *record, now time.Time) (_ Tokens, stolen bool, err error) {
		if matches(r.Refresh, refresh) && !r.spend(seed, now) {
			return Tokens{Access: r.Spent[0].successors(refresh, now).Access, Refresh: refresh}, false, nil
		}
		i := slices.IndexFunc(r.Spent, func(s spent) bool { return matches(s.Hash, refresh) })
		if i < 0 || r.lapsed(i, now) {
			return Tokens{}, true, InvalidGrant.Errorf("the refresh token was replaced earlier, so its grant has ended")
		}
		var tokens Tokens
		tokens.Refresh = refresh
		for _, s := range r.Spent[i:] {
			if s.Seed == "" {
				return Tokens{}, false, InvalidGrant.Errorf("the refresh token has been used before")
			}
			tokens = s.successors(tokens.Refresh, now)
		}
		return tokens, false, nil
	})
}

// spend retires the current refresh token, which starts the last minutes of the one before it. It
// declines while maxSpent others still work, since to forget one would make its use look like theft.
func (r *record) spend(seed string, now time.Time) (done bool) {
	if len(r.Spent) >= maxSpent && now.Before(r.Spent[0].Until) {
		return false
	}
	end := now.Add(repeatSpan)
	if n := len(r.Spent); n > 0 && r.Spent[n-1].Seed != "" {
		r.Spent[n-1].Until = end
	}
	for len(r.Spent) > 0 && !now.Before(r.Spent[0].Until) { // from the front alone, so that the line has no hole
		r.Spent = r.Spent[1:]
	}
	r.Spent = append(r.Spent, spent{token{r.Refresh, end}, seed})
	return true
}

// lapsed reports whether a use of the i-th spent token counts as theft.
func (r *record) lapsed(i int, now time.Time) bool {
	successorUnused := i == len(r.Spent)-1 && r.Spent[i].Seed != ""
	return !successorUnused && !now.Before(r.Spent[i].Until)
}

// successors returns the tokens that the spent one buys. Repeats within a minute also share their access
// token, so that many of them do not push one another's out of the grant.
func (s spent) successors(refresh string, now time.Time) Tokens {
	derive := func(purpose string) string {
		mac := hmac.New(sha256.New, []byte(refresh))
		mac.Write([]byte(s.Seed + " " + purpose))
		return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
	}
	return Tokens{
		Access:  accessPrefix + derive("access "+strconv.FormatInt(now.Unix()/60, 10)),
		Refresh: familyOf(refresh) + "." + derive("refresh"),
	}
}

// familyOf returns the secret that begins each refresh token of a grant. By it a spent one is known
// however old it is, so a thief cannot hide by refreshing often.
func familyOf(refresh string) string {
	family, _, _ := strings.Cut(refresh, ".")
	return family
}
