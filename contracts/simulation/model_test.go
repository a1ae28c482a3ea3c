package simulation

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// model remembers every entry that any log has held. A restore forks the log, so they form a tree.
type model struct {
	log      *event.Log // only spells cursors
	nodes    map[string]*node
	gaps     []*node
	restores []time.Time
	backups  []time.Time // when the backup of each restore was taken
	backedUp time.Time
	// What the operator was told, by conversation.
	losses, timeouts map[message.ID][]time.Time
}

type node struct {
	event.Entry
	parent *node
	said   *said // nil for a gap
	at     time.Time
	pruned time.Time // when cleanup first removed it

	trigger     inbox.Trigger
	awaited     *bool // see awaitedOpener
	fromHistory bool  // history had shown its message as one that counts
}

func newModel(store *memstore.Store) model {
	log, err := event.Open(context.Background(), event.Config{Store: store})
	if err != nil {
		panic(err)
	}
	m := model{
		log: log, nodes: map[string]*node{},
		losses: map[message.ID][]time.Time{}, timeouts: map[message.ID][]time.Time{},
	}
	m.add(&node{})
	return m
}

// add files a node under both spellings of its cursor.
func (m *model) add(n *node) {
	cursor := m.log.Cursor(n.Point)
	m.nodes[cursor.String()], m.nodes[cursor.Unheard().String()] = n, n
}

func (m *model) at(p event.Point) *node { return m.nodes[m.log.Cursor(p).String()] }

// reaches reports whether n is other, or comes after it in one log.
func (n *node) reaches(other *node) bool {
	for n.Position > other.Position {
		n = n.parent
	}
	return n == other
}

// restoredBetween reports whether a backup was restored in a span of time.
func (m *model) restoredBetween(from, to time.Time) bool { return anyBetween(m.restores, from, to) }

// forgot reports whether a restore has undone what the store learned at some time.
func (m *model) forgot(at time.Time) bool {
	for i, restored := range m.restores {
		if !m.backups[i].After(at) && !restored.Before(at) {
			return true
		}
	}
	return false
}

func anyBetween(times []time.Time, from, to time.Time) bool {
	for _, t := range times {
		if !t.Before(from) && !t.After(to) {
			return true
		}
	}
	return false
}

func (w *world) appended(head event.Point, entries []event.Entry) {
	parent := w.model.at(head)
	for _, e := range entries {
		n := &node{Entry: e, parent: parent, at: time.Now()}
		w.model.add(n)
		parent = n
		if e.IsGap() {
			w.model.gaps = append(w.model.gaps, n)
			w.note("log %d: a gap in %s", e.Position, e.Name)
			continue
		}
		w.note("log %d: %s", e.Position, e.ID)
		id, _ := message.ParseID(e.ID[strings.LastIndex(e.ID, "_")+1:]) // the check below covers a failure
		if n.said = w.discord.find(id); n.said == nil {
			panic("the log holds an event that nobody wrote: " + e.ID)
		}
		n.fromHistory = !n.said.read.IsZero()
		w.checkAdmission(n)
		if n.said.logged = append(n.said.logged, n); n.said.dropped {
			w.count("event recovered")
		}
	}
}

func (w *world) pruned(floor event.Point) {
	w.count("prune")
	for n := w.model.at(floor); n != nil && n.pruned.IsZero(); n = n.parent {
		n.pruned = time.Now()
	}
}

// operator reads a worker's log output.
type operator struct{ k *process }

func (o operator) WithAttrs([]slog.Attr) slog.Handler { return o }
func (o operator) WithGroup(string) slog.Handler      { return o }

func (o operator) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (o operator) Handle(_ context.Context, r slog.Record) error {
	w := o.k.w
	var channel, about message.ID
	r.Attrs(func(a slog.Attr) bool {
		switch a.Key {
		case "message":
			about, _ = a.Value.Any().(message.ID)
		case "channel":
			channel, _ = a.Value.Any().(message.ID)
		}
		return channel == 0
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if !o.k.died.IsZero() {
		return nil
	}
	w.note("%s says: %s (channel %s)", o.k.name, r.Message, channel)
	switch {
	case r.Message == "gap recorded":
		w.model.losses[channel] = append(w.model.losses[channel], time.Now())
	case strings.HasPrefix(r.Message, "live messages go ahead"):
		w.model.timeouts[channel] = append(w.model.timeouts[channel], time.Now())
		w.count("hold timed out")
	case r.Message == "cannot check history for forgotten replies":
		w.audience.blind[channel] = time.Now()
	case strings.HasPrefix(r.Message, "cannot tell"):
		if m := w.discord.find(about); m != nil && w.discord.failedLookup.After(m.at) {
			m.unsettled = append(m.unsettled, time.Now())
		}
	case r.Message == "reply settled":
		w.count("evidence from an echo")
	}
	return nil
}
