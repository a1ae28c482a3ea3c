package reply

import (
	"time"

	"github.com/earshot-mcp/earshot/core/tool"
)

// QuotaWindow is the time over which asks and notifications are counted, and so the least for which they are kept.
const QuotaWindow = time.Hour

// quota is what stops an agent in a loop from flooding a phone.
func (e Entry) quota() Quota {
	switch e.Kind {
	case tool.Post:
		return Quota{Max: 50, Kind: e.Kind}
	case tool.Notify:
		return Quota{Max: 60, Kind: e.Kind, Since: e.Created.Add(-QuotaWindow)}
	case tool.Ask:
		return Quota{Max: 600, Kind: e.Kind, Since: e.Created.Add(-QuotaWindow)}
	}
	return Quota{}
}

func (q Quota) refusal() error {
	switch q.Kind {
	case tool.Post:
		return tool.Refuse(tool.LimitReached, "an event takes %d posts", q.Max)
	case tool.Ask:
		return tool.Refuse(tool.LimitReached, "there may be %d new asks an hour", q.Max)
	}
	return tool.Refuse(tool.LimitReached, "there may be %d new notifications an hour", q.Max)
}
