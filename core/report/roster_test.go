package report

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/inbox"
)

type oneDocument struct{ content []byte }

func (d *oneDocument) Document(context.Context, string) ([]byte, error) { return d.content, nil }

func (d *oneDocument) UpdateDocument(_ context.Context, _ string, update func([]byte) ([]byte, error)) (err error) {
	d.content, err = update(d.content)
	return err
}

func runs(workers []Worker) (names []string) {
	for _, w := range workers {
		names = append(names, w.Run)
	}
	return names
}

func TestTheRosterKeepsTheLivingAndAFewThatAreGone(t *testing.T) {
	store, alive := &oneDocument{}, func(run string) bool { return run == "0" }
	for i := range 9 {
		require.NoError(t, Publish(t.Context(), store, Worker{Run: fmt.Sprint(min(i, 7))}, alive))
	}
	roster, err := Roster(t.Context(), store)
	require.NoError(t, err)
	assert.Equal(t, []string{"7", "6", "5", "4", "0"}, runs(roster))
}

func TestACrewIsThoseThatRunOrElseTheLastThatDid(t *testing.T) {
	stream := []feed.Reader{{Names: []string{"dm", "mention"}}}
	refused := map[inbox.Reason]int{inbox.OtherAuthor: 2}
	roster := []Worker{
		{Run: "killed", Gateway: Gateway{State: Up}, Streams: stream, Refusals: refused},
		{Run: "local", Gateway: Gateway{State: Up}},
		{Run: "leader", Gateway: Gateway{State: Up}, Streams: stream, Refusals: refused},
	}
	local := Worker{Run: "local", Gateway: Gateway{State: Standby}, Refusals: refused}

	crew := CrewOf(roster, &local, func(run string) bool { return run != "killed" })
	assert.Equal(t, []string{"leader", "local"}, runs(crew.Workers))
	assert.Equal(t, map[inbox.Reason]int{inbox.OtherAuthor: 4}, crew.Refusals())
	assert.Equal(t, []string{"dm"}, crew.Contested([]string{"dm"}))
	assert.Empty(t, crew.Contested(nil))

	crew = CrewOf(roster, nil, func(string) bool { return false })
	assert.Equal(t, Crew{Workers: []Worker{{Run: "killed", Gateway: Gateway{State: Down}, Refusals: refused}}}, crew)
}

func TestChatterIsNoNews(t *testing.T) {
	assert.False(t, Worker{Refusals: map[inbox.Reason]int{inbox.NotMentioned: 9}}.Differs(Worker{}))
	assert.True(t, Worker{Refusals: map[inbox.Reason]int{inbox.BlankText: 1}}.Differs(Worker{}))
	assert.True(t, Worker{Streams: []feed.Reader{{Since: time.Unix(1, 0)}}}.Differs(Worker{Streams: []feed.Reader{{}}}))
}
