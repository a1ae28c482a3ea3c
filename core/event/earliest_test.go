package event

import (
	"context"
	"testing"
	"time"
)

// aMillion is a store of one event for each second since 1970, of which cleanup has removed ten.
type aMillion struct {
	Store
	recovered Position // an event that is much older than its record
	read      int
}

const floorOfMillion, headOfMillion = 10, 1_000_000

func (*aMillion) Bounds(context.Context) (Bounds, error) {
	return Bounds{Floor: Point{Position: floorOfMillion}, Head: Point{Position: headOfMillion}}, nil
}

func (s *aMillion) Read(_ context.Context, after Position, limit int) (_ Point, entries []Entry, _ error) {
	for p := max(after, floorOfMillion) + 1; p <= headOfMillion && len(entries) < limit; p++ {
		at := time.Unix(int64(p), 0)
		e := Entry{Point: Point{Position: p}, Event: Event{ID: "id", Name: "note", Time: at}, Recorded: at}
		if p == s.recovered {
			e.Time = time.Unix(1, 0)
		}
		entries = append(entries, e)
	}
	s.read += len(entries)
	return Point{Position: floorOfMillion}, entries, nil
}

func TestEarliestFindsItsStartWithoutAScanAndIsNotTruncated(t *testing.T) {
	for name, c := range map[string]struct {
		maxAgeMs        *float64
		recovered, want Position
	}{
		"no bound":                {want: floorOfMillion},
		"a bound beyond cleanup":  {maxAgeMs: new(1e15), want: floorOfMillion},
		"five minutes":            {maxAgeMs: new(300_000.0), want: headOfMillion - 300},
		"an old one at the start": {maxAgeMs: new(300_000.0), recovered: headOfMillion - 299, want: headOfMillion - 299},
		"nothing":                 {maxAgeMs: new(0.0), want: headOfMillion},
	} {
		store := &aMillion{recovered: c.recovered}
		log, err := Open(t.Context(), Config{Store: store})
		if err != nil {
			t.Fatal(err)
		}
		replay, err := ParseReplay(new("earliest"), c.maxAgeMs, time.Unix(headOfMillion+1, 0))
		if err != nil {
			t.Fatal(err)
		}
		start, err := log.Resume(t.Context(), replay, Selection{Name: "note"})
		if err != nil || start != (Start{Point: Point{Position: c.want}}) || store.read > 2*pageSize {
			t.Errorf("%s: began at %+v after reading %d entries: %v", name, start, store.read, err)
		}
	}
}
