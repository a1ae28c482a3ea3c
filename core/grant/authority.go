package grant

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/internal/wake"
)

const grantsName = "OAuth grants"

// Config is what an Authority needs. Logger is optional.
type Config struct {
	Store         document.Store
	Subscriptions Subscriptions
	Clock         clock.Clock // nil is the system's
	Random        io.Reader   // nil is crypto/rand.Reader; another must be safe for concurrent use and never fail
	Logger        *slog.Logger
}

// Authority keeps the grants. It is safe for concurrent use, and several may share a store.
type Authority struct {
	config  Config
	changed wake.Signal
}

var _ Keeper = (*Authority)(nil)

// NewAuthority returns an Authority.
func NewAuthority(config Config) *Authority {
	need.Fields{"Store": config.Store != nil}.Must("grant.Config")
	config.Clock, config.Random = need.Clock(config.Clock), need.Random(config.Random)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	return &Authority{config: config}
}

// Grant is the owner's approval of a client. It lasts until it is revoked.
type Grant struct {
	ID         string    `json:"id"`
	Client     string    `json:"client_id"`
	ClientName string    `json:"client_name"` // the client's own claim
	Redirect   string    `json:"redirect_uri"`
	Approved   time.Time `json:"approved"`
	Renewed    time.Time `json:"renewed,omitzero"` // when it last got tokens; zero until its code is exchanged
}

// book is the document of grants.
type book struct {
	Salt    string   `json:"salt"`
	KeyHash string   `json:"key_hash"`
	Wrong   recent   `json:"wrong"` // guesses
	Grants  []record `json:"grants"`
}

// record has all that its tokens need, so it does not depend on the registry.
type record struct {
	Grant
	Resource     string  `json:"resource"`
	ClientSecret string  `json:"client_secret_hash,omitempty"`
	Challenge    string  `json:"challenge"`
	Code         token   `json:"code"`
	Family       string  `json:"family_hash"` // of the part that all its refresh tokens share
	Refresh      string  `json:"refresh_hash"`
	Access       []token `json:"access"`
	Spent        []spent `json:"spent"` // refresh tokens, each followed by its successor
}

type token struct {
	Hash  string    `json:"hash"`
	Until time.Time `json:"until"`
}

func (b *book) serves(issuer Issuer) bool { return matches(b.KeyHash, b.Salt+issuer.Key) }

// adopt puts the issuer's secret in force, and ends the grants of any other.
func (b *book) adopt(issuer Issuer, source io.Reader) {
	if !b.serves(issuer) {
		b.Salt, b.Grants = random.Text(source), nil
		b.KeyHash = hash(b.Salt + issuer.Key)
	}
}

func (b *book) find(wanted func(record) bool) *record {
	if i := slices.IndexFunc(b.Grants, wanted); i >= 0 {
		return &b.Grants[i]
	}
	return nil
}

func (b *book) has(id string) bool { return b.find(func(r record) bool { return r.ID == id }) != nil }

func (b *book) end(id string) {
	b.Grants = slices.DeleteFunc(b.Grants, func(r record) bool { return r.ID == id })
}

func (a *Authority) read(ctx context.Context) (book, error) {
	return document.Read[book](ctx, a.config.Store, grantsName)
}

// errUnchanged leaves an update without a commit, and is no failure.
var errUnchanged = errors.New("the grants are unchanged")

// change updates the book. If grants have gone from it, their subscriptions and streams end.
func (a *Authority) change(ctx context.Context, change func(b *book, now time.Time) error) error {
	var ended []record
	err := document.Update(ctx, a.config.Store, grantsName, func(b *book) error {
		before := slices.Clone(b.Grants)
		err := change(b, a.config.Clock.Now())
		ended = slices.DeleteFunc(before, func(r record) bool { return r.Renewed.IsZero() || b.has(r.ID) })
		return err
	})
	if errors.Is(err, errUnchanged) {
		return a.Sweep(ctx) // this may be the retry of a call that ended a grant and then failed
	}
	if len(ended) == 0 {
		return err
	}
	a.Wake() // also after an error: the commit may have gone through
	for _, r := range ended {
		if err == nil {
			a.config.Logger.Info("grant ended", "grant", r.ID)
		}
	}
	return errors.Join(err, a.Sweep(context.WithoutCancel(ctx)))
}

// Announce implements [Keeper].
func (a *Authority) Announce(ctx context.Context, issuer Issuer) error {
	return a.change(ctx, func(b *book, _ time.Time) error {
		if len(b.Grants) == 0 || b.serves(issuer) {
			return errUnchanged
		}
		b.adopt(issuer, a.config.Random)
		return nil
	})
}

// Grants returns the grants that have tokens, the oldest first.
func (a *Authority) Grants(ctx context.Context) (grants []Grant, err error) {
	b, err := a.read(ctx)
	return b.withTokens(), err
}

// Foreign returns the grants that were approved with another access secret than the one with this [KeyOf].
func (a *Authority) Foreign(ctx context.Context, key string) ([]Grant, error) {
	b, err := a.read(ctx)
	if err != nil || b.serves(Issuer{Key: key}) {
		return nil, err
	}
	return b.withTokens(), nil
}

func (b *book) withTokens() (grants []Grant) {
	for _, r := range b.Grants {
		if !r.Renewed.IsZero() {
			grants = append(grants, r.Grant)
		}
	}
	return grants
}

// End revokes a grant by its id, and reports whether there was one.
func (a *Authority) End(ctx context.Context, id string) (found bool, err error) {
	err = a.change(ctx, func(b *book, _ time.Time) error {
		if found = b.has(id); !found {
			return errUnchanged
		}
		b.end(id)
		return nil
	})
	return found, err
}

// secret returns 256 random bits.
func (a *Authority) secret() string {
	return random.Text(a.config.Random) + random.Text(a.config.Random)
}
