package oauth

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/earshot-mcp/earshot/core/feature"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	pageStyle string

	pageTemplate = template.Must(template.New("page").Parse(pageText))
	styleHash    = sha256.Sum256([]byte(pageStyle))
	// There is no form-action: browsers hold the redirect to it, and each further one that the client makes.
	pagePolicy = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) + "'"
)

// page is the consent form, a problem, or both.
type page struct {
	Host    string
	Style   template.CSS
	Consent *consent
	Problem string
	Reach   []string // what the features add to what a client may do
}

// reach words each feature that lets a client do more. The others only change what the worker shows.
var reach = []struct {
	feature feature.Set
	words   string
}{
	{feature.Followups, "Receive trusted people’s replies to the bot, tags of its role, and talk in its threads"},
	{feature.Media, "Read the files in those conversations, and send files as the bot"},
	{feature.Updates, "Post more messages and progress lines there"},
	{feature.Ask, "Ask you questions with buttons, there or by DM"},
	{feature.Notify, "Send you DMs at any time, unasked"},
}

type consent struct {
	Name     string
	Place    string // the part of Redirect that says who gets the code
	Redirect string
	Request  string // in base64url, since browsers alter line ends in a field
}

func (a authorization) consent() *consent {
	redirect := a.Get("redirect_uri")
	return &consent{Name: legible(a.clientName), Place: placeOf(redirect), Redirect: redirect, Request: base64.RawURLEncoding.EncodeToString([]byte(a.query))}
}

// legible shows the characters that would reorder or hide the rest of a name.
func legible(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.Join(strings.Fields(name), " "))
}

func placeOf(redirect string) string {
	u, _ := url.Parse(redirect) // the keeper has accepted it
	switch {
	case u.Scheme != "https" && u.Scheme != "http":
		return "The app that opens " + u.Scheme + ": links"
	case isLoopback(u.Hostname()):
		return "A program on this device"
	}
	return strings.ToLower(u.Host)
}

func (s *Server) showProblem(w http.ResponseWriter, r *http.Request, form *consent, err error) {
	status, refusal := s.explain(w, r, err)
	s.show(w, status, page{Consent: form, Problem: refusal.Description})
}

func (s *Server) show(w http.ResponseWriter, status int, p page) {
	p.Host, p.Style = s.origin.host, template.CSS(pageStyle)
	for _, more := range reach {
		if s.features.Has(more.feature) {
			p.Reach = append(p.Reach, more.words)
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("X-Frame-Options", "DENY")
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p) // fails only if the browser has gone
}
