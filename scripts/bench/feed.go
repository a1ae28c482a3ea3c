package main

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const (
	discordEpoch = 1420070400000
	filler       = "Could you look at the failing build on the release branch, and tell me whether it is safe to ship today?"

	// frameFormat has all the members that Discord sends, so that each contestant must skip as much as it would there.
	frameFormat = `{"id":"%d","channel_id":%q,%s,"type":0,"author":{"id":%q,"username":"author","global_name":"Author",` +
		`"discriminator":"0","avatar":null,"public_flags":0},"content":"#%d %s","timestamp":%q,"edited_timestamp":null,"mentions":[],` +
		`"mention_roles":[],"mention_everyone":false,"attachments":[],"embeds":[],"components":[],"flags":0,"pinned":false,"tts":false}`
)

// feed is one contestant's Discord. But for questions, its messages are in no history, so only the gateway can bring them.
type feed struct {
	*discordtest.Server
	stranger string
	ids      atomic.Int64
	sent     []time.Time // by the number in each DM's text
}

func newFeed() (*feed, error) {
	server, err := discordtest.New(discordtest.Options{})
	if err != nil {
		return nil, err
	}
	return &feed{Server: server, stranger: server.AddUser("stranger")}, nil
}

// dms sends the next numbered DMs. They are all made first, so that making them takes no time from the contestant.
func (f *feed) dms(count int) {
	frames := make([]json.RawMessage, count)
	for i := range frames {
		frames[i] = f.frame(f.DMChannelID, `"channel_type":1`, f.AuthorID, len(f.sent)+i)
	}
	for _, frame := range frames {
		f.sent = append(f.sent, time.Now())
		f.Dispatch("MESSAGE_CREATE", frame)
	}
}

// question sends the next numbered DM, and keeps it in history so that it can be answered.
func (f *feed) question() {
	text := fmt.Sprintf("#%d %s", len(f.sent), filler)
	f.sent = append(f.sent, time.Now())
	f.DM(text)
}

// chatter sends a guild message that does not mention the bot. It may run beside dms.
func (f *feed) chatter() {
	f.Dispatch("MESSAGE_CREATE", f.frame(f.ChannelID, `"channel_type":0,"guild_id":"`+f.GuildID+`"`, f.stranger, 0))
}

func (f *feed) frame(channel, place, author string, number int) json.RawMessage {
	now := time.Now()
	id := (now.UnixMilli()-discordEpoch)<<22 | f.ids.Add(1)%(1<<22)
	return fmt.Appendf(nil, frameFormat, id, channel, place, author, number, filler, now.UTC().Format(time.RFC3339Nano))
}
