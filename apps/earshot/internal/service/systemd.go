//go:build unix

package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const unitName = "earshot.service"

// The unit has no sandbox, since the agent inside it must be able to do what its user can.
const unitText = `# %s
# Keep your own lines in a drop-in: systemctl --user edit earshot
[Unit]
Description=Earshot

[Service]
Type=exec
# The colon keeps a dollar sign as it is.
ExecStart=:%s
%sSyslogIdentifier=earshot
Restart=on-failure
RestartSec=5s
# 78 says that a restart cannot help.
RestartPreventExitStatus=78
# Only earshot up gets SIGTERM, and ends its children in order.
KillMode=mixed
TimeoutStopSec=%ds
# A command of the agent's that runs out of memory does not end the service.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

type systemd struct{ home string }

// file ignores XDG_CONFIG_HOME, since systemd seldom has the shell's value.
func (s systemd) file() string { return filepath.Join(s.home, ".config", "systemd", "user", unitName) }

func (systemd) render(j job) string {
	command := j.command
	if strings.ContainsAny(command[0], `"'\`) {
		// systemd refuses these in a program's path, however they are escaped, but takes them in an argument.
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
	}
	var words []string
	for _, word := range command {
		words = append(words, unitWord(word))
	}
	var environment strings.Builder
	for _, v := range j.environment {
		environment.WriteString("Environment=" + unitWord(v.name+"="+v.value) + "\n")
	}
	return fmt.Sprintf(unitText, mark, strings.Join(words, " "), &environment, stopSeconds)
}

var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`)

func unitWord(text string) string { return `"` + unitEscapes.Replace(text) + `"` }

func systemctl(ctx context.Context, args ...string) error {
	_, err := run(ctx, "systemctl", append([]string{"--user"}, args...)...)
	return err
}

func (systemd) reach(ctx context.Context) error {
	if err := systemctl(ctx, "show", "--property=Version"); err != nil {
		return fmt.Errorf("cannot reach systemd: %w\nIf this machine has it, log in as this user, not by su or sudo", err)
	}
	return nil
}

func (systemd) active(ctx context.Context) bool { return systemctl(ctx, "is-active", unitName) == nil }

func (s systemd) start(ctx context.Context) error {
	// Given a path, systemd links the unit if it looks in another folder. Enabling also reloads it.
	if err := systemctl(ctx, "enable", s.file()); err != nil {
		return err
	}
	return systemctl(ctx, "restart", unitName)
}

func (s systemd) remove(ctx context.Context) error {
	if err := systemctl(ctx, "disable", "--now", unitName); err != nil {
		return err
	}
	if err := os.Remove(s.file()); err != nil {
		return err
	}
	return systemctl(ctx, "daemon-reload")
}

func (systemd) advice(ctx context.Context) string {
	const log = "Its log:   journalctl --user -u earshot -f\n"
	linger, _ := run(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger")
	if linger == "Linger=yes" {
		return log + "Lingering is on, so it starts after a reboot without a login.\n"
	}
	return log + "To keep it running after you log out, and to start it after a reboot without a login, run:\n" +
		"  loginctl enable-linger\n"
}
