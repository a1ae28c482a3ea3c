// Package discord connects core to Discord's gateway and REST API, version 10.
//
// REST calls go through discordgo, with its retries and its waiting switched off. The gateway
// connection is our own, because discordgo's hides close codes and op 9, and can deadlock.
//
// This package is for users of the library.
package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"golang.org/x/time/rate"

	"github.com/earshot-mcp/earshot/core/message"
)

const apiVersion = "10"

// Config is what a Client needs. Only Token is required.
type Config struct {
	Token   string // with or without "Bot "
	APIURL  string // the REST base, without a version
	Version string // Earshot's, for the User-Agent
	Logger  *slog.Logger
}

// Client is one bot's access to Discord. It is safe for concurrent use.
type Client struct {
	api    *discordgo.Session // never opened
	base   string
	log    *slog.Logger
	timing timing
	// backlogSize bounds the bytes of the events that wait for a callback.
	backlogSize int
	// fileOrigin is the origin of an APIURL that was set. Files may come from there too.
	fileOrigin string

	pooled       *http.Transport
	pace         *pacer
	limits       limits
	blocks       blocks
	skew         message.Skew
	directory    directory
	lacksContent atomic.Bool // the switch for Message Content was off at the latest look

	tokenGood   context.Context // ends when Discord refuses the token
	refuseToken context.CancelFunc
	identified  time.Time // when Listen last sent Identify
}

var (
	_ message.History = (*Client)(nil)
	_ message.Sender  = (*Client)(nil)
	_ message.Locator = (*Client)(nil)
	_ message.Typist  = (*Client)(nil)
	_ message.Gateway = (*Client)(nil)

	_ message.Fetcher     = (*Client)(nil)
	_ message.Downloader  = (*Client)(nil)
	_ message.VenueFinder = (*Client)(nil)

	_ message.Editor        = (*Client)(nil)
	_ message.Reactor       = (*Client)(nil)
	_ message.ClickAnswerer = (*Client)(nil)
)

// timing holds the waits that tests shorten.
type timing struct {
	request      time.Duration // for one REST call
	stall        time.Duration // how long a file's host may send nothing
	handshake    time.Duration // for each step towards READY or RESUMED, and for a write
	firstBackoff time.Duration
	lastBackoff  time.Duration
	stable       time.Duration // a link that lasts this long clears the backoff
	invalidated  time.Duration // the pause after op 9, before jitter
	identifyGap  time.Duration
	farewell     time.Duration // how long a Listen that is ending waits for a callback
}

var standardTiming = timing{
	request:      15 * time.Second,
	stall:        10 * time.Second,
	handshake:    15 * time.Second,
	firstBackoff: 250 * time.Millisecond,
	lastBackoff:  30 * time.Second,
	stable:       30 * time.Second,
	invalidated:  2 * time.Second,
	identifyGap:  5 * time.Second,
	farewell:     time.Second,
}

// New checks the configuration. It makes no request.
func New(cfg Config) (*Client, error) {
	token := strings.TrimPrefix(strings.TrimSpace(cfg.Token), "Bot ")
	if token == "" || token == "Bot" {
		return nil, errors.New("the bot token is empty")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the bot token holds white space or a character that is not printable ASCII")
	}
	base, err := url.Parse(cmp.Or(cfg.APIURL, "https://discord.com/api"))
	if err != nil || (base.Scheme != "https" && base.Scheme != "http") || base.Host == "" ||
		base.User != nil || strings.ContainsAny(cfg.APIURL, "?#") {
		return nil, errors.New("the Discord API URL must be http or https, with a host and without credentials, query or fragment")
	}
	api, err := discordgo.New("Bot " + token)
	if err != nil {
		return nil, fmt.Errorf("set up discordgo: %w", err)
	}
	api.LogLevel = discordgo.LogError - 1 // its lines can hold the token and message text
	api.MaxRestRetries = 0
	api.ShouldRetryOnRateLimit = false
	api.UserAgent = "DiscordBot (https://github.com/earshot-mcp/earshot, " + cmp.Or(cfg.Version, "dev") + ")"

	c := &Client{
		api:         api,
		base:        base.JoinPath("v" + apiVersion).String(),
		log:         cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		timing:      standardTiming,
		backlogSize: standardBacklog,
		pooled:      newTransport(),
		pace:        newPacer(),
		limits: limits{
			invalid:          rate.NewLimiter(invalidRate, invalidBurst),
			invalidTokenless: rate.NewLimiter(tokenlessRate, tokenlessBurst),
		},
	}
	if cfg.APIURL != "" {
		c.fileOrigin = originOf(base)
	}
	c.tokenGood, c.refuseToken = context.WithCancel(context.Background())
	return c, nil
}

// Now returns Discord's time: the local clock, corrected only as far as the Date headers of the
// latest answers require.
func (c *Client) Now() time.Time { return c.skew.At(time.Now()) }

// Unauthorized is closed when Discord first refuses the bot token. No request is made after that.
func (c *Client) Unauthorized() <-chan struct{} { return c.tokenGood.Done() }
