package subscription

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/earshot-mcp/earshot/core/internal/wake"
)

const (
	maxUnsaved = 64 // the most events that a crash can repeat
	// saveAfter leaves a save about as many events to finish in as a fast receiver takes during a commit.
	saveAfter = 54
)

// notes holds progress that senders have made and the store does not have yet. One commit saves the
// notes of all of them.
type notes struct {
	mu      sync.Mutex
	unsaved map[string]note
	added   wake.Signal // fired when the first note is added
}

type note struct {
	salt     string
	progress Progress
}

func (n *notes) add(sub Subscription) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.unsaved) == 0 {
		n.unsaved = map[string]note{}
		n.added.Fire()
	}
	n.unsaved[sub.ID] = note{sub.Salt, sub.Progress}
}

// over returns a stored subscription with its latest progress.
func (n *notes) over(sub Subscription) Subscription {
	n.mu.Lock()
	defer n.mu.Unlock()
	if note, ok := n.unsaved[sub.ID]; ok && note.salt == sub.Salt {
		sub.Progress = note.progress
	}
	return sub
}

func (n *notes) holds(id string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, ok := n.unsaved[id]
	return ok
}

func (n *notes) snapshot() map[string]note {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.unsaved)
}

// drop forgets the notes that have not changed since the snapshot.
func (n *notes) drop(snapshot map[string]note) {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.unsaved, func(id string, now note) bool { return snapshot[id] == now })
}

// saveProgress commits all notes. A sender that passes a loss hands in its subscription as it will
// then be, with any give-up, so that the three are saved together or not at all.
func (s *Service) saveProgress(ctx context.Context, passed *Subscription, giveUps ...GiveUp) error {
	var saved map[string]note
	err := s.config.Store.ChangeSubscriptions(ctx, func(all []Subscription) (Change, error) {
		saved = s.notes.snapshot() // inside the change, so that an older snapshot never lands last
		change := Change{GiveUps: giveUps}
		for _, sub := range all {
			latest, ok := saved[sub.ID]
			if passed != nil && passed.ID == sub.ID {
				latest, ok = note{passed.Salt, passed.Progress}, true
			}
			if ok && latest.salt == sub.Salt && latest.progress.Done.Position >= sub.Progress.Done.Position {
				sub.Progress = latest.progress
				change.Save = append(change.Save, sub)
			}
		}
		return change, nil
	})
	if err != nil {
		return fmt.Errorf("save delivery progress: %w", err)
	}
	s.notes.drop(saved)
	return nil
}

// checkpoint keeps to maxUnsaved without making a burst wait for the disk: sending goes on during a save.
func (s *sender) checkpoint(ctx context.Context) error {
	if !s.notes.holds(s.id) {
		s.unsaved = 0 // another save has taken all of it
	}
	switch s.unsaved {
	case saveAfter:
		s.saving.Wait()
		s.saving.Go(func() { s.saveErr = s.saveProgress(ctx, nil) })
	case maxUnsaved:
		s.saving.Wait()
		if s.saveErr != nil {
			s.saveErr = s.saveProgress(ctx, nil)
		}
		if s.saveErr != nil {
			return s.saveErr
		}
		s.unsaved -= saveAfter
	}
	return nil
}
