package simulation

import (
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

const (
	steps = 36
	// settling outlasts backfill's longest backoff, a further pass, and a refresh.
	settling = 11 * time.Minute
)

// play tells the story, lets everything settle, and stops.
func (w *world) play() {
	for machine := range w.machines {
		w.tasks.Go(func() { w.supervise(machine) })
	}
	time.Sleep(5 * time.Second)
	for _, s := range w.subscribers {
		w.tasks.Go(s.stay)
	}
	w.startReaders()
	time.Sleep(5 * time.Second)

	for range steps {
		w.locked(w.step)
		w.locked(w.followUp)
		w.locked(w.speakUp)
		w.locked(w.maybeFillDisk)
		w.locked(w.upset)
		time.Sleep(upTo(w.story, pick(w.story, 20*time.Millisecond, 20*time.Millisecond, time.Second, 20*time.Second, 4*time.Minute)))
	}

	w.locked(func() {
		w.note("no more faults begin")
		w.trouble(0)
		w.alignClocks()
		w.ending = true
	})
	// A stop that is under way still has its downtime before it.
	for left := settling; left > 0; w.locked(func() { left = time.Until(w.calmAt) + settling }) {
		time.Sleep(left)
	}
	w.startLateChannel()
	// A subscriber that refuses gaps hears of a loss only when it refreshes, which it has not always done by now.
	for _, s := range w.subscribers {
		s.subscribe()
	}
	w.lastCall()
	time.Sleep(5 * time.Second)
	w.end()
	w.tasks.Wait()
}

func (w *world) step() {
	r, d := w.story, w.discord
	length := upTo(r, pick(r, 5*time.Second, time.Minute, 5*time.Minute, 25*time.Minute))
	s := pick(r, w.subscribers...)
	switch n := r.IntN(100); {
	case n < 38:
		w.converse()
	case n < 43:
		d.write(pick(r, strangerDMID, d.anyChannel(r)), strangerID, true)
	case n < 46:
		channel := d.anyChannel(r)
		for range pick(r, 1, 1, 1, 1, 1, 1, message.PageSize+5) {
			d.write(channel, authorID, false)
		}
	case n < 50:
		d.write(d.startThread(r), authorID, true)
	case n < 54:
		d.archive(d.anyChannel(r))
	case n < 65:
		if k := w.victim(); k != nil {
			k.fuse, k.lastEffect, k.downtime = 1+r.IntN(pick(r, 6, 25)), pick(r, true, false), length
			k.freezes = r.IntN(6) == 0 || w.machines > 1 && r.IntN(2) == 0
			w.converse()
		}
	case n < 67:
		if k := w.victim(); k != nil && r.IntN(2) == 0 {
			w.converse()
			k.shutDown(length)
		} else if k != nil {
			k.downtime = length
			k.die("crash while idle")
		}
	case n < 71:
		w.backup, w.model.backedUp = w.store.Clone(), time.Now()
		w.note("backup")
	case n < 74:
		w.restore(length)
	case n < 80:
		d.cut(outage{unnoticed: upTo(r, pick(r, time.Second, 80*time.Second)), length: length, resumable: pick(r, true, false)})
	case n < 86:
		d.faultsUntil, d.faultShare = w.trouble(min(length, 5*time.Minute)), pick(r, 0.3, 0.3, 0.6, 1)
		w.note("Discord fails %.0f%% of calls for %s", 100*d.faultShare, time.Until(d.faultsUntil))
	case n < 94:
		s.faultsUntil, s.faults = w.trouble(length), pick(r, moods...)
		w.note("%s: the receiver fails for %s", s.name, length)
	case n < 96:
		s.awayUntil = w.trouble(length + w.ttl)
		w.note("%s: no refresh for %s", s.name, length+w.ttl)
	case len(s.heard) > 0:
		if p := pick(r, s.heard...); n < 99 {
			w.answer(p.ID, p.said, r)
		} else {
			p.said.deleted = true
			w.count("deleted question")
		}
	}
}

func (w *world) converse() {
	channel := pick(w.story, dmID, w.discord.anyChannel(w.story))
	for range pick(w.story, 1, 1, 1, 2, 3) {
		w.discord.write(channel, authorID, true)
	}
}

// restore kills all workers, and puts the backup in the store's place if there is one.
func (w *world) restore(downtime time.Duration) {
	for _, k := range w.processes {
		if k != nil && k.died.IsZero() {
			k.downtime, k.lastEffect = upTo(w.story, downtime), false
			k.die("crash while idle")
		}
	}
	if w.backup != nil {
		w.store = w.backup.Clone()
		w.model.restores = append(w.model.restores, time.Now())
		w.model.backups = append(w.model.backups, w.model.backedUp)
		w.count("restore")
	}
}

func (w *world) subscriberOf(name string) *subscriber {
	return w.subscribers[slices.IndexFunc(w.subscribers, func(s *subscriber) bool { return s.name == name })]
}
