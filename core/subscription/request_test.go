package subscription

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	testKey    = "c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0"
	testParams = `{"name":"e","delivery":{"mode":"webhook","url":"https://agent.example/?a=1&b=2","secret":"whsec_` + testKey + `"}`
)

func parse(params string) (request, error) {
	decoded, err := protocol.Decode[protocol.SubscribeParams]([]byte(params))
	if err != nil {
		return request{}, err
	}
	service := NewService(Config{Clock: clock.System{}, Catalog: event.Catalog{{Definition: protocol.Definition{Name: "e"}}}})
	return service.parse(protocol.Caller{Principal: "owner"}, decoded)
}

func TestTheIDIsTheHashOfTheKeyHoweverArgumentsAreSpelled(t *testing.T) {
	want := fmt.Sprintf("sub_%x", sha256.Sum256([]byte(`["owner","https://agent.example/?a=1&b=2","e",{"a":9007199254740993,"b":{"x":1,"y":2}}]`)))
	r, err := parse(testParams + `,"arguments":{ "b": {"y":2,"x":1}, "a": 9007199254740993 }}`)
	if err != nil || r.id != want {
		t.Errorf("got %s, %v", r.id, err)
	}
}

func TestLifetimesAreClampedOrRefused(t *testing.T) {
	for ttl, want := range map[string]time.Duration{
		"null": 24 * time.Hour, "1e300": 24 * time.Hour, "86400001": 24 * time.Hour,
		"1": time.Second, "60000.0": time.Minute,
		"0": 0, "-1": 0, "1500.5": 0, `"60000"`: 0,
	} {
		r, err := parse(testParams + `,"ttlMs":` + ttl + `}`)
		if r.ttl != want || errors.Is(err, protocol.InvalidParams) != (want == 0) {
			t.Errorf("ttlMs %s: got %v, %v", ttl, r.ttl, err)
		}
	}
}

func FuzzSubscribeParams(f *testing.F) {
	f.Add(testParams + `}`)
	f.Add(testParams + `,"arguments":{"a":[1,{"b":null}]},"ttlMs":5000,"maxAgeMs":0,"cursor":"AQAAAAAAAAAHAAAAAAAAACr__________w"}`)
	f.Fuzz(func(t *testing.T, params string) {
		r, err := parse(params)
		if err != nil {
			if _, ok := errors.AsType[*protocol.Error](err); !ok || strings.Contains(err.Error(), testKey) {
				t.Fatalf("the refusal is not fit for the client: %v", err)
			}
			return
		}
		if r.ttl < time.Second || r.ttl > 24*time.Hour || r.host == "" || r.secret == "" ||
			!strings.HasPrefix(strings.ToLower(r.url), "https://") || r.replay.NotBefore.After(time.Now()) {
			t.Fatalf("took %+v", r)
		}
	})
}
