package tool

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	defaultWait     = 25 * time.Second
	maxWait         = 45 * time.Second // hosts give up on a call after a minute
	defaultLifetime = time.Hour
	maxLifetime     = 24 * time.Hour

	minChoices  = 2
	maxFileName = 255 // characters
)

// use says whether a kind takes an argument.
type use int

const (
	never use = iota
	optional
	required
)

// form is what a kind needs and takes.
type form struct {
	noun                         string
	feature                      feature.Set
	event, key, content, choices use // files stand in for required content
	files                        use
}

var forms = map[Kind]form{
	Reply:    {noun: "reply", event: required, content: required, files: optional},
	Post:     {noun: "post", feature: feature.Updates, event: required, key: required, content: required, files: optional},
	Progress: {noun: "progress line", feature: feature.Updates, event: required, content: optional},
	Ask:      {noun: "question", feature: feature.Ask, event: optional, key: required, content: required, choices: required},
	Notify:   {noun: "notification", feature: feature.Notify, key: required, content: required, files: optional},
}

// Feature returns the feature that turns the kind on. A reply needs none.
func (k Kind) Feature() feature.Set { return forms[k].feature }

// TakesFiles reports whether the kind can carry files.
func (k Kind) TakesFiles() bool { return forms[k].files != never }

// Wait is how long an ask's call waits for the click.
func (r SayRequest) Wait() time.Duration { return duration(r.WaitSeconds, defaultWait) }

// Lifetime is how long an ask stays open. Zero withdraws it.
func (r SayRequest) Lifetime() time.Duration { return duration(r.ExpiresSeconds, defaultLifetime) }

func duration(seconds *float64, unset time.Duration) time.Duration {
	if seconds == nil {
		return unset
	}
	return time.Duration(*seconds * float64(time.Second))
}

// Validate returns a Refusal unless the request is well formed.
func (r SayRequest) Validate() error {
	f, known := forms[r.Kind]
	if !known {
		return Refuse(ValidationFailed, "this version cannot send a message of the kind %.40q", r.Kind)
	}
	if name := r.stray(f); name != "" {
		return Refuse(ValidationFailed, "a %s takes no %s", f.noun, name)
	}
	var content, event, key, choices error
	if f.event == required {
		event = validateID(r.EventID)
	}
	if f.content == required {
		content = validateContent(r.Content, len(r.Files) > 0)
	}
	if f.key == required {
		key = validateKey(r.Key)
	}
	if f.choices == required {
		choices = cmp.Or(validateChoices(r.Choices),
			validateSeconds("wait_seconds", r.WaitSeconds, maxWait), validateSeconds("expires_seconds", r.ExpiresSeconds, maxLifetime))
	}
	return cmp.Or(content, event, key, choices, validateFiles(r.Files))
}

// stray names an argument that the kind does not take. To pass over it would send other than what was meant.
func (r SayRequest) stray(f form) string {
	switch {
	case f.event == never && r.EventID != "":
		return "event_id"
	case f.key == never && r.Key != "":
		return "key"
	case f.files == never && len(r.Files) > 0:
		return "files"
	case f.choices == never && len(r.Choices) > 0:
		return "choices"
	}
	return ""
}

func validateContent(content string, mayBeBlank bool) error {
	if !mayBeBlank && strings.TrimSpace(content) == "" {
		return Refuse(ValidationFailed, "content must not be blank")
	}
	if n := utf8.RuneCountInString(content); n > MaxContent {
		return Refuse(ValidationFailed, "content has %d characters; the limit is 16,000", n)
	}
	return nil
}

func validateKey(key string) error {
	if n := utf8.RuneCountInString(key); n < 1 || n > MaxKey {
		return Refuse(ValidationFailed, "key must have 1 to %d characters, and has %d: it is your own name for this message", MaxKey, n)
	}
	if strings.ContainsRune(key, 0) || !utf8.ValidString(key) {
		return Refuse(ValidationFailed, "key must be text, without a NUL")
	}
	return nil
}

func validateChoices(choices []string) error {
	if len(choices) < minChoices || len(choices) > MaxChoices {
		return Refuse(ValidationFailed, "choices must have %d to %d labels, and has %d", minChoices, MaxChoices, len(choices))
	}
	var shown []string // a button shows no space around its label
	for i, choice := range choices {
		label := strings.TrimSpace(choice)
		switch {
		case label == "" || utf8.RuneCountInString(choice) > MaxLabel:
			return Refuse(ValidationFailed, "choices[%d] must have 1 to %d characters, and not be blank", i, MaxLabel)
		case slices.Contains(shown, label):
			return Refuse(ValidationFailed, "choices[%d] repeats an earlier label; they must be distinct", i)
		}
		shown = append(shown, label)
	}
	return nil
}

func validateSeconds(name string, seconds *float64, most time.Duration) error {
	if seconds == nil || *seconds >= 0 && *seconds <= most.Seconds() {
		return nil
	}
	return Refuse(ValidationFailed, "%s must be from 0 to %.0f", name, most.Seconds())
}

func validateFiles(files []message.File) error {
	size := 0
	for i, file := range files {
		if strings.Trim(file.Name, ". ") == "" || utf8.RuneCountInString(file.Name) > maxFileName ||
			strings.ContainsAny(file.Name, `/\`) || strings.ContainsFunc(file.Name, unicode.IsControl) {
			return Refuse(ValidationFailed, "files[%d].name must be a file's name, such as report.txt: "+
				"1 to %d characters, with no slash and no control character", i, maxFileName)
		}
		size += len(file.Data)
	}
	return CheckFiles(len(files), int64(size))
}

// CheckFiles returns a Refusal if count files of size bytes in all are more than a message takes.
func CheckFiles(count int, size int64) error {
	switch {
	case count > MaxFiles:
		return Refuse(ValidationFailed, "files has too many entries; the limit is %d", MaxFiles)
	case size > MaxFileBytes:
		return Refuse(ValidationFailed, "files are too large; the limit is 10 MiB (%d bytes) for all of them together", MaxFileBytes)
	}
	return nil
}
