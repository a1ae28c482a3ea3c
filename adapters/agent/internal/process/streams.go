//go:build unix

package process

import (
	"cmp"
	"io"
	"os"
	"sync"
)

// streams are the files between the caller on one side, and the keeper and the script on the other.
type streams struct {
	ours, theirs []*os.File
	err          error // the first file that could not be made
	feed         func()
	drains       []func()
	drained      chan struct{} // closed when all output has been copied
}

func (s *streams) pipeIn() (theirs, ours *os.File) {
	theirs, ours, err := os.Pipe()
	s.ours, s.theirs, s.err = append(s.ours, ours), append(s.theirs, theirs), cmp.Or(s.err, err)
	return theirs, ours
}

func (s *streams) pipeOut() (ours, theirs *os.File) {
	ours, theirs, err := os.Pipe()
	s.ours, s.theirs, s.err = append(s.ours, ours), append(s.theirs, theirs), cmp.Or(s.err, err)
	return ours, theirs
}

func (s *streams) null() *os.File {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	s.theirs, s.err = append(s.theirs, null), cmp.Or(s.err, err)
	return null
}

func (s *streams) input(from io.Reader) *os.File {
	switch from := from.(type) {
	case nil:
		return s.null()
	case *os.File:
		return from
	}
	theirs, ours := s.pipeIn()
	s.feed = func() {
		defer ours.Close()
		_, _ = io.Copy(ours, from) // a script need not read its input
	}
	return theirs
}

func (s *streams) output(to io.Writer) *os.File {
	switch to := to.(type) {
	case nil:
		return s.null()
	case *os.File:
		return to
	}
	ours, theirs := s.pipeOut()
	s.drains = append(s.drains, func() {
		defer ours.Close()
		_, _ = io.Copy(to, ours) // if the writer refuses, the script gets SIGPIPE
	})
	return theirs
}

func (s *streams) start() {
	if s.feed != nil {
		go s.feed()
	}
	var draining sync.WaitGroup
	for _, drain := range s.drains {
		draining.Go(drain)
	}
	s.drained = make(chan struct{})
	go func() {
		draining.Wait()
		close(s.drained)
	}()
}

// finish lets the last output through, and closes the pipes.
func (s *streams) finish() {
	within(outputDelay, s.drained)
	s.close()
}

func (s *streams) close() { closeAll(s.ours) }

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // it may be nil, or closed already
	}
}
