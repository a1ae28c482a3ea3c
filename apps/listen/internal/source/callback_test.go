package source

import (
	"net"
	"net/http"
	"testing"
)

type closable struct {
	net.Conn
	closed bool
}

func (c *closable) Close() error {
	c.closed = true
	return nil
}

func TestAConnectionPastTheLimitIsClosedUntilAnotherEnds(t *testing.T) {
	track := limitConnections()
	admits := func() bool {
		conn := &closable{}
		if track(conn, http.StateNew); conn.closed {
			track(conn, http.StateClosed)
		}
		return !conn.closed
	}
	for i := range maxConnections {
		if !admits() {
			t.Fatalf("connection %d was closed", i)
		}
	}
	if admits() {
		t.Fatal("a connection past the limit stayed open")
	}
	track(&closable{}, http.StateClosed)
	if !admits() {
		t.Fatal("the place of a closed connection stayed taken")
	}
}
