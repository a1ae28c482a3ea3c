package event

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	plainCursor   = 1
	unheardCursor = 2
	cursorBytes   = 1 + 3*8
)

// earliest is the one cursor that a reader may make up.
const earliest = "earliest"

var cursorEncoding = base64.RawURLEncoding.Strict()

// Cursor is a point in one particular log. Subscribers see it as opaque text.
type Cursor struct {
	log     int64
	point   Point
	unheard bool
}

// Unheard returns the cursor for a reader that may not have heard of a loss before it. Resuming from
// that is truncated, so the reader learns of the loss even if the server has forgotten it.
func (c Cursor) Unheard() Cursor {
	c.unheard = true
	return c
}

// Cursor returns the cursor for a point of this log.
func (l *Log) Cursor(p Point) Cursor { return Cursor{log: l.id, point: p} }

// Position returns that of the entry before the cursor.
func (c Cursor) Position() Position { return c.point.Position }

func (c Cursor) String() string {
	b := append(make([]byte, 0, cursorBytes), plainCursor)
	if c.unheard {
		b[0] = unheardCursor
	}
	for _, n := range []int64{c.log, int64(c.point.Position), c.point.Check} {
		b = binary.BigEndian.AppendUint64(b, uint64(n))
	}
	return cursorEncoding.EncodeToString(b)
}

// ParseCursor reads what String wrote. Its error is protocol.InvalidParams.
func ParseCursor(text string) (Cursor, error) {
	if len(text) == cursorEncoding.EncodedLen(cursorBytes) {
		b, err := cursorEncoding.DecodeString(text)
		if err == nil && len(b) == cursorBytes && (b[0] == plainCursor || b[0] == unheardCursor) {
			field := func(i int) int64 { return int64(binary.BigEndian.Uint64(b[1+8*i:])) }
			if field(1) >= 0 {
				return Cursor{log: field(0), point: Point{Position(field(1)), field(2)}, unheard: b[0] == unheardCursor}, nil
			}
		}
	}
	return Cursor{}, protocol.InvalidParams.Errorf("cursor is malformed: pass one that this server gave out, %q or null", earliest)
}

// Replay says where a reader wants to begin.
type Replay struct {
	Cursor    *Cursor   // nil begins now, unless Earliest is set
	Earliest  bool      // begin before the oldest entry that the log holds
	NotBefore time.Time // events older than this are not wanted; zero wants all
}

// ParseReplay checks the cursor and maxAgeMs params of a request. Its error is protocol.InvalidParams.
func ParseReplay(cursor *string, maxAgeMs *float64, now time.Time) (Replay, error) {
	replay := Replay{Earliest: cursor != nil && *cursor == earliest}
	if cursor != nil && !replay.Earliest {
		parsed, err := ParseCursor(*cursor)
		if err != nil {
			return Replay{}, err
		}
		replay.Cursor = &parsed
	}
	if maxAgeMs != nil {
		if *maxAgeMs < 0 || *maxAgeMs != math.Trunc(*maxAgeMs) {
			return Replay{}, protocol.InvalidParams.Errorf("maxAgeMs must be a whole number, 0 or more")
		}
		replay.NotBefore = time.UnixMilli(now.UnixMilli() - int64(min(*maxAgeMs, float64(now.UnixMilli()))))
	}
	return replay, nil
}

// Start is where a reader begins.
type Start struct {
	Point
	// Truncated says that something between the cursor and Point may have been skipped.
	Truncated bool
}

// Resume finds where a reader of the selection begins. It skips nothing that is retained and wanted.
func (l *Log) Resume(ctx context.Context, replay Replay, selection Selection) (Start, error) {
	bounds, err := l.Bounds(ctx)
	if err != nil {
		return Start{}, fmt.Errorf("find the cursor: %w", err)
	}
	if replay.Earliest {
		return l.beginEarliest(ctx, bounds, replay.NotBefore, selection)
	}
	if replay.Cursor == nil || replay.Cursor.log != l.id {
		return Start{Point: bounds.Head, Truncated: replay.Cursor != nil}, nil
	}
	start, err := l.locate(ctx, replay.Cursor.point)
	start.Truncated = start.Truncated || replay.Cursor.unheard
	if err != nil || replay.NotBefore.IsZero() {
		return start, err
	}
	return l.skipOld(ctx, start, bounds.Head, replay.NotBefore, selection)
}

// beginEarliest is never truncated: its reader had no place, so nothing before the start was owed to it.
func (l *Log) beginEarliest(ctx context.Context, bounds Bounds, notBefore time.Time, selection Selection) (Start, error) {
	if notBefore.IsZero() {
		return Start{Point: bounds.Floor}, nil
	}
	// What was recorded before notBefore has also happened before it, so only the rest needs the scan.
	recent, err := l.Seek(ctx, notBefore)
	if err != nil {
		return Start{}, err
	}
	start, err := l.skipOld(ctx, Start{Point: recent}, bounds.Head, notBefore, selection)
	return Start{Point: start.Point}, err
}

// locate returns p if the log has it. Otherwise p was pruned, or belongs to a history that a restore
// undid at some unknown place, and the floor is the only start that skips nothing retained.
func (l *Log) locate(ctx context.Context, p Point) (Start, error) {
	floor, entries, err := l.config.Store.Read(ctx, max(p.Position-1, 0), 1)
	if err != nil {
		return Start{}, fmt.Errorf("find the cursor: %w", err)
	}
	if p == floor || len(entries) == 1 && entries[0].Point == p {
		return Start{Point: p}, nil
	}
	return Start{Point: floor, Truncated: true}, nil
}

// skipOld moves start up to the first wanted entry. It has to scan, because recovered events put
// older times at later positions.
func (l *Log) skipOld(ctx context.Context, start Start, head Point, notBefore time.Time, selection Selection) (Start, error) {
	for at := start.Point; at.Position < head.Position; {
		page, err := l.Read(ctx, at)
		if err != nil || !page.Overtaken && len(page.Entries) == 0 {
			return start, err
		}
		if page.Overtaken {
			at, start = page.Floor, Start{Point: page.Floor, Truncated: true}
		}
		for _, e := range page.Entries {
			if at = e.Point; !selection.Includes(e) {
				continue
			}
			if !e.Time.Before(notBefore) {
				return start, nil
			}
			start = Start{Point: at, Truncated: true}
		}
	}
	return start, nil
}
