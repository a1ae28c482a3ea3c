package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const (
	throughEarshot = "Earshot, ms"
	keptAlive      = "kept-alive connection, ms"
)

// replies times the reply tool against a Discord that is far away, and then the requests that it made, by themselves.
func replies(ctx context.Context, l *lab, r *report) error {
	e, err := l.prepare(ctx, l.earshot, 1)
	if err != nil {
		return err
	}
	discord, err := newFar(e.feed, e.home)
	if err != nil {
		return err
	}
	defer discord.close()
	defer e.stop()
	if err := e.startEarshot(ctx, discord.settings...); err != nil {
		return err
	}
	if err := e.open(ctx); err != nil {
		return err
	}
	if _, err := discord.ask(ctx, e.feed, http.MethodGet, "/users/@me", ""); err != nil { // opens the connection
		return err
	}

	rows, parts := []string{"one part", "three parts"}, map[string]int{"one part": 1, "three parts": 3}
	t := newTable("A reply, 60 ms from Discord", rows...)
	err = interleave(l.rounds, rows, func(row string) error {
		took, sends, err := e.answer(ctx, parts[row])
		if err != nil {
			return err
		}
		var bare time.Duration
		for _, send := range sends {
			one, err := discord.ask(ctx, e.feed, http.MethodPost, "/channels/"+send.ChannelID+"/messages", send.Body)
			if err != nil {
				return err
			}
			bare += one
		}
		t.add(row, throughEarshot, milliseconds(took))
		t.add(row, keptAlive, milliseconds(bare))
		return nil
	})
	if err != nil {
		return err
	}
	r.show(t)
	for _, row := range rows {
		ratio := t.cell(row, throughEarshot).median() / t.cell(row, keptAlive).median()
		r.expect("a reply of "+row+" at 60 ms ÷ its requests on a kept-alive connection", ratio, atMost, 1.25)
	}
	return nil
}

// answer has a new DM answered in so many parts. It returns how long the tool's call took, and the sends that it made.
func (e *entrant) answer(ctx context.Context, parts int) (time.Duration, []discordtest.Request, error) {
	e.feed.question()
	if _, err := e.lanes[0].await(ctx, len(e.feed.sent)); err != nil {
		return 0, nil, err
	}
	event, err := e.lanes[0].latestEvent()
	if err != nil {
		return 0, nil, err
	}
	time.Sleep(settle) // the agent thinks
	const linesInAPart = 2000 / (len(filler) + 1)
	text := strings.Repeat(filler+"\n", (parts-1)*linesInAPart+linesInAPart/2)
	before, began := e.feed.RequestCount(discordtest.CreateMessage), time.Now()
	if err := reply(ctx, e.endpoint, event, text); err != nil {
		return 0, nil, err
	}
	took, sends := time.Since(began), e.feed.Requests(discordtest.CreateMessage)[before:]
	if len(sends) != parts {
		return 0, nil, fmt.Errorf("a reply of %d parts made %d sends", parts, len(sends))
	}
	return took, sends, nil
}

// ask times one request of the bot, on a connection that is kept.
func (d *far) ask(ctx context.Context, f *feed, method, path, body string) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, method, d.api+"/v10"+path, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{
		"Authorization": {"Bot " + f.Token}, "Content-Type": {"application/json"}, "User-Agent": {"DiscordBot (bench, 1)"},
	}
	began := time.Now()
	response, err := d.front.Client().Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s got HTTP %d: %s", method, path, response.StatusCode, answer)
	}
	return time.Since(began), err
}
