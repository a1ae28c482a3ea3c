//go:build unix

package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const label = "earshot"

// launchd cannot tell exit code 78 from other failures, so it retries them all, and slowly. Without ProcessType it
// would throttle the agent's CPU and disk.
const plistText = `<?xml version="1.0" encoding="UTF-8"?>
<!-- %s -->
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>WorkingDirectory</key>%s
	<key>StandardOutPath</key>%[6]s
	<key>StandardErrorPath</key>%[6]s
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>60</integer>
	<key>ExitTimeOut</key><integer>%d</integer>
	<key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`

type launchd struct{ home string }

func (l launchd) file() string {
	return filepath.Join(l.home, "Library", "LaunchAgents", label+".plist")
}
func (l launchd) log() string { return filepath.Join(l.home, "Library", "Logs", "earshot.log") }

func (launchd) domain() string   { return "gui/" + strconv.Itoa(os.Getuid()) }
func (l launchd) target() string { return l.domain() + "/" + label }

func (l launchd) render(j job) string {
	var arguments, environment strings.Builder
	for _, word := range j.command {
		fmt.Fprintf(&arguments, "\t\t%s\n", plistString(word))
	}
	for _, v := range j.environment {
		fmt.Fprintf(&environment, "\t\t<key>%s</key>%s\n", v.name, plistString(v.value))
	}
	return fmt.Sprintf(plistText, mark, label, &arguments, &environment, plistString(l.home), plistString(l.log()),
		stopSeconds)
}

func plistString(text string) string { return "<string>" + html.EscapeString(text) + "</string>" }

func launchctl(ctx context.Context, args ...string) error {
	_, err := run(ctx, "launchctl", args...)
	return err
}

func (l launchd) reach(ctx context.Context) error {
	if err := launchctl(ctx, "print", l.domain()); err != nil {
		return fmt.Errorf("cannot reach launchd: %w\nLog in at this Mac's screen first, and do not use sudo", err)
	}
	return nil
}

func (l launchd) active(ctx context.Context) bool {
	said, _ := run(ctx, "launchctl", "print", l.target())
	return strings.Contains(said, "state = running")
}

func (l launchd) start(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(l.log()), 0o700); err != nil {
		return err
	}
	if err := l.unload(ctx); err != nil {
		return err
	}
	if err := launchctl(ctx, "enable", l.target()); err != nil {
		return err
	}
	return launchctl(ctx, "bootstrap", l.domain(), l.file())
}

func (l launchd) remove(ctx context.Context) error {
	if err := l.unload(ctx); err != nil {
		return err
	}
	return os.Remove(l.file())
}

// unload waits until launchd has forgotten the service, since bootout may return sooner and bootstrap then fails.
func (l launchd) unload(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	loaded := func() bool { return launchctl(ctx, "print", l.target()) == nil }
	if !loaded() {
		return ctx.Err()
	}
	const inProgress = 36
	if err := launchctl(ctx, "bootout", l.target()); err != nil && exitCode(err) != inProgress {
		return err
	}
	for loaded() {
		time.Sleep(100 * time.Millisecond)
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("the service has not stopped: %w", err)
	}
	return nil
}

func (launchd) advice(context.Context) string {
	return "Its log:   tail -f ~/Library/Logs/earshot.log\nIt starts when you log in, and runs until you log out.\n"
}
