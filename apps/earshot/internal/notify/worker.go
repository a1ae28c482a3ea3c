package notify

import (
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// worker is what the settings say of the worker.
type worker struct {
	settings.Link
	bot    message.ID
	policy tool.Policy
	file   string
}

// findWorker reads only settings that a server has too, so it needs no token.
func findWorker(envFile string) (worker, error) {
	r, err := settings.Load(envFile, "worker.env")
	if err != nil {
		return worker{}, err
	}
	w := worker{Link: r.Link(), bot: r.ID("DISCORD_EXPECTED_BOT_ID"), policy: r.Policy(), file: r.File()}
	r.Require("MCP_EVENTS_OWNER", "the worker's owner, or name the worker's settings with --env-file")
	if w.Socket == "" {
		r.Require("MCP_EVENTS_STATE_DIR", "the worker's state folder")
	}
	return w, r.Err()
}

// explain adds a fix for a person to a refusal, whose own hint is written for an agent.
func (w worker) explain(err error, r tool.SayRequest) error {
	refusal, refused := errors.AsType[*tool.Refusal](err)
	if !refused {
		return err
	}
	name := program.Name()
	missing := feature.Notify &^ w.policy.Features
	if len(r.Files) > 0 {
		missing |= feature.Media &^ w.policy.Features
	}
	var fix string
	switch code := refusal.Code; {
	case code == tool.WritePreview:
		fix = "unset it in " + w.file + " and in the environment, and restart " + name
	case code == tool.ReplyChanged:
		fix = "give another --key, or none"
	case code == tool.LimitReached:
		fix = "send it again when the hour has passed"
	case code == tool.WorkerUnavailable && refusal.Retriable:
		fix = fmt.Sprintf("start it with `%s up`, or see `%s doctor`; %s", name, name, safeRepeat(r))
	case refusal.Retriable:
		fix = safeRepeat(r)
	case code == tool.DiscordUnavailable:
		fix = "see that you share a server with the bot and allow its DMs, and run `" + name + " doctor`"
	case missing != 0 && code != tool.WorkerUnavailable:
		fix = fmt.Sprintf("add %s to MCP_EVENTS_FEATURES in %s, and restart %s", missing, w.file, name)
	default:
		fix = fmt.Sprintf("restart %s, so that it runs this version with the settings in %s", name, w.file)
	}
	return fmt.Errorf("%w; %s", err, fix)
}

func safeRepeat(r tool.SayRequest) string {
	return fmt.Sprintf("a repeat with --key %q cannot send it twice", r.Key)
}

// unsent is the error for a message that the worker has recorded, and Discord has not confirmed.
func unsent(receipt tool.Receipt) error {
	if receipt.Status == tool.Failed {
		return fmt.Errorf("the message was refused by Discord (%s); mend that, and send it with another --key, or none",
			receipt.Reason)
	}
	return fmt.Errorf("the message may or may not be in Discord (%s); look there, and settle it with `%s review list`",
		receipt.Reason, program.Name())
}
