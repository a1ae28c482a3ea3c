package acceptance

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// utterance is a post, a progress line, an ask or a notification, and all that the agent was told about it.
// Each of its parts begins with its tag.
type utterance struct {
	tool, tag string
	arguments object
	parts     []string
	file      string
	results   []spoken
}

var utteranceTag = regexp.MustCompile(`^PRIVATE-\d+`)

// compose draws something to say beside the reply to an event.
func (c *chaos) compose(name, eventID string, d *dice) *utterance {
	c.mu.Lock()
	defer c.mu.Unlock()
	u := &utterance{tool: name, tag: fmt.Sprint("PRIVATE-", len(c.utterances))}
	c.utterances = append(c.utterances, u)
	if name == progressTool {
		u.parts = []string{u.tag}
		u.arguments = about(eventID, u.tag)
		return u
	}
	_, parts := paragraphs(pick(d, 1, 1, 2))
	for _, part := range parts {
		u.parts = append(u.parts, u.tag+" "+part)
	}
	u.arguments = postOf(eventID, fmt.Sprint("key", len(c.utterances)), strings.Join(u.parts, "\n\n"))
	if name == notifyTool || name == askTool && d.below(3) == 0 {
		delete(u.arguments, "event_id")
	}
	if name == askTool {
		u.arguments["choices"], u.arguments["wait_seconds"] = []string{"Left", "Middle", "Right"}, pick(d, 0, 1)
		u.arguments["expires_seconds"] = pick(d, 1, 3, 3600)
	} else if d.below(3) == 0 {
		u.file = u.tag + " in a file"
		u.arguments["files"] = []object{{"name": "a.txt", "text": u.file}}
	}
	return u
}

// utter makes the identical call twice, and goes on once either has a record.
func (c *chaos) utter(u *utterance, d *dice) {
	done := make(chan struct{}, 2)
	for _, delay := range []time.Duration{0, pick(d, 0, d.upTo(3*time.Second))} {
		c.agents.Go(func() {
			defer func() { done <- struct{}{} }()
			got := c.insist(delay, u.tool, u.arguments)
			c.mu.Lock()
			defer c.mu.Unlock()
			u.results = append(u.results, got)
		})
	}
	<-done
}

// insist repeats a call for as long as it is told to.
func (c *chaos) insist(delay time.Duration, name string, arguments ...object) (got spoken) {
	for wait := delay; pause(c.ctx, wait); wait = 150 * time.Millisecond {
		if got = c.speak(name, arguments...); !got.Retriable {
			break
		}
	}
	return got
}

// work says some things, as an agent does before or after its reply.
func (c *chaos) work(eventID string, d *dice, tools ...string) {
	for _, name := range tools {
		if d.below(3) > 0 {
			continue
		}
		u := c.compose(name, eventID, d)
		if c.utter(u, d); name == progressTool {
			c.insist(0, name, about(eventID, u.tag+" and on"))
		}
	}
}

// click has the author and a stranger press buttons, whether or not a worker runs, and on screens that are out of date.
func (c *chaos) click(ctx context.Context, d *dice) {
	stranger := c.discord.AddUser("stranger")
	var asks []discordtest.Shown
	for seen := 0; pause(ctx, d.upTo(400*time.Millisecond)); {
		for _, m := range c.discord.BotMessages("")[seen:] {
			seen++
			if shown := c.discord.Show(m.ID); len(shown.Buttons) > 0 && d.below(4) > 0 {
				asks = append(asks, shown)
			}
		}
		if len(asks) == 0 {
			continue
		}
		asked := pick(d, asks[max(len(asks)-4, 0):]...)
		for range pick(d, 1, 1, 2) {
			// Only a stranger presses the first button, or a click that is too old.
			index := d.below(len(asked.Buttons))
			press := pressOf(asked, index)
			if index == 0 && d.below(2) == 0 {
				press.UserID = stranger
			} else if index == 0 {
				press.At = time.Now().Add(-time.Minute)
			}
			if c.discord.Press(press); index > 0 {
				c.clicks[asked.ID] = append(c.clicks[asked.ID], asked.Buttons[index].Label)
			}
		}
	}
}

// auditUtterances repeats each call once more, and holds all results against Discord. It returns how many
// messages they account for.
func (c *chaos) auditUtterances() (messages int) {
	byTag, outcomes := map[string][]discordtest.Message{}, map[string]int{}
	finals := map[*utterance]spoken{}
	for _, u := range c.utterances {
		finals[u] = c.insist(0, u.tool, u.arguments)
	}
	for _, m := range c.discord.BotMessages("") {
		tag := utteranceTag.FindString(m.Text)
		byTag[tag] = append(byTag[tag], m)
	}
	var doubled, phantom, wrongAsks []string
	for _, u := range c.utterances {
		final := finals[u]
		outcomes[u.tool[strings.LastIndex(u.tool, "_")+1:]+" "+final.outcome()]++
		u.results = append(u.results, final)
		ids, texts := idsAndTexts(byTag[u.tag])
		messages += len(ids)
		if u.tool == progressTool && len(texts) == 1 {
			texts[0] = u.tag // a first call that did not get through leaves it to the next
		}
		if !isPrefix(texts, u.parts) {
			doubled = append(doubled, u.tag)
		}
		if slices.ContainsFunc(u.results, func(r spoken) bool { return !c.bornOut(u, r, ids) }) {
			phantom = append(phantom, u.tag)
		}
		if u.tool == askTool && len(ids) > 0 && !c.oneTrueOutcome(u, ids[len(ids)-1]) {
			wrongAsks = append(wrongAsks, fmt.Sprintf("%s: %+v", u.tag, u.results))
		}
		for _, m := range byTag[u.tag] {
			assert.Empty(c, m.ReplyTo, "only the reply references the question")
		}
		for _, r := range u.results {
			assert.Contains(c, []string{"sent", "needs_review", "pending", "answered", "expired", "ALREADY_ANSWERED", "LIMIT_REACHED"},
				r.outcome(), "%s: %+v", u.tool, r)
		}
	}
	c.Logf("%d other things said %v, with clicks on %d asks", len(c.utterances), outcomes, len(c.clicks))
	c.Logf("of those, %d sent twice, %d sent that Discord lacks, %d asks with a wrong outcome", len(doubled), len(phantom), len(wrongAsks))
	assert.Empty(c, doubled, "sent twice")
	assert.Empty(c, phantom, "sent, but not in Discord")
	assert.Empty(c, wrongAsks, "asks with two outcomes, or one that nobody clicked")
	return messages
}

// bornOut reports whether Discord has all that a result claims.
func (c *chaos) bornOut(u *utterance, r spoken, ids []string) bool {
	if !isPrefix(r.MessageIDs, ids) {
		return false
	}
	if whole := r.Status == "sent" || r.Status == "answered" || r.Status == "pending" && u.tool == askTool; !whole {
		return true
	}
	return len(ids) == len(u.parts) && contentsOf(c.discord.Show(ids[len(ids)-1]))["a.txt"] == u.file
}

// oneTrueOutcome reports whether the agent and the author were only ever told one outcome, and the author clicked it.
func (c *chaos) oneTrueOutcome(u *utterance, messageID string) bool {
	told := map[string]bool{} // by label, and expiry as ""
	for _, r := range u.results {
		if r.Status == "answered" || r.Status == "expired" {
			told[r.Choice] = true
		}
	}
	for _, edit := range c.discord.Show(messageID).Edits {
		told[regexp.MustCompile("Left|Middle|Right").FindString(edit.Text)] = true
	}
	for label := range told {
		if label != "" && !slices.Contains(c.clicks[messageID], label) {
			return false
		}
	}
	return len(told) <= 1
}
