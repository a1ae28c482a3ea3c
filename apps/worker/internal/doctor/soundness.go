//go:build unix

package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/report"
)

const (
	verifyTimeout = 30 * time.Second
	roomNeeded    = 128 << 10 // for the worker's trial write, and SQLite's index of its log
)

// soundness has the store search itself for faults.
func (r *Report) soundness(ctx context.Context, s store.Store) {
	verifier, ok := s.(report.Verifier)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	check := r.check("store faults")
	switch err := verifier.Verify(ctx); {
	case err == nil:
		check.pass("none were found")
	case ctx.Err() != nil:
		check.note(fmt.Sprintf("the search was not finished in %s", verifyTimeout),
			"run "+program.Name()+" backup, which reads the whole store")
	default:
		check.fail(err.Error(), fixFor(err, damaged))
	}
}

// room tries whether an SQLite file could grow, on a scratch file beside it.
func (r *Report) room(file string) {
	scratch, err := os.CreateTemp(filepath.Dir(file), "doctor")
	if errors.Is(err, os.ErrNotExist) {
		return // the first start makes the folder
	}
	if err == nil {
		defer scratch.Close()
		_ = os.Remove(scratch.Name()) // it lasts until it is closed
		// Writing past the end of the store's files meets a file-size limit where they would.
		filler := make([]byte, roomNeeded)
		_, _ = rand.Read(filler) // it never fails
		if _, err = scratch.WriteAt(filler, max(sizeOf(file), sizeOf(file+"-wal"))); err == nil {
			err = scratch.Sync()
		}
	}
	if err != nil {
		r.check("room").fail("the store cannot grow: "+err.Error(), report.NoRoom.Fix())
		return
	}
	r.check("room").pass("the store can grow")
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// fixFor returns the way out that a store's error tells, or else another.
func fixFor(err error, otherwise string) string {
	return cmp.Or(report.ConditionOf(err).Fix(), otherwise)
}
