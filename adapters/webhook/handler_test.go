package webhook

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

type twist func(*inlet)

func withHeader(name, value string) twist {
	return func(in *inlet) { in.request.Header.Set(name, value) }
}
func withQuery(query string) twist      { return func(in *inlet) { in.request.URL.RawQuery = query } }
func signedAhead(d time.Duration) twist { return func(in *inlet) { in.sign("m1", d, ourSecret) } }

// rewritten changes a header, in which $ stands for its right value.
func rewritten(name, pattern string) twist {
	return func(in *inlet) {
		in.request.Header.Set(name, strings.ReplaceAll(pattern, "$", in.request.Header.Get(name)))
	}
}

func pending(in *inlet)    { in.record.Status = client.Pending }
func unanswered(in *inlet) { in.record.Status, in.record.ID = client.Pending, "" }
func expired(in *inlet)    { in.record.RefreshBefore = time.Now().UTC() }
func forged(in *inlet)     { in.sign("m1", 0, otherSecret) }
func undeclared(in *inlet) { in.request.ContentLength = -1 }
func strict(in *inlet)     { in.receiver.StrictID = true }

func padded(size int) string { return eventBody + strings.Repeat(" ", size-len(eventBody)) }

// A row with two faults shows which is checked first.
func TestEachRequestGetsItsAnswer(t *testing.T) {
	row := func(name string, want int, body string, twists ...twist) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in := newInlet(t, body)
				for _, apply := range twists {
					apply(in)
				}
				assert.Equal(t, want, in.serve().Code, in.errs)
				assert.Equal(t, want == 204, len(in.told) == 1)
			})
		})
	}
	row("not POST", 405, eventBody, func(in *inlet) { in.request.Method = http.MethodPut }, withHeader("Content-Type", ""))
	for _, mediaType := range []string{"", "text/plain", "application/jsonl", "text/plain; application/json"} {
		row("media type "+mediaType, 415, padded(protocol.MaxBody+1), withHeader("Content-Type", mediaType))
	}
	row("media type with a charset", 204, eventBody, withHeader("Content-Type", "Application/JSON; charset=utf-8"))
	row("at the limit", 204, padded(protocol.MaxBody))
	row("at the limit, undeclared", 204, padded(protocol.MaxBody), undeclared)
	row("declared too large", 413, eventBody, func(in *inlet) { in.request.ContentLength = protocol.MaxBody + 1 }, withQuery(""))
	row("read too large", 413, padded(protocol.MaxBody+1), undeclared, withQuery(""))
	row("body breaks off", 503, eventBody, func(in *inlet) { in.request.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)) })

	for _, query := range []string{"", "mcp_event_subscription=", "mcp_event_subscription=other", "mcp_event_subscription=k%00"} {
		row("query "+query, 401, eventBody, withQuery(query))
	}
	row("another id", 401, verificationBody, withHeader(headerSubscription, "other"))
	for _, name := range []string{headerSubscription, headerID, headerTimestamp, headerSignature} {
		row("no "+name, 401, verificationBody, unanswered, withHeader(name, ""))
	}
	for _, pattern := range []string{"+$", "$.0", "$x", "$000000000000000"} {
		row("timestamp "+pattern, 401, eventBody, rewritten(headerTimestamp, pattern))
	}
	for _, d := range []time.Duration{time.Second, -time.Second} {
		row(fmt.Sprint("signed at ", 300*d), 204, eventBody, signedAhead(300*d))
		row(fmt.Sprint("signed at ", 301*d), 401, eventBody, signedAhead(301*d))
	}
	row("another secret", 401, "not JSON", forged)
	row("another webhook-id than was signed", 401, eventBody, withHeader(headerID, "m2"))
	row("another body than was signed", 401, eventBody, func(in *inlet) { in.request.Body = io.NopCloser(strings.NewReader(gapBody)) })
	row("one of two secrets", 204, eventBody, func(in *inlet) { in.sign("m1", 0, otherSecret, ourSecret) })
	row("signatures on two lines", 204, eventBody, func(in *inlet) {
		in.request.Header[headerSignature] = []string{"v1,AAAA", in.request.Header.Get(headerSignature)}
	})
	row("unknown and malformed signatures are skipped", 204, eventBody, rewritten(headerSignature, "v2,AAAA junk v1, v1,!! , $ v1a,AAAA"))
	for _, pattern := range []string{"v1,", "v1", ",", "$A", "x$"} {
		row("signature "+pattern, 401, eventBody, rewritten(headerSignature, pattern))
	}
	row("shortened signature", 401, eventBody, func(in *inlet) {
		in.request.Header.Set(headerSignature, in.request.Header.Get(headerSignature)[:len("v1,")+40])
	})
	row("the right MAC under another version", 401, eventBody, func(in *inlet) {
		in.request.Header.Set(headerSignature, "v2"+in.request.Header.Get(headerSignature)[2:])
	})

	for _, body := range []string{
		"", "{", "null", "[]", eventBody + "x",
		`{"type":"verification"}`, `{"type":"verification","challenge":""}`, `{"type":"verification","challenge":1}`,
		`{"type":"other"}`, `{"type":null}`, `{"type":"gap"}`, `{"type":"gap","cursor":1}`,
		`{"type":"terminated"}`, `{"type":"terminated","error":{"code":1}}`, `{"type":"terminated","error":{"code":"1","message":""}}`,
	} {
		row("malformed "+body, 400, body, pending)
	}
	row("verification", 200, verificationBody)
	row("verification while pending", 200, verificationBody, unanswered)
	row("verification after expiry", 200, verificationBody, expired)
	row("event while pending", 503, "{}", pending, expired)
	row("gap while pending", 503, gapBody, pending)
	row("terminated before the id is known", 503, terminatedBody, unanswered)
	row("terminated while pending", 204, terminatedBody, pending)
	row("gap after expiry", 204, gapBody, expired)
	row("terminated after expiry", 204, terminatedBody, expired)
	row("event after expiry", 410, "{}", expired)
	row("event after expiry, during a refresh", 503, eventBody, expired, func(in *inlet) { in.record.Renewing = true })
	row("event without expiry", 204, eventBody, func(in *inlet) { in.record.RefreshBefore = time.Time{} })

	for _, change := range [][2]string{
		{`"e1"`, `""`}, {`"e1"`, `1`}, {"eventId", "eventid"}, {"note", "other"}, {`"new"`, "7"},
		{"05Z", "05"}, {"01-02", "02-30"}, {"T03", "T3"}, {"T03:04:05Z", ""}, {"05Z", "05+24:00"},
		{`{"n":9007199254740993}`, "[]"}, {`{"n":9007199254740993}`, "null"}, {"data", "other"},
	} {
		row(fmt.Sprint("event with ", change), 400, eventWith(change[0], change[1]))
	}
	row("event with a fraction and an offset", 204, eventWith("05Z", "05.123456-07:30"))
	row("event with unknown members", 204, eventWith("{", `{"Type":"gap","_meta":{},`))
	row("strict, and webhook-id differs", 400, eventBody, strict)
	row("strict, and webhook-id is the eventId", 204, eventWith("e1", "m1"), strict)
	row("strict does not concern a gap", 204, gapBody, strict)
	for want, verdict := range map[int]error{204: nil, 400: errBusy} {
		row(fmt.Sprint("validator for ", want), want, eventBody, func(in *inlet) {
			in.record.Definition.Name = "entry"
			in.receiver.ValidatePayload = func(d protocol.Definition, data json.RawMessage) error {
				assert.Equal(in, `entry {"n":9007199254740993}`, d.Name+" "+string(data))
				return verdict
			}
		})
	}
	row("nobody to take the event", 503, eventBody, func(in *inlet) { in.receiver.OnEvent = nil })
}

func TestAnotherMethodIsToldToPost(t *testing.T) {
	in := newInlet(t, "")
	in.request.Method = http.MethodGet
	assert.Equal(t, "POST", in.serve().Header().Get("Allow"))
}

func TestTheChallengeIsEchoedAsJSON(t *testing.T) {
	response := newInlet(t, verificationBody).serve()
	assert.Equal(t, "application/json", response.Header().Get("Content-Type"))
	assert.JSONEq(t, `{"challenge":"a\"b"}`, response.Body.String())
}

func TestAnEventArrivesWholeAndThenMovesLeavesOrClearsTheCursor(t *testing.T) {
	for member, want := range map[string]struct{ told, stored string }{
		`,"cursor":"new"`: {"new", "new"}, ``: {"", "old"}, `,"cursor":null`: {"", ""},
	} {
		in := newInlet(t, eventWith(`,"cursor":"new"`, member))
		require.Equal(t, 204, in.serve().Code)
		assert.Equal(t, []any{client.Event{
			ID: "e1", Name: "note", Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
			Data: []byte(`{"n":9007199254740993}`), Cursor: want.told, Raw: []byte(in.body),
		}}, in.told)
		assert.Equal(t, want.stored, in.stored()[0].Cursor)
	}
}

func TestAGapIsToldAndThenStored(t *testing.T) {
	in := newInlet(t, gapBody)
	in.serve()
	assert.Equal(t, []any{client.Gap{MessageID: "m1", Cursor: "new"}}, in.told)
	assert.Equal(t, "new", in.stored()[0].Cursor)
	assert.True(t, in.stored()[0].Truncated)
}

func TestATerminationIsToldAndThenDeletesTheRecord(t *testing.T) {
	in := newInlet(t, terminatedBody)
	in.serve()
	assert.Equal(t, []any{client.Termination{MessageID: "m1", Cause: &client.ServerError{Code: -32012, Message: "revoked"}}}, in.told)
	assert.Empty(t, in.stored())
}

func TestAnEventNeitherRevivesItsRecordNorTouchesItsSuccessor(t *testing.T) {
	in := newInlet(t, eventBody)
	in.callback = func() error { return in.store.Delete(t.Context(), "k") }
	assert.Equal(t, 204, in.serve().Code)
	assert.Empty(t, in.stored())

	in = newInlet(t, eventBody)
	successor := in.record
	successor.Secret = otherSecret
	in.callback = func() error { return in.store.Set(t.Context(), successor) }
	assert.Equal(t, 204, in.serve().Code)
	assert.Equal(t, []client.Record{successor}, in.stored())
}

func TestAFailureOrPanicAsksForAnotherTry(t *testing.T) {
	for _, fault := range []func() error{func() error { return errBusy }, func() error { panic(errBusy) }} {
		for _, body := range []string{eventBody, gapBody, terminatedBody} {
			for _, apply := range []twist{
				func(in *inlet) { in.callback = fault },
				func(in *inlet) { in.receiver.Store = faultyStore{in.store, fault, false} },
				func(in *inlet) { in.receiver.Store = faultyStore{in.store, fault, true} },
			} {
				in := newInlet(t, body)
				apply(in)
				require.Equal(t, 503, in.serve().Code)
				assert.ErrorContains(t, in.errs[0], errBusy.Error())
			}
		}
	}
}

func TestAnUnusableStoredSecretIsNamedToTheApplication(t *testing.T) {
	for secret, want := range map[signature.Secret]error{
		"": signature.ErrSecretEmpty, "whsec_!": signature.ErrSecretEncoding, "whsec_AAAA": signature.ErrSecretLength,
	} {
		in := newInlet(t, eventBody)
		in.record.Secret = secret
		require.Equal(t, 401, in.serve().Code)
		assert.ErrorIs(t, in.errs[0], want)
	}
}

// endless counts the bytes that are read from it.
type endless int

func (e *endless) Read(p []byte) (int, error) {
	*e += endless(len(p))
	return len(p), nil
}

func TestReadingStopsAtTheLimit(t *testing.T) {
	for declared, want := range map[int64]endless{-1: protocol.MaxBody + 1, protocol.MaxBody + 1: 0} {
		in, read := newInlet(t, ""), new(endless)
		in.request.ContentLength, in.request.Body = declared, io.NopCloser(read)
		assert.Equal(t, 413, in.serve().Code)
		assert.Equal(t, want, *read)
	}
}

func TestABodyThatNeverEndsIsRefusedOnTheWire(t *testing.T) {
	server := httptest.NewServer(NewHandler(client.Receiver{}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n",
		protocol.MaxBody+1, padded(protocol.MaxBody+1))
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	assert.Equal(t, 413, response.StatusCode)
	assert.True(t, response.Close)
}

func FuzzHandler(f *testing.F) {
	for _, body := range []string{eventBody, verificationBody, gapBody, terminatedBody} {
		f.Add(body, "mcp_event_subscription=k", "application/json", "$", "$")
		f.Add(body, "a;b&mcp_event_subscription=%6b", "application/json; charset=utf-8", "$", "v1, $")
	}
	f.Fuzz(func(t *testing.T, body, query, mediaType, timestamp, signatures string) {
		in := newInlet(t, body)
		genuine := in.request.Header.Get(headerSignature)
		for _, apply := range []twist{
			withQuery(query), withHeader("Content-Type", mediaType), rewritten(headerTimestamp, timestamp), rewritten(headerSignature, signatures),
		} {
			apply(in)
		}
		status := in.serve().Code
		require.Contains(t, []int{200, 204, 400, 401, 413, 415}, status, in.errs) // 503 would be a panic
		require.Equal(t, status == 204, len(in.told) == 1)
		if status < 400 {
			require.True(t, json.Valid([]byte(body)))
			require.Contains(t, in.request.Header.Get(headerSignature), genuine)
		}
	})
}
