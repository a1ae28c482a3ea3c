package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	withRunner = "runner and ACP agent"
	bareClient = "bare client"

	manyTurns = 1000
	largeFile = 90 << 20
	// turnGap keeps timed turns under the worker's pace of requests to Discord, which would else be what is measured.
	turnGap = 50 * time.Millisecond
)

// partner is an Earshot with a client that answers its DMs.
type partner struct {
	*entrant
	client *launch.Process
	turns  int
}

// runner times turns beside a bare client's replies, and reads the runner's peak memory after many turns and a large file.
func runner(ctx context.Context, l *lab, r *report) error {
	if err := errors.Join(l.build(ctx, "apps/listen"), l.build(ctx, "scripts/bench/answerer")); err != nil {
		return err
	}
	rows, partners := []string{withRunner, bareClient}, map[string]*partner{}
	for _, row := range rows {
		p, err := l.startPartner(ctx, row)
		if err != nil {
			return err
		}
		partners[row] = p
	}

	speed := newTable("From a frame to the reply's POST", rows...)
	for range l.rounds {
		latencies := map[string]sample{}
		err := interleave(l.paced, rows, func(row string) error {
			time.Sleep(turnGap)
			took, err := partners[row].echo(ctx)
			latencies[row] = append(latencies[row], milliseconds(took))
			return err
		})
		if err != nil {
			return err
		}
		for _, row := range rows {
			speed.add(row, "fastest, ms", slices.Min(latencies[row]))
			speed.add(row, p50, latencies[row].median())
			speed.add(row, "p95, ms", latencies[row].quantile(0.95))
		}
	}
	r.show(speed)
	r.expect("p50 of a turn ÷ a bare client's reply", speed.ratio(p50, withRunner, bareClient), atMost, 3)
	return partners[withRunner].endure(ctx, r)
}

// startPartner returns after a first turn, which starts the agent.
func (l *lab) startPartner(ctx context.Context, row string) (*partner, error) {
	e, err := l.prepare(ctx, l.earshot, 0)
	if err != nil {
		return nil, err
	}
	if err := e.startEarshot(ctx); err != nil {
		return nil, err
	}
	command := e.command(l.binary("answerer"), nil, "bare", e.endpoint)
	if row == withRunner {
		command = e.command(l.binary("listen"), nil, "--server", e.endpoint, "--event", tool.DMEvent,
			"--db", filepath.Join(e.home, "listen.sqlite"), "--dir", e.home, "--acp", launch.Quote(l.binary("answerer"))+" agent")
	}
	p := &partner{entrant: e}
	if p.client, err = e.start(command); err != nil {
		return nil, err
	}
	if _, err := p.client.Await(ctx, "subscribed to", "by push"); err != nil {
		return nil, err
	}
	_, err = p.echo(ctx)
	return p, err
}

func (p *partner) endure(ctx context.Context, r *report) error {
	t := newTable("The runner")
	note := func(row string) (float64, error) {
		mib, err := peak(p.client)
		keeper, keeperErr := childrenOwn(p.client) // it is a second copy of the runner, so they share the binary
		t.add(row, "peak memory, MiB", mib)
		t.add(row, "the agent's keeper, MiB", keeper)
		return mib + keeper, errors.Join(err, keeperErr)
	}
	for p.turns < manyTurns {
		if _, err := p.echo(ctx); err != nil {
			return err
		}
	}
	if _, err := note(fmt.Sprintf("%d turns", p.turns)); err != nil {
		return err
	}

	digest := sha256.New()
	if _, err := io.Copy(digest, discordtest.Generated(largeFile)); err != nil {
		return err
	}
	post := discordtest.Post{Text: "What is its digest?", Files: []discordtest.File{{Size: largeFile}}}
	took, err := p.turn(ctx, post, fmt.Sprintf("%x", digest.Sum(nil)))
	if err != nil {
		return err
	}
	const withFile = "and then a file of 90 MiB"
	mib, err := note(withFile)
	if err != nil {
		return err
	}
	t.add(withFile, "that turn, s", took.Seconds())
	r.show(t)
	r.expect("the runner's peak memory with its keeper's, MiB", mib, atMost, 60)
	return nil
}

func (p *partner) echo(ctx context.Context) (time.Duration, error) {
	text := fmt.Sprintf("#%d %s", p.turns, filler)
	return p.turn(ctx, discordtest.Post{Text: text}, text)
}

// turn sends a DM, and returns how long it took until the POST with the wanted reply arrived.
func (p *partner) turn(ctx context.Context, post discordtest.Post, want string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p.turns++
	began := time.Now()
	dm := p.feed.Post(post)
	replies, err := p.feed.WaitReplies(ctx, dm.ID, 1)
	if err != nil {
		return 0, fmt.Errorf("turn %d got no reply: %w\n%s", p.turns, err, p.client.Log())
	}
	for _, send := range slices.Backward(p.feed.Requests(discordtest.CreateMessage)) {
		if replies[0].Text == want && strings.Contains(send.Body, want) {
			return send.Time.Sub(began), nil
		}
	}
	return 0, fmt.Errorf("turn %d got the reply %q, not %q", p.turns, replies[0].Text, want)
}
