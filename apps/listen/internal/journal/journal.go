// Package journal stands between the source of events and what is done with them. It has tables of its own in the
// file that holds the webhook subscriptions.
package journal

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"
)

// Config is what Open needs.
type Config struct {
	Path   string // of a file that sqlite.OpenClient has prepared
	Answer bool   // whether new events are to be answered

	// Start becomes Since for a new file, and Modified for one of format 0 that has no events.
	Start, Modified time.Time
}

// Journal is safe for concurrent use. It is a runner.Journal.
type Journal struct {
	// A commit on durable waits for the disk. One on quick outlasts a kill, but a power cut only once a durable one
	// has followed it. Reads use quick, so that they never wait for the disk.
	durable, quick *connection
	writing        sync.Mutex // SQLite would make the second writer sleep and try again

	answer            bool
	since             time.Time
	toPrint, toAnswer chan struct{}
}

// Open brings the file to the latest format, and refuses a newer one.
func Open(config Config) (_ *Journal, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("prepare %s: %w", config.Path, err)
		}
	}()
	path, err := filepath.Abs(config.Path)
	if err != nil {
		return nil, err
	}
	j := &Journal{answer: config.Answer, toPrint: make(chan struct{}, 1), toAnswer: make(chan struct{}, 1)}
	if j.durable, err = connect(path, "FULL"); err != nil {
		return nil, err
	}
	err = j.write(j.durable, func(c *connection) (err error) {
		j.since, err = upgrade(c, config)
		return err
	})
	if err == nil {
		j.quick, err = connect(path, "NORMAL")
	}
	if err != nil {
		return nil, errors.Join(err, j.durable.close())
	}
	return j, nil
}

// Close makes later calls fail.
func (j *Journal) Close() error { return errors.Join(j.quick.close(), j.durable.close()) }

// Since returns the time of the first start on this file.
func (j *Journal) Since() time.Time { return j.since }
