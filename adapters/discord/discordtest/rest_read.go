package discordtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
)

type wireGateway struct {
	URL    string          `json:"url"`
	Shards int             `json:"shards,omitempty"`
	Limit  *wireStartLimit `json:"session_start_limit,omitempty"`
}

type wireStartLimit struct {
	Total          int   `json:"total"`
	Remaining      int   `json:"remaining"`
	ResetAfter     int64 `json:"reset_after"`
	MaxConcurrency int   `json:"max_concurrency"`
}

func (s *Server) getGateway(call) answer { return ok(wireGateway{URL: s.socketURL + "/gateway"}) }

func (s *Server) getGatewayBot(call) answer {
	s.refillStarts()
	resetAfter := max(s.startsReset.Sub(s.opts.Now()).Milliseconds(), 0) + 1
	return ok(wireGateway{s.socketURL + "/gateway", 1, &wireStartLimit{dailyStarts, s.stats.SessionStarts, resetAfter, 1}})
}

func (s *Server) createDM(r call) answer {
	var in struct {
		RecipientID string `json:"recipient_id"`
	}
	if refusal, decoded := r.decode(&in); !decoded {
		return refusal
	}
	if s.users[in.RecipientID] == nil || in.RecipientID == s.BotID {
		return refuse(http.StatusBadRequest, 50033, "Invalid Recipient(s)")
	}
	if code := s.closedDMs[closedDM{in.RecipientID, CreateDM}]; code != 0 {
		return refuseDM(code)
	}
	return ok(s.wireChannel(s.dmWith(in.RecipientID, time.Time{})))
}

// OmitHiddenChannels says whether a guild's list of channels leaves out those that the bot cannot
// view. It does by default; Discord listed them until November 2026.
func (s *Server) OmitHiddenChannels(omit bool) {
	s.lock()
	defer s.unlock()
	s.listHidden = !omit
}

func (s *Server) getGuildChannels(_ call, g *guild) answer {
	hidden := func(c *channel) bool { return !s.listHidden && !s.can(c, ViewChannel) }
	return ok(s.wireChannels(slices.DeleteFunc(slices.Clone(g.channels), hidden)))
}

func (s *Server) getGuildMember(r call, g *guild) answer {
	u := s.users[r.PathValue("user")]
	if u == nil {
		return refuse(http.StatusNotFound, 10007, "Unknown Member")
	}
	return ok(s.wireMember(g, u))
}

func (r call) decode(into any) (refusal answer, decoded bool) {
	switch {
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		return invalidForm("the Content-Type must be application/json"), false
	case !json.Valid(r.body):
		return invalidJSON, false
	case json.Unmarshal(r.body, into) != nil:
		return invalidForm("a field has the wrong type"), false
	}
	return answer{}, true
}

func (r call) limit(least int) (limit int, valid bool) {
	if !r.URL.Query().Has("limit") {
		return 50, true
	}
	limit, err := strconv.Atoi(r.URL.Query().Get("limit"))
	return limit, err == nil && limit >= least && limit <= 100
}

func (s *Server) getMessage(r call, c *channel) answer {
	m := s.messages[r.PathValue("message")]
	switch {
	case !s.can(c, ReadMessageHistory):
		return missingAccess
	case m == nil || m.deleted || m.channel != c:
		return unknownMessage
	}
	return ok(s.wireMessage(m, s.messageContent))
}

func (s *Server) getMessages(r call, c *channel) answer {
	limit, valid := r.limit(1)
	if !valid {
		return invalidForm("limit must be from 1 to 100")
	}
	direction, anchor := "", ""
	for _, name := range []string{"after", "before", "around"} {
		if query := r.URL.Query(); query.Has(name) {
			if anchor, valid = parseID(query.Get(name)); !valid || direction != "" {
				return invalidForm("give at most one of after, before and around, as a snowflake")
			}
			direction = name
		}
	}
	switch {
	case !c.kind.holdsMessages():
		return wrongChannel
	case (c.kind == Voice || c.kind == Stage) && !s.can(c, Connect):
		return missingAccess
	}
	var page list[wireMessage]
	if s.can(c, ReadMessageHistory) {
		for _, m := range pageOf(c.history(), direction, anchor, limit) {
			page = append(page, s.wireMessage(m, s.messageContent))
		}
	}
	return ok(page)
}

// pageOf returns the messages nearest to the anchor, newest first.
func pageOf(history []*message, direction, anchor string, limit int) []*message {
	walk := func(from, step, limit int) (found []*message) {
		for i := from; i >= 0 && i < len(history) && len(found) < limit; i += step {
			if !history[i].deleted {
				found = append(found, history[i])
			}
		}
		if step > 0 {
			slices.Reverse(found)
		}
		return found
	}
	at := sort.Search(len(history), func(i int) bool { return compareIDs(history[i].ID, anchor) >= 0 })
	switch direction {
	case "after":
		if at < len(history) && history[at].ID == anchor {
			at++
		}
		return walk(at, 1, limit)
	case "before":
		return walk(at-1, -1, limit)
	case "around":
		return append(walk(at, 1, limit-limit/2), walk(at-1, -1, limit/2)...)
	}
	return walk(len(history)-1, -1, limit)
}

func (s *Server) getActiveThreads(_ call, g *guild) answer {
	threads := s.activeThreads(g.threads)
	slices.SortFunc(threads, newestFirst)
	return ok(s.wireThreads(threads))
}

func newestFirst(a, b *channel) int { return compareIDs(b.id, a.id) }

// getArchivedThreads pages by the time of archiving.
func (s *Server) getArchivedThreads(r call, parent *channel) answer {
	text := r.URL.Query().Get("before")
	before, err := time.Parse(time.RFC3339, text)
	if text != "" && err != nil {
		return invalidForm("before must be an ISO 8601 time")
	}
	return s.archivedPage(r, parent,
		func(c *channel) bool {
			return c.kind != PrivateThread && (text == "" || c.archiveChanged.Before(before))
		},
		func(a, b *channel) int { return b.archiveChanged.Compare(a.archiveChanged) })
}

// getJoinedPrivateThreads pages by id, unlike the public list.
func (s *Server) getJoinedPrivateThreads(r call, parent *channel) answer {
	text := r.URL.Query().Get("before")
	before, valid := parseID(text)
	switch {
	case text != "" && !valid:
		return invalidForm("before must be a snowflake")
	case parent.kind != Text:
		return wrongChannel
	}
	return s.archivedPage(r, parent, func(c *channel) bool {
		return c.kind == PrivateThread && c.joined && (text == "" || compareIDs(c.id, before) < 0)
	}, newestFirst)
}

func (s *Server) archivedPage(r call, parent *channel, keep func(*channel) bool, order func(a, b *channel) int) answer {
	limit, valid := r.limit(2)
	switch {
	case !valid:
		return invalidForm("limit must be from 2 to 100")
	case !parent.kind.holdsThreads():
		return wrongChannel
	case !s.can(parent, ReadMessageHistory):
		return missingAccess
	}
	var threads []*channel
	for _, c := range parent.threads {
		if c.archived && !c.deleted && keep(c) {
			threads = append(threads, c)
		}
	}
	slices.SortFunc(threads, order)
	page := s.wireThreads(threads[:min(limit, len(threads))])
	page.HasMore = len(threads) > limit
	return ok(page)
}
