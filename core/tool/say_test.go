package tool

import (
	"context"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

type speaker struct {
	backend
	said []SayRequest
}

func (s *speaker) Say(_ context.Context, request SayRequest) (Receipt, error) {
	s.said = append(s.said, request)
	return Receipt{}, nil
}

func sample(kind Kind, event string) SayRequest {
	r := SayRequest{Kind: kind, EventID: event, Content: "hi"}
	if forms[kind].key == required {
		r.Key = "k"
	}
	if forms[kind].files == optional {
		r.Files = []message.File{{Name: "a.txt", Data: []byte("a")}}
	}
	if kind == Ask {
		r.Choices = []string{"Yes", "No"}
	}
	return r
}

func TestEveryKindKeepsThePoliciesAndNoEventCountsAsADM(t *testing.T) {
	for name, c := range map[string]struct {
		policy      Policy
		dm, mention error
	}{
		"none":              {Policy{}, nil, nil},
		"tools off":         {Policy{Off: true}, ScopeRejected, ScopeRejected},
		"only DMs":          {Policy{Only: DMEvent}, nil, ScopeRejected},
		"only mentions":     {Policy{Only: MentionEvent}, ScopeRejected, nil},
		"this guild":        {Policy{Guilds: []message.ID{7}}, GuildScopeUnresolved, nil},
		"another, with DMs": {Policy{Guilds: []message.ID{8}, AllowDMs: true}, nil, GuildNotAllowed},
		"preview":           {Policy{Preview: true}, WritePreview, WritePreview},
	} {
		c.policy.Features = feature.All()
		for kind, f := range forms {
			for event, want := range map[string]error{"dm": c.dm, "": c.dm, "mention": c.mention} {
				if event == "" && f.event == required || event != "" && f.event == never {
					continue
				}
				next := &speaker{}
				guarded := Policy{Features: feature.All()}.Guard(c.policy.Guard(next))
				vetted := Vet(t.Context(), guarded, sample(kind, event))
				_, err := Say(t.Context(), guarded, sample(kind, event))
				if !errors.Is(err, want) || !errors.Is(vetted, want) || (len(next.said) == 1) != (want == nil) {
					t.Errorf("%s, %s for %q: %v, vetted %v, with %d calls let through", name, kind, event, err, vetted, len(next.said))
				}
			}
		}
	}
}

func TestEachKindNeedsItsFeature(t *testing.T) {
	for _, c := range []struct {
		request SayRequest
		off     feature.Set
		want    error
	}{
		{sample(Reply, "dm"), feature.Media, ValidationFailed},
		{sample(Post, "dm"), feature.Media, ValidationFailed},
		{sample(Post, "dm"), feature.Updates, ScopeRejected},
		{sample(Progress, "dm"), feature.Updates, ScopeRejected},
		{sample(Ask, ""), feature.Ask, ScopeRejected},
		{sample(Notify, ""), feature.Notify, ScopeRejected},
	} {
		next := &speaker{}
		_, err := Say(t.Context(), Policy{Features: feature.All() &^ c.off}.Guard(next), c.request)
		if !errors.Is(err, c.want) || next.calls+len(next.said) > 0 {
			t.Errorf("%s without %s: %v", c.request.Kind, c.off, err)
		}
	}
}

func TestWhatIsSaidIsValidatedAtItsLimits(t *testing.T) {
	with := func(kind Kind, change func(*SayRequest)) SayRequest {
		r := sample(kind, "dm")
		change(&r)
		return r
	}
	key := func(s string) SayRequest { return with(Post, func(r *SayRequest) { r.Key = s }) }
	choices := func(s ...string) SayRequest { return with(Ask, func(r *SayRequest) { r.Choices = s }) }
	times := func(wait, expires float64) SayRequest {
		return with(Ask, func(r *SayRequest) { r.WaitSeconds, r.ExpiresSeconds = &wait, &expires })
	}
	files := func(kind Kind, count, size int, name string) SayRequest {
		return with(kind, func(r *SayRequest) {
			r.Content, r.Files = "", nil
			for range count {
				r.Files = append(r.Files, message.File{Name: name, Data: make([]byte, size)})
			}
		})
	}
	for want, requests := range map[error][]SayRequest{
		nil: {
			key(strings.Repeat("😀", 64)), choices("a", "b", "c", "d", strings.Repeat("😀", 80)), times(0, 0), times(45, 86400),
			files(Reply, 10, 1<<20, "résumé 1.txt"), files(Post, 1, 0, ".env"), files(Progress, 0, 0, ""),
		},
		ValidationFailed: {
			{Kind: "shout"}, sample(Post, ""), sample(Notify, "dm"), key(""), key(strings.Repeat("k", 65)), key("a\x00"),
			choices("a"), choices("a", "a "), choices("a", " "), choices("a", "b", "c", "d", "e", "f"), choices("a", strings.Repeat("b", 81)),
			times(-1, 1), times(46, 1), times(1, -1), times(1, 86401), times(math.NaN(), 1),
			files(Reply, 0, 0, ""), files(Reply, 11, 1, "a"), files(Reply, 10, 1<<20+1, "a"), files(Progress, 1, 1, "a"),
			files(Post, 1, 1, ""), files(Post, 1, 1, ".."), files(Post, 1, 1, "a/b"), files(Post, 1, 1, "a\r\nb"),
		},
	} {
		for i, request := range requests {
			if err := request.Validate(); !errors.Is(err, want) {
				t.Errorf("request %d: got %v, want %v", i, err, want)
			}
		}
	}
	if r := (SayRequest{}); r.Wait() != 25*time.Second || r.Lifetime() != time.Hour || times(0, 0).Lifetime() != 0 {
		t.Errorf("the defaults are %v and %v", r.Wait(), r.Lifetime())
	}
}

func TestAProgressLineOfAnyLengthKeepsItsEnd(t *testing.T) {
	next, end := &speaker{}, strings.Repeat("😀", MaxContent)
	_, err := Say(t.Context(), Policy{Features: feature.Updates}.Guard(next), SayRequest{Kind: Progress, EventID: "dm", Content: "start" + end})
	if err != nil || next.said[0].Content != end {
		t.Error(err)
	}
}

func TestAPreviewNamesTheKeyAndTheFiles(t *testing.T) {
	_, err := Say(t.Context(), Policy{Preview: true, Features: feature.All()}.Guard(&speaker{}), sample(Notify, ""))
	refusal, _ := errors.AsType[*Refusal](err)
	if want := (&Preview{Content: "hi", Key: "k", Enclosed: &Enclosed{Files: []string{"a.txt"}}}); !reflect.DeepEqual(refusal.Preview, want) {
		t.Errorf("got %+v", refusal.Preview)
	}
}
