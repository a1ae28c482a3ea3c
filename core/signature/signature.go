package signature

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"time"
)

// tolerance is how far a timestamp may lie from the receiver's clock, either way.
const tolerance = 5 * time.Minute

// The ways in which verification fails.
var (
	ErrMissing   = errors.New("a webhook-id, webhook-timestamp or webhook-signature header is missing")
	ErrTimestamp = errors.New("the webhook timestamp is not Unix seconds within five minutes of now")
	ErrMismatch  = errors.New("no v1 signature matches")
)

// Headers holds the values of webhook-id, webhook-timestamp and webhook-signature.
type Headers struct {
	ID        string
	Timestamp string
	Signature string
}

// Sign signs body under each of the secrets.
func Sign(id string, now time.Time, body []byte, secrets ...Secret) (Headers, error) {
	h := Headers{ID: id, Timestamp: strconv.FormatInt(now.Unix(), 10)}
	signatures := make([]string, len(secrets))
	for i, secret := range secrets {
		var err error
		if signatures[i], err = h.v1(secret, body); err != nil {
			return Headers{}, err
		}
	}
	h.Signature = strings.Join(signatures, " ")
	return h, nil
}

// Verify returns nil if the timestamp is fresh and one of the signatures is that of body under
// secret. Entries of other versions and malformed ones are skipped.
func Verify(secret Secret, h Headers, body []byte, now time.Time) error {
	if h.ID == "" || h.Timestamp == "" || h.Signature == "" {
		return ErrMissing
	}
	seconds, err := strconv.ParseUint(h.Timestamp, 10, 40)
	if err != nil || now.Sub(time.Unix(int64(seconds), 0)).Abs() > tolerance {
		return ErrTimestamp
	}
	want, err := h.v1(secret, body)
	if err != nil {
		return err
	}
	for got := range strings.FieldsSeq(h.Signature) {
		if hmac.Equal([]byte(got), []byte(want)) {
			return nil
		}
	}
	return ErrMismatch
}

func (h Headers) v1(secret Secret, body []byte) (string, error) {
	key, err := secret.key()
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(h.ID + "." + h.Timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)), nil
}
