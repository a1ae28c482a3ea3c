package runner

import (
	"context"
	"io"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	keepFolders = 7 * 24 * time.Hour
	sweepEvery  = time.Hour
)

// Workspace holds the files that go to an agent and come from it. Its errors name no file of the agent's or a sender's.
type Workspace interface {
	// Prepare makes two empty, private folders for one turn. The name is digits.
	Prepare(name string) (Folders, error)
	// Save writes a file into Folders.Files, and returns its path. It leaves nothing behind if content fails.
	Save(folders Folders, name string, content io.Reader) (path string, err error)
	// Collect reads the regular files of the outbox, by name, as far as they fit the limits. It follows no link.
	// Their names are ones that a message can carry. left counts all else that is there.
	Collect(folders Folders, maxFiles int, maxBytes int64) (files []message.File, left int, err error)
	// Sweep removes the folders that were prepared before a time.
	Sweep(before time.Time) error
}

// Folders are the absolute paths of one turn's folders.
type Folders struct {
	Files  string
	Outbox string
}

// Transcriber turns a voice note into its words. Its errors hold none of them.
type Transcriber interface {
	Transcribe(ctx context.Context, path string) (string, error)
}

func (r *runner) sweep() {
	for {
		if err := r.Workspace.Sweep(r.Clock.Now().Add(-keepFolders)); err != nil {
			r.Log.Printf("cannot remove old files: %v", err)
		}
		if clock.Sleep(r.ctx, r.Clock, sweepEvery) != nil {
			return
		}
	}
}
