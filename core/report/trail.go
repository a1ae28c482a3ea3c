package report

import (
	"context"
	"maps"
	"slices"

	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
)

const trailName = "trail of events"

// ByWebhook is the way of an event whose webhook was acknowledged.
const ByWebhook feed.Way = "webhook"

// Trail is what became of events, by position. It lets a status find the few that went wrong without
// reading the whole log. No promise rests on it: a worker that is killed loses its latest additions.
type Trail struct {
	// Taken has the events that any agent got. It stays in one piece where the sets of Ways alternate.
	Taken Positions              `json:"taken,omitempty"`
	Ways  map[feed.Way]Positions `json:"ways,omitempty"`
	// Failed has the events to which Discord refused a reply. The ledger knows whether that still stands.
	Failed Positions `json:"failed,omitempty"`
}

// ReadTrail returns the stored trail, with what a running worker has yet to save. Ask the worker first,
// or a save in between is missed. unsaved may be nil.
func ReadTrail(ctx context.Context, store document.Store, unsaved *Trail) (Trail, error) {
	trail, err := document.Read[Trail](ctx, store, trailName)
	if unsaved != nil {
		trail.merge(*unsaved)
	}
	return trail, err
}

// TakenBy returns the ways by which agents got the event at a position.
func (t Trail) TakenBy(p event.Position) []feed.Way {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Ways)), func(way feed.Way) bool { return !t.Ways[way].Has(p) })
}

func (t *Trail) addWay(way feed.Way, stretches ...Stretch) {
	if t.Ways == nil {
		t.Ways = map[feed.Way]Positions{}
	}
	set := t.Ways[way]
	set.Add(stretches...)
	t.Ways[way] = set
}

// merge adds the other trail, and shares no memory with it.
func (t *Trail) merge(other Trail) {
	t.Taken.Add(other.Taken...)
	t.Failed.Add(other.Failed...)
	for way, set := range other.Ways {
		t.addWay(way, set...)
	}
}
