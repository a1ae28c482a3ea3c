package tool

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/feature"
)

// Vet returns the refusal that the guards at the front of backend have for a request, and sends nothing. It is for
// a caller that has yet to fetch the bytes of the request's files.
func Vet(ctx context.Context, backend Backend, request SayRequest) error {
	for g, ok := backend.(guard); ok; g, ok = g.next.(guard) {
		if err := g.admit(ctx, request); err != nil {
			return err
		}
	}
	return nil
}

func (g guard) Reply(ctx context.Context, request ReplyRequest) (Receipt, error) {
	return g.Say(ctx, SayRequest{Kind: Reply, EventID: request.EventID, Content: request.Content})
}

func (g guard) Say(ctx context.Context, request SayRequest) (Receipt, error) {
	request.Content = tidy(request)
	if err := g.admit(ctx, request); err != nil {
		return Receipt{}, err
	}
	return Say(ctx, g.next, request)
}

// tidy returns the content without what could never be shown.
func tidy(request SayRequest) string {
	content := request.Content
	if strings.TrimSpace(content) == "" {
		return ""
	}
	if request.Kind != Progress {
		return content
	}
	start := len(content)
	for range MaxContent { // a progress line may be a whole log, of which only the end counts
		_, size := utf8.DecodeLastRuneInString(content[:start])
		if start -= size; start == 0 {
			break
		}
	}
	return content[start:]
}

func (g guard) admit(ctx context.Context, request SayRequest) error {
	if needed := request.Kind.Feature(); !g.features.Has(needed) {
		return Refuse(ScopeRejected, "a %s needs the %s feature, on both the worker and the server", forms[request.Kind].noun, needed)
	}
	if len(request.Files) > 0 && !g.features.Has(feature.Media) {
		refusal := Refuse(ValidationFailed, "files needs the %s feature, on both the worker and the server", feature.Media)
		refusal.RecoveryHint = "Nothing was sent. Call again without files; only the owner can turn them on."
		return refusal
	}
	if err := request.Validate(); err != nil || !g.located && !g.preview {
		return err
	}
	origin, err := g.destination(ctx, request.EventID)
	if err != nil || !g.preview {
		return err
	}
	refusal := Refuse(WritePreview, "MCP_WRITE_MODE is preview, so the %s was not sent", forms[request.Kind].noun)
	refusal.Preview = previewOf(request, origin)
	return refusal
}

// destination judges a call without an event like one for a DM event, since it goes to the author's DM.
func (g guard) destination(ctx context.Context, eventID string) (Origin, error) {
	switch {
	case eventID != "":
		return g.Locate(ctx, eventID)
	case g.off:
		return Origin{}, toolsOff()
	}
	origin := Origin{Name: DMEvent}
	return origin, g.check(origin)
}

func previewOf(request SayRequest, origin Origin) *Preview {
	preview := &Preview{EventID: request.EventID, Channel: origin.Channel, Content: request.Content, Key: request.Key}
	if len(request.Files) > 0 || len(request.Choices) > 0 {
		preview.Enclosed = &Enclosed{Choices: request.Choices}
		for _, file := range request.Files {
			preview.Files = append(preview.Files, file.Name)
		}
	}
	return preview
}
