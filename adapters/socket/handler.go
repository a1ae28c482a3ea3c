package socket

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Worker is what the socket serves.
type Worker struct {
	Owner   string
	Events  protocol.Events
	Feeds   protocol.Feeds
	Trusted protocol.Streamer
	Tools   tool.Backend // it may be a tool.AttachmentReader and a tool.Speaker too
	Grants  grant.Keeper
	Health  func(context.Context) report.Health
	Logger  *slog.Logger
	// Stopping, unless nil, ends the streams when it ends. Other calls are left to finish.
	Stopping context.Context
	// Bot, unless zero, is compared with the bot that a server expects.
	Bot message.ID
}

// NewHandler returns the worker's end. It serves only a server that has the same owner, and expects
// no other bot.
func NewHandler(worker Worker) http.Handler {
	worker.Logger = cmp.Or(worker.Logger, slog.New(slog.DiscardHandler))
	router := chi.NewRouter()
	router.Use(worker.checkOwner, worker.checkBot)
	router.Post(routeList, handleEvents(worker, func(ctx context.Context, caller protocol.Caller, _ none) ([]protocol.Definition, error) {
		return worker.Events.List(ctx, caller)
	}))
	router.Post(routeSubscribe, handleEvents(worker, worker.Events.Subscribe))
	router.Post(routeUnsubscribe, handleEvents(worker, func(ctx context.Context, caller protocol.Caller, params protocol.UnsubscribeParams) (none, error) {
		return none{}, worker.Events.Unsubscribe(ctx, caller, params)
	}))
	// Polls take turns until their answers are written, since each may hold megabytes.
	router.With(inTurns(maxPolls)).Post(routePoll, handleEvents(worker, worker.Feeds.Poll))
	router.Post(routeStream, worker.handleStream(worker.Feeds))
	router.Post(routeTrusted, worker.handleStream(worker.Trusted))
	router.Post(routeLocate, handle(worker.Logger, func(ctx context.Context, request locateRequest) (tool.Origin, error) {
		return worker.Tools.Locate(ctx, request.EventID)
	}))
	router.Post(routeContext, handle(worker.Logger, worker.Tools.Context))
	router.With(inTurns(maxPieces)).Post(routeAttachment, worker.handleAttachment)
	router.Post(routeReply, handle(worker.Logger, worker.Tools.Reply))
	router.Post(routeSay, worker.handleSay())
	router.Post(routeHealth, handle(worker.Logger, func(ctx context.Context, _ none) (report.Health, error) { return worker.Health(ctx), nil }))
	worker.routeGrants(router)
	return router
}

func (worker Worker) checkOwner(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(ownerHeader) != url.QueryEscape(worker.Owner) {
			worker.Logger.Warn("refused a server whose MCP_EVENTS_OWNER is not the worker's")
			write(w, http.StatusForbidden, failure{Error: protocol.Forbidden.Errorf("the server's MCP_EVENTS_OWNER is not the worker's; set both to the same value")})
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (worker Worker) checkBot(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if expected := r.Header.Get(botHeader); expected != "" && worker.Bot != 0 && expected != worker.Bot.String() {
			worker.Logger.Warn("refused a server whose DISCORD_EXPECTED_BOT_ID is not the worker's")
			refusal := protocol.Forbidden.Errorf("the server's DISCORD_EXPECTED_BOT_ID is not the worker's; set both to the same value")
			write(w, http.StatusForbidden, failure{Error: refusal, OtherBot: true})
			return
		}
		next.ServeHTTP(w, r)
	})
}

// inTurns serves n requests at once. The others wait for as long as their callers do.
func inTurns(n int) func(http.Handler) http.Handler {
	turns := make(chan struct{}, n)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, ok := read[json.RawMessage](w, r) // first, so that a body that never comes holds no turn
			if !ok {
				return
			}
			select {
			case turns <- struct{}{}:
				defer func() { <-turns }()
				r.Body = io.NopCloser(bytes.NewReader(request))
				next.ServeHTTP(w, r)
			case <-r.Context().Done():
			}
		})
	}
}

func handleEvents[P, R any](worker Worker, call func(context.Context, protocol.Caller, P) (R, error)) http.HandlerFunc {
	return handle(worker.Logger, func(ctx context.Context, request eventsRequest[P]) (R, error) {
		request.Caller.Principal = worker.Owner
		return call(ctx, request.Caller, request.Params)
	})
}

func handle[Q, R any](logger *slog.Logger, call func(context.Context, Q) (R, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, ok := read[Q](w, r)
		if !ok {
			return
		}
		result, err := call(r.Context(), request)
		if err != nil {
			writeFailure(w, r, logger, err)
			return
		}
		write(w, http.StatusOK, result)
	}
}

func writeFailure(w http.ResponseWriter, r *http.Request, logger *slog.Logger, err error) {
	var refused failure
	switch {
	case errors.As(err, &refused.Refusal), errors.As(err, &refused.Error), errors.As(err, &refused.Denial):
		write(w, http.StatusUnprocessableEntity, refused)
	case r.Context().Err() == nil:
		logger.Error("call failed", "route", r.URL.Path, "error", err)
		fallthrough
	default:
		write(w, http.StatusServiceUnavailable, failure{Error: protocol.Unavailable.Errorf("the worker could not complete the call; its log says why")})
	}
}

// read takes the whole body, since net/http notices a caller's leaving only after that.
func read[Q any](w http.ResponseWriter, r *http.Request) (request Q, ok bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil || json.Unmarshal(body, &request) != nil {
		writeUnreadable(w)
		return request, false
	}
	return request, true
}

func writeUnreadable(w http.ResponseWriter) {
	write(w, http.StatusBadRequest, failure{Error: protocol.InvalidParams.Errorf("the worker cannot read the request: it is malformed or too long")})
}

func write[B any](w http.ResponseWriter, status int, body B) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has left
}
