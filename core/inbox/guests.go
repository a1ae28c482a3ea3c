package inbox

import (
	"slices"
	"sync"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

const maxGuestMessages = 8192 // at least so many of the latest are remembered, and at most twice that

// guestMessages remembers which recent messages no trusted person wrote. A partial edit names no author, and
// fetching each would let anybody who can edit a message spend requests while every other message waits.
type guestMessages struct {
	mu           sync.Mutex
	newer, older map[message.ID]bool // whether a tag would make it count
}

func (g *guestMessages) note(s Scope, a Arrival) {
	if a.Partial || !s.Features.Has(feature.Followups) || s.trusts(a.Author.ID) {
		return
	}
	tagged := a.Message
	tagged.Text, tagged.Mentions = "<@"+s.Bot.String()+">", []message.ID{s.Bot}
	reason := s.Judge(tagged)
	g.put(a.ID, reason == "" || reason.Unsettled())
}

func (g *guestMessages) put(id message.ID, mayTag bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.newer == nil || len(g.newer) >= maxGuestMessages {
		g.newer, g.older = map[message.ID]bool{}, g.newer
	}
	g.newer[id] = mayTag
}

// judge reports whether a partial edit is known to be a guest's, and if so whether it cannot count.
func (g *guestMessages) judge(s Scope, a Arrival) (byGuest, hopeless bool) {
	if !a.Partial {
		return false, false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	mayTag, byGuest := g.newer[a.ID]
	if !byGuest {
		mayTag, byGuest = g.older[a.ID]
	}
	untagged := a.Mentions != nil && !slices.Contains(a.Mentions, s.Bot)
	return byGuest, byGuest && (!mayTag || untagged || a.Place.Kind == message.Direct)
}
