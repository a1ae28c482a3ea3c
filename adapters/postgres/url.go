package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// The defaults of connect_timeout and pool_max_conns.
const (
	connectTimeout = 5 * time.Second
	connections    = 8
)

var (
	// A further @ may end a password that holds a bare /, ? or @, of which a part would pass for the host or database.
	urlShape  = regexp.MustCompile(`^(postgres(?:ql)?://)(?:[^@/?]*@)?([^@]*)$`)
	passwords = regexp.MustCompile(`(password=)[^&]*`)
)

// Describe names the host, port, database and search_path of a URL, and never its password.
func Describe(url string) string {
	config, err := parse(url)
	if err != nil {
		return "an invalid Postgres URL"
	}
	c := config.ConnConfig
	name := "postgres://" + net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) + "/" + c.Database
	if path := c.RuntimeParams["search_path"]; path != "" {
		name += "?search_path=" + path
	}
	return name
}

func parse(url string) (*pgxpool.Config, error) {
	parts := urlShape.FindStringSubmatch(url)
	if parts == nil {
		return nil, errors.New("the URL must look like postgres://user:password@host/database, with any other @, and any / or ? in the password, percent-encoded")
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx may quote the URL, so it is asked about one without secrets.
		if _, err := pgxpool.ParseConfig(parts[1] + passwords.ReplaceAllString(parts[2], "${1}x")); err != nil {
			return nil, fmt.Errorf("the URL is invalid: %w", err)
		}
		return nil, errors.New("the user or password in the URL is invalid; percent-encode its special characters")
	}
	c := config.ConnConfig
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "earshot")
	if !strings.Contains(parts[2], "pool_max_conns=") {
		config.MaxConns = connections
	}
	return config, nil
}
