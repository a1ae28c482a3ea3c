package feature

import (
	"strings"
	"testing"
)

func TestAListIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]Set{
		"": 0, "all": All(), " ALL ": All(), "media": Media, "Followups, media,": Media | Followups,
		"media followups": Media | Followups, "media,media": Media, "all,media": All(), All().String(): All(),
		`"all"`: All(), `'media', 'followups'`: Media | Followups, `""`: 0,
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q is %q, error %v", text, got, err)
		}
	}
}

func TestAnUnknownWordIsAWrongSettingButNoWrongReport(t *testing.T) {
	const text = "media,secret"
	if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), "word 2") || strings.Contains(err.Error(), "secret") {
		t.Errorf("the error is %v", err)
	}
	var reported Set
	if err := reported.UnmarshalText([]byte(text)); reported != Media || err != nil {
		t.Errorf("the report has %q, error %v", reported, err)
	}
}
