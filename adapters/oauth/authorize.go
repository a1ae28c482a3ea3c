package oauth

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/earshot-mcp/earshot/core/grant"
)

const maxQuery = 8 << 10

// authorization is a request whose redirect is known to be its client's.
type authorization struct {
	url.Values
	query      string
	clientName string
}

func (s *Server) ask(w http.ResponseWriter, r *http.Request) {
	if a, ok := s.admit(w, r, r.URL.RawQuery); ok {
		s.show(w, http.StatusOK, page{Consent: a.consent()})
	}
}

// decide takes the form. That carries the whole request, so any server can take it, and nothing in
// it is trusted: the secret alone shows that the owner approves.
func (s *Server) decide(w http.ResponseWriter, r *http.Request) {
	query, form, err := s.readDecision(w, r)
	if err != nil {
		s.showProblem(w, r, nil, err)
		return
	}
	a, ok := s.admit(w, r, query)
	if !ok {
		return
	}
	switch secret := strings.TrimSpace(form.Get("password")); {
	case form.Has("deny"):
		s.sendRefusal(w, r, a, grant.AccessDenied.Errorf("the owner has denied the request"))
	case secret == "":
		s.showProblem(w, r, a.consent(), grant.InvalidRequest.Errorf("enter the access secret to approve"))
	default:
		s.approve(w, r, a, secret)
	}
}

func (s *Server) readDecision(w http.ResponseWriter, r *http.Request) (query string, form url.Values, err error) {
	if form, err = readForm(w, r); s.sites.Check(r) != nil {
		return "", nil, grant.AccessDenied.Errorf("the form was sent from another site")
	}
	if err != nil {
		return "", nil, err
	}
	decoded, err := base64.RawURLEncoding.DecodeString(form.Get("request"))
	if err != nil || len(decoded) == 0 {
		return "", nil, grant.InvalidRequest.Errorf("the form lacks the hidden field that it was served with")
	}
	return string(decoded), form, nil
}

func (s *Server) approve(w http.ResponseWriter, r *http.Request, a authorization, secret string) {
	code, err := s.keeper.Approve(r.Context(), s.issuer, grant.Approval{
		Client: a.Get("client_id"), Redirect: a.Get("redirect_uri"), Challenge: a.Get("code_challenge"), Guess: grant.KeyOf(secret),
	})
	if err != nil {
		s.showProblem(w, r, a.consent(), err)
		return
	}
	s.sendBack(w, a, url.Values{"code": {code}})
}

// admit returns a sound request, and answers any other.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, query string) (a authorization, ok bool) {
	a, err := s.identify(r, query)
	if err != nil {
		s.showProblem(w, r, nil, err)
		return a, false
	}
	if err = cmp.Or(checkOnce(a.Values), a.checkFlow(), s.origin.checkResource(a.Get("resource"))); err != nil {
		s.sendRefusal(w, r, a, err)
	}
	return a, err == nil
}

func (s *Server) identify(r *http.Request, query string) (authorization, error) {
	if len(query) > maxQuery {
		return authorization{}, grant.InvalidRequest.Errorf("the query may have %d bytes", maxQuery)
	}
	parameters, err := parseParameters(query)
	target := url.Values{"client_id": parameters["client_id"], "redirect_uri": parameters["redirect_uri"]}
	if err = cmp.Or(err, checkOnce(target), checkPresent(target, "client_id", "redirect_uri")); err != nil {
		return authorization{}, err
	}
	client, err := s.keeper.Client(r.Context(), target.Get("client_id"), target.Get("redirect_uri"))
	return authorization{parameters, query, client.Name}, err
}

func (a authorization) checkFlow() error {
	switch {
	case a.Get("response_type") != codeResponse:
		return cmp.Or[error](checkPresent(a.Values, "response_type"), unsupportedResponse.Errorf("response_type must be %s", codeResponse))
	case a.Get("code_challenge_method") != pkceMethod:
		return grant.InvalidRequest.Errorf("PKCE is required, and code_challenge_method must be %s", pkceMethod)
	}
	return grant.CheckChallenge(a.Get("code_challenge"))
}

func (s *Server) sendRefusal(w http.ResponseWriter, r *http.Request, a authorization, err error) {
	_, refusal := s.explain(w, r, err)
	s.sendBack(w, a, url.Values{"error": {string(refusal.Code)}, "error_description": {refusal.Description}})
}

// sendBack leaves the client's own query as it is. After a 303 the browser does not post the secret on.
func (s *Server) sendBack(w http.ResponseWriter, a authorization, answer url.Values) {
	answer.Set("iss", s.origin.String())
	if state := a.Get("state"); state != "" {
		answer.Set("state", state)
	}
	redirect, joint := a.Get("redirect_uri"), "?"
	if strings.Contains(redirect, "?") {
		joint = "&"
	}
	w.Header().Set("Location", redirect+joint+answer.Encode())
	w.WriteHeader(http.StatusSeeOther)
}
