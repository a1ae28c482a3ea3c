package program

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/earshot-mcp/earshot/core/report"
)

// Healthz answers with what probe finds: 200 if that is healthy, and otherwise 503.
func Healthz(probe func(context.Context) report.Health) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		health := probe(r.Context())
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		if !health.Healthy {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(health) // it fails only if the caller has left
	})
}
