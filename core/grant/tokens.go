package grant

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	accessPrefix = "eat_"
	accessLife   = time.Hour
	maxTokens    = 8 // access tokens that a grant remembers
)

// Exchange implements [Keeper].
func (a *Authority) Exchange(ctx context.Context, issuer Issuer, exchange Exchange) (Tokens, error) {
	code := hash(exchange.Code)
	tokens := Tokens{Access: accessPrefix + a.secret(), Refresh: "ert_" + a.secret() + "." + a.secret()}
	wanted := func(r record) bool { return r.Code.Hash == code }
	return a.issue(ctx, issuer, exchange.Client, wanted, func(r *record, now time.Time) (_ Tokens, stolen bool, err error) {
		switch {
		case !matches(r.Challenge, exchange.Verifier):
			err = InvalidGrant.Errorf("code_verifier does not match the code_challenge")
		case exchange.Redirect != "" && exchange.Redirect != r.Redirect:
			err = InvalidGrant.Errorf("redirect_uri is not the one that the code was sent to")
		case !now.Before(r.Code.Until):
			err = InvalidGrant.Errorf("the code has expired")
		case !r.Renewed.IsZero():
			stolen, err = true, InvalidGrant.Errorf("the code has been used before, so its grant has ended")
		}
		return tokens, stolen, err
	})
}

// issue gives the wanted grant the tokens that judge returns, and ends the grant if judge finds it stolen.
func (a *Authority) issue(
	ctx context.Context, issuer Issuer, client Credentials,
	wanted func(record) bool, judge func(*record, time.Time) (_ Tokens, stolen bool, err error),
) (Tokens, error) {
	var tokens Tokens
	var theft error
	err := a.change(ctx, func(b *book, now time.Time) error {
		r := b.find(wanted)
		if r == nil || !b.serves(issuer) || r.Resource != issuer.Resource {
			return InvalidGrant.Errorf("the code or token is unknown, or its grant has ended")
		}
		if err := r.authenticate(client); err != nil {
			return err
		}
		issued, stolen, err := judge(r, now)
		switch {
		case stolen:
			theft = err
			b.end(r.ID)
			return nil
		case err != nil:
			return err
		}
		tokens = issued
		access := token{hash(tokens.Access), now.Add(accessLife)}
		r.Renewed, r.Family, r.Refresh = now, hash(familyOf(tokens.Refresh)), hash(tokens.Refresh)
		r.Access = remember(slices.DeleteFunc(r.Access, func(t token) bool { return t.Hash == access.Hash }), access)
		return nil
	})
	if err = cmp.Or(err, theft); err != nil {
		return Tokens{}, err
	}
	tokens.ExpiresIn = int(accessLife.Seconds())
	return tokens, nil
}

// Revoke implements [Keeper].
func (a *Authority) Revoke(ctx context.Context, client Credentials, token string) error {
	hashed, family := hash(token), hash(familyOf(token))
	return a.change(ctx, func(b *book, _ time.Time) error {
		r := b.find(func(r record) bool { return r.Family == family || !until(r.Access, hashed).IsZero() })
		if r == nil {
			return errUnchanged
		}
		if client.ID == "" { // a public client is known by its token
			client.ID = r.Client
		}
		err := r.authenticate(client)
		if err == nil {
			b.end(r.ID)
		}
		return err
	})
}

// Verify implements [Keeper].
func (a *Authority) Verify(ctx context.Context, issuer Issuer, access string) (string, error) {
	b, err := a.read(ctx)
	if err != nil {
		return "", err
	}
	hashed, now := hash(access), a.config.Clock.Now()
	r := b.find(func(r record) bool { return now.Before(until(r.Access, hashed)) })
	if r == nil || !b.serves(issuer) || r.Resource != issuer.Resource {
		return "", InvalidToken.Errorf("the access token is unknown, expired or revoked")
	}
	return r.ID, nil
}

func (r *record) authenticate(client Credentials) error {
	switch {
	case client.ID != r.Client:
		return InvalidGrant.Errorf("the code or token belongs to another client_id")
	case r.ClientSecret != "" && !matches(r.ClientSecret, client.Secret):
		return InvalidClient.Errorf("the client secret is wrong")
	}
	return nil
}

// until returns the time of the token with that hash, or zero.
func until(tokens []token, hashed string) time.Time {
	if i := slices.IndexFunc(tokens, func(t token) bool { return t.Hash == hashed }); i >= 0 {
		return tokens[i].Until
	}
	return time.Time{}
}

func remember(tokens []token, t token) []token {
	return append(tokens[max(0, len(tokens)+1-maxTokens):], t)
}
