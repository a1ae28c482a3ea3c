package signature

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func secretOf(b byte, n int) Secret { return encode(bytes.Repeat([]byte{b}, n)) }

func TestSecretsOf24To64BytesAreTakenPaddedOrNot(t *testing.T) {
	for n := 24; n <= 64; n++ {
		want := secretOf(0xfb, n)
		for _, text := range []string{string(want), strings.TrimRight(string(want), "=")} {
			if got, err := ParseSecret(text); err != nil || got != want {
				t.Errorf("%d bytes: got %q, %v", n, string(got), err)
			}
		}
	}
}

func TestABadSecretGetsAnErrorThatSaysWhichWay(t *testing.T) {
	good := string(secretOf(0xfb, 32))
	for text, want := range map[string]error{
		"":                                 ErrSecretEmpty,
		"whsec_":                           ErrSecretEmpty,
		good[len("whsec_"):]:               ErrSecretEncoding,
		good + "=":                         ErrSecretEncoding,
		good[:20] + "\n" + good[20:]:       ErrSecretEncoding,
		strings.Replace(good, "+", "-", 1): ErrSecretEncoding,
		string(secretOf(1, 23)):            ErrSecretLength,
		string(secretOf(1, 65)):            ErrSecretLength,
	} {
		if _, err := ParseSecret(text); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestASecretNeverPrints(t *testing.T) {
	holder := struct{ Secret Secret }{secretOf(1, 32)}
	if out := fmt.Sprintf("%v %+v %#v %s %q", holder, holder, holder, holder.Secret, holder.Secret); strings.Contains(out, "whsec_") {
		t.Error(out)
	}
}

func TestVerify(t *testing.T) {
	now, body := time.Unix(1_800_000_000, 0), []byte(`{"a":1}`)
	secret, other := secretOf(1, 32), secretOf(2, 32)
	signed, err := Sign("id", now, body, other, secret)
	if err != nil {
		t.Fatal(err)
	}
	theirs, ours, _ := strings.Cut(signed.Signature, " ")
	with := func(signature string) Headers { return Headers{signed.ID, signed.Timestamp, signature} }
	for name, c := range map[string]struct {
		headers Headers
		skew    time.Duration
		want    error
	}{
		"one match among several":    {signed, 0, nil},
		"malformed entries skipped":  {with("junk v2,abc v1, " + ours), 0, nil},
		"five minutes late":          {signed, 5 * time.Minute, nil},
		"too late":                   {signed, 301 * time.Second, ErrTimestamp},
		"too early":                  {signed, -301 * time.Second, ErrTimestamp},
		"a signed timestamp":         {Headers{"id", "+" + signed.Timestamp, ours}, 0, ErrTimestamp},
		"another id":                 {Headers{"other", signed.Timestamp, ours}, 0, ErrMismatch},
		"another secret":             {with(theirs), 0, ErrMismatch},
		"an empty signature":         {with("v1,"), 0, ErrMismatch},
		"a shortened signature":      {with(ours[:len(ours)-4]), 0, ErrMismatch},
		"a match of another version": {with("v2" + ours[2:]), 0, ErrMismatch},
		"no signature header at all": {with(""), 0, ErrMissing},
	} {
		if err := Verify(secret, c.headers, body, now.Add(c.skew)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func FuzzParseSecret(f *testing.F) {
	f.Add(string(secretOf(0xfb, 25)))
	f.Add("whsec_====")
	f.Fuzz(func(t *testing.T, text string) {
		secret, err := ParseSecret(text)
		if err != nil {
			return
		}
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(string(secret), "whsec_"))
		if err != nil || len(key) < 24 || len(key) > 64 {
			t.Fatalf("took %q as %d bytes, %v", text, len(key), err)
		}
		if again, err := ParseSecret(string(secret)); err != nil || again != secret {
			t.Fatalf("%q does not parse to itself", string(secret))
		}
	})
}

func FuzzVerify(f *testing.F) {
	now, secret := time.Unix(1_800_000_000, 0), secretOf(1, 32)
	good, _ := Sign("id", now, []byte("{}"), secret)
	f.Add(good.ID, good.Timestamp, "v0,x "+good.Signature, []byte("{}"))
	f.Fuzz(func(t *testing.T, id, timestamp, signatures string, body []byte) {
		err := Verify(secret, Headers{id, timestamp, signatures}, body, now)
		if err == nil && (id != good.ID || timestamp != good.Timestamp || string(body) != "{}" || !strings.Contains(signatures, good.Signature)) {
			t.Fatal("verified what was never signed")
		}
	})
}
