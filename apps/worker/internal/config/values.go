package config

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"os/user"
	"regexp"
	"strconv"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

var tokenForm = regexp.MustCompile(`^(?i:bot +)?([!-~]+)$`)

func readToken(r *settings.Reader) string {
	token := r.Secret("DISCORD_TOKEN")
	if match := tokenForm.FindStringSubmatch(token); match != nil {
		return match[1]
	}
	if token != "" || r.Text("DISCORD_TOKEN_FILE") != "" {
		r.Wrong("DISCORD_TOKEN", "must be one word of plain characters; copy it again from the developer portal")
	} else {
		r.Require("DISCORD_TOKEN", "the token from the Bot page of Discord's developer portal")
	}
	return ""
}

var versionedPath = regexp.MustCompile(`/v\d+$`)

func readAPIURL(r *settings.Reader) string {
	text := strings.TrimRight(cmp.Or(r.Text("DISCORD_API_URL"), "https://discord.com/api"), "/")
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || versionedPath.MatchString(u.Path) {
		r.Wrong("DISCORD_API_URL", "must be an HTTP or HTTPS URL without the API version, such as https://discord.com/api")
	}
	return text
}

func readCIDRs(r *settings.Reader) (ranges []netip.Prefix) {
	const name = "MCP_EVENTS_CALLBACK_ALLOW_CIDRS"
	for i, item := range r.List(name) {
		prefix, err := netip.ParsePrefix(item)
		if err != nil {
			r.Wrong(name, "must be ranges such as 192.168.1.0/24 with commas between them; item %d is not one", i+1)
			break
		}
		ranges = append(ranges, prefix)
	}
	return ranges
}

func readGroup(r *settings.Reader) int {
	const name = "MCP_EVENTS_SOCKET_GROUP"
	text := r.Text(name)
	if group, err := user.LookupGroup(text); text != "" && err == nil {
		text = group.Gid
	}
	gid, err := strconv.ParseUint(text, 10, 31)
	if err == nil {
		return int(gid)
	}
	if text != "" {
		r.Wrong(name, "must be the name or number of a group on this machine")
	}
	return NoGroup
}

// IsPostgres reports whether text is written as a Postgres URL.
func IsPostgres(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

func readDatabaseURL(r *settings.Reader) string {
	const name = "MCP_EVENTS_DATABASE_URL"
	text := r.Secret(name)
	if text != "" && !IsPostgres(text) {
		r.Wrong(name, "must be a URL such as postgres://user:password@host/database; unset it for SQLite")
	}
	return text
}

func readKey(r *settings.Reader) string {
	const name = "MCP_EVENTS_ENCRYPTION_KEY"
	key := r.Secret(name)
	if len(key) < 32 && (key != "" || r.Text(name+"_FILE") != "") {
		r.Wrong(name, "must be a secret of 32 characters or more, such as the output of: openssl rand -hex 32")
	}
	return key
}

func readMetricsAddr(r *settings.Reader) string {
	const name = "MCP_EVENTS_METRICS_ADDR"
	text := r.Text(name)
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); text != "" && err != nil {
		r.Wrong(name, "must be an address with a port, such as 127.0.0.1:9464")
	}
	return text
}
