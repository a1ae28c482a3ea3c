package protocol

import (
	"errors"
	"testing"
	"time"
)

func TestEachKindHasItsCodeInBothDialects(t *testing.T) {
	for i, kind := range []Kind{NotFound, Forbidden, ResourceExhausted, Unsupported, CallbackEndpoint} {
		for dialect, want := range map[Dialect]int{"": -32011 - i, Draft: -32011 - i, SEP: -32023 - i} {
			if got := kind.Errorf("no").In(dialect).Code; got != want || KindOf(got) != kind {
				t.Errorf("%s in %q: code %d, which reads as %q", kind, dialect, got, KindOf(got))
			}
		}
	}
}

func TestDecodeNamesTheFieldAndNeverTheValue(t *testing.T) {
	for params, want := range map[string]string{
		`{"delivery":{"secret":["whsec_x"]}}`: "delivery.secret must be a string",
		`{"delivery":"whsec_x"}`:              "delivery must be an object",
		`{"ttlMs":"whsec_x"}`:                 "ttlMs must be a number",
		`["whsec_x"]`:                         "params must be a JSON object",
		`{"whsec_x`:                           "params must be a JSON object",
	} {
		if _, err := Decode[SubscribeParams]([]byte(params)); !errors.Is(err, InvalidParams) || err.Error() != want {
			t.Errorf("%s: %v", params, err)
		}
	}
}

func TestDecodeNamesAFeedsFieldAsTheWireDoes(t *testing.T) {
	if _, err := Decode[PollParams]([]byte(`{"cursor":5}`)); err == nil || err.Error() != "cursor must be a string" {
		t.Error(err)
	}
}

func TestTimesAreWrittenInUTCWithMilliseconds(t *testing.T) {
	noon := time.Date(2026, 1, 2, 12, 0, 0, 999, time.FixedZone("", 3600))
	if got, _ := Encode([]Time{{noon}, {}}); string(got) != `["2026-01-02T11:00:00.000Z",null]` {
		t.Error(string(got))
	}
}
