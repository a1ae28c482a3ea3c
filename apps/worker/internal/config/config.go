// Package config is the worker's settings.
package config

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/worker"
)

// NoGroup is the SocketGroup of a socket that only the worker's own user may open.
const NoGroup = -1

const day = 24 * time.Hour

// Config is the checked settings. docs/configuration.md says what each means.
type Config struct {
	settings.Link
	SocketGroup int

	Token  string
	APIURL string
	Scope  inbox.Scope
	Policy tool.Policy

	OnlySubscribed bool
	MaxRecords     int
	Retention      time.Duration
	Backfill       time.Duration
	Typing         bool

	MaxRecipients int
	RetryWindow   time.Duration
	AllowLoopback bool
	AllowCIDRs    []netip.Prefix

	DatabaseURL   string    // empty for SQLite
	OwnStore      *OwnStore // nil unless the program brings one
	EncryptionKey string

	MetricsAddr string
	LogLevel    slog.Level
	Retired     settings.Retired
}

// OwnStore is a store that the program opens itself, in place of the one that the settings would choose.
type OwnStore struct {
	Name string
	Open func(ctx context.Context, stateDir string, create bool) (worker.Store, error)
}

// Source is what a Config is made from, beside the environment.
type Source struct {
	EnvFile  string // empty for the default one
	OwnStore *OwnStore
}

// Load reads the environment and the settings file.
func Load(source Source) (Config, error) { return load(source, true) }

// LoadOffline is Load for a command that does not call Discord, and so needs no token.
func LoadOffline(source Source) (Config, error) { return load(source, false) }

func load(source Source, online bool) (Config, error) {
	r, err := settings.Load(source.EnvFile, "worker.env")
	if err != nil {
		return Config{}, program.Lasting(err)
	}
	var token string
	if online {
		token = readToken(r)
	}
	c := read(r)
	c.Token, c.OwnStore = token, source.OwnStore
	if c.OwnStore != nil && c.DatabaseURL != "" {
		r.Wrong("MCP_EVENTS_DATABASE_URL", "would have no effect, since this program opens its own store; unset it")
	}
	return c, program.Lasting(r.Err())
}

func read(r *settings.Reader) Config {
	r.Require("DISCORD_EXPECTED_BOT_ID", "the bot's user id")
	r.Require("MCP_EVENTS_AUTHOR_ID", "the id of the Discord user whose DMs count")
	r.Require("MCP_EVENTS_OWNER", "any name for yourself, the same as on the server")
	r.Require("MCP_EVENTS_STATE_DIR", "a private folder for the store, such as ~/.local/state/earshot")
	c := Config{
		Link:        r.Link(),
		SocketGroup: readGroup(r),
		APIURL:      readAPIURL(r),
		Scope: inbox.Scope{
			Bot:            r.ID("DISCORD_EXPECTED_BOT_ID"),
			Author:         r.ID("MCP_EVENTS_AUTHOR_ID"),
			Pairing:        r.ID("MCP_EVENTS_PAIRING_ID"),
			Guild:          r.ID("MCP_EVENTS_GUILD_ID"),
			MentionAuthors: r.IDs("MCP_EVENTS_MENTION_AUTHOR_IDS"),
		},
		Policy:         r.Policy(),
		OnlySubscribed: r.Word("MCP_EVENTS_RECORD", "always", "subscribed") == "subscribed",
		MaxRecords:     r.Int("MCP_EVENTS_MAX_RECORDS", worker.DefaultMaxRecords, 100, 10_000_000),
		Retention:      day * time.Duration(r.Int("MCP_EVENTS_RETENTION_DAYS", int(worker.DefaultRetention/day), 1, 90)),
		Backfill:       r.Duration("MCP_EVENTS_BACKFILL", worker.DefaultLookBack, 0),
		Typing:         r.Bool("MCP_EVENTS_TYPING", true),
		MaxRecipients:  r.Int("MCP_EVENTS_MAX_RECIPIENTS", worker.DefaultMaxRecipients, 1, 50),
		RetryWindow:    r.Duration("MCP_EVENTS_RETRY_WINDOW", time.Hour, time.Second),
		AllowLoopback:  r.Bool("MCP_EVENTS_ALLOW_INSECURE_LOCALHOST", false),
		AllowCIDRs:     readCIDRs(r),
		DatabaseURL:    readDatabaseURL(r),
		EncryptionKey:  readKey(r),
		MetricsAddr:    readMetricsAddr(r),
		LogLevel:       r.LogLevel(),
		Retired:        r.Retired(),
	}
	c.Scope.Features = c.Policy.Features
	c.Policy.AllowDMs = true // MCP_ALLOW_USER_SCOPED is the server's to apply

	if c.Scope.Author != 0 && c.Scope.Author == c.Scope.Bot {
		r.Wrong("MCP_EVENTS_AUTHOR_ID", "is the bot's id; set it to your own user id")
	}
	if c.Scope.Guild != 0 && len(c.Policy.Guilds) > 0 && !slices.Contains(c.Policy.Guilds, c.Scope.Guild) {
		r.Wrong("MCP_EVENTS_GUILD_ID", "is not in ALLOWED_GUILDS; add it there")
	}
	if c.StateDir != "" && c.Socket != c.DefaultSocket() && r.Text("MCP_EVENTS_SOCKET_GROUP") == "" {
		r.Wrong("MCP_EVENTS_SOCKET", "must be worker.sock in MCP_EVENTS_STATE_DIR; unset it, or set MCP_EVENTS_SOCKET_GROUP to let it lie elsewhere")
	}
	return c
}
