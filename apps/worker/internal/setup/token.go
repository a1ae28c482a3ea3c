//go:build unix

package setup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/core/message"
)

// maxToken is many times the length of a token.
const maxToken = 1024

var (
	tokenForm = regexp.MustCompile(`^(?i:bot +)?([!-~]+)$`)
	errToken  = errors.New("copy it from the Bot page of Discord's developer portal, where Reset Token shows a new one")
)

// bot is an account whose token Discord has accepted.
type bot struct {
	discord.User
	client *discord.Client
	token  string
}

// signIn tries the token that was given. On a terminal it then asks until one is accepted. The present
// token is the default, since Discord shows none twice.
func signIn(ctx context.Context, c *console, fromStdin bool, present, api string) (bot, error) {
	token, err := givenToken(ctx, fromStdin)
	prompt := "Bot token (not shown): "
	switch {
	case err != nil:
		return bot{}, err
	case token == "" && present != "" && !c.interactive:
		token = present
	case present != "":
		prompt = "Bot token (not shown; Enter keeps the present one): "
	case token == "" && !c.interactive:
		return bot{}, errors.New("no bot token was given, and there is no terminal to ask on; " +
			"set DISCORD_TOKEN or DISCORD_TOKEN_FILE, or pipe it in with --token-stdin")
	case token == "":
		c.say("Make an application at https://discord.com/developers/applications, and copy the token from its Bot page.")
	}
	for ; ; token = "" {
		if token == "" {
			if token, err = c.askSecret(ctx, prompt); err != nil {
				return bot{}, err
			}
		}
		b, err := tryToken(ctx, cmp.Or(token, present), api)
		if !c.interactive || !errors.Is(err, errToken) {
			return b, err
		}
		c.say("No luck: %v.", err)
	}
}

func givenToken(ctx context.Context, fromStdin bool) (string, error) {
	token, path := strings.TrimSpace(os.Getenv("DISCORD_TOKEN")), strings.TrimSpace(os.Getenv("DISCORD_TOKEN_FILE"))
	switch {
	case fromStdin && term.IsTerminal(int(os.Stdin.Fd())):
		return "", errors.New("--token-stdin needs a pipe or a file, since a terminal would show the token; leave it out to be asked")
	case fromStdin:
		return await(ctx, func() (string, error) { return firstLine(os.Stdin, "standard input") })
	case path == "":
		return token, nil
	case token != "":
		return "", errors.New("DISCORD_TOKEN is set together with DISCORD_TOKEN_FILE; keep one")
	}
	file, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok { // the path is left out: it may be the token itself
		return "", fmt.Errorf("DISCORD_TOKEN_FILE names a file that cannot be read: %w", failure.Err)
	}
	defer file.Close()
	return firstLine(file, "DISCORD_TOKEN_FILE")
}

func firstLine(source io.Reader, name string) (string, error) {
	line, err := bufio.NewReader(io.LimitReader(source, maxToken)).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("read the token from %s: %w", name, err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	if token == "" || len(line) == maxToken {
		return "", fmt.Errorf("the first line of %s is empty or too long for a token; %w", name, errToken)
	}
	return token, nil
}

// tryToken wraps errToken if another token could mend the failure.
func tryToken(ctx context.Context, text, api string) (bot, error) {
	match := tokenForm.FindStringSubmatch(text)
	if match == nil {
		return bot{}, fmt.Errorf("a token is one word of plain characters; %w", errToken)
	}
	client, err := discord.New(discord.Config{Token: match[1], APIURL: api, Version: program.Version(), Logger: program.Logger(slog.LevelWarn)})
	if err != nil {
		return bot{}, fmt.Errorf("%s: %w", apiURL, err)
	}
	me, err := patiently(ctx, client.Me)
	switch {
	case err == nil && me.Bot:
		return bot{me, client, match[1]}, nil
	case err == nil:
		return bot{}, fmt.Errorf("the token is not a bot's; %w", errToken)
	case message.FaultOf(err).Kind == message.Unauthorized:
		return bot{}, fmt.Errorf("the token was refused by Discord; %w", errToken)
	}
	return bot{}, fmt.Errorf("cannot learn whose token this is (check the network, and %s if it is set): %w", apiURL, err)
}
