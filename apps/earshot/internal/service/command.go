// Package service installs `earshot up` as a systemd user unit or a launchd agent.
package service

import (
	"context"
	"errors"
)

// Command is `earshot service`.
type Command struct {
	Install   install   `cmd:"" help:"Run 'earshot up' in the background, now and after a reboot."`
	Uninstall uninstall `cmd:"" help:"Stop the service and remove it. Settings and messages stay."`
}

type install struct{}

func (install) Run(context.Context) error { return errors.ErrUnsupported }

type uninstall struct{}

func (uninstall) Run(context.Context) error { return errors.ErrUnsupported }
