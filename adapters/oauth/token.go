package oauth

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/earshot-mcp/earshot/core/grant"
)

type issued struct {
	grant.Tokens
	Type string `json:"token_type"`
}

func (s *Server) issue(w http.ResponseWriter, r *http.Request) (any, error) {
	form, client, err := readClientForm(w, r)
	if err = cmp.Or(err, checkTokenRequest(form, client), s.origin.checkResource(form.Get("resource"))); err != nil {
		return nil, err
	}
	answer := issued{Type: "Bearer"}
	if form.Get("grant_type") == refreshGrant {
		answer.Tokens, err = s.keeper.Refresh(r.Context(), s.issuer, client, form.Get("refresh_token"))
	} else {
		answer.Tokens, err = s.keeper.Exchange(r.Context(), s.issuer, grant.Exchange{
			Client: client, Code: form.Get("code"), Redirect: form.Get("redirect_uri"), Verifier: form.Get("code_verifier"),
		})
	}
	return answer, err
}

func checkTokenRequest(form url.Values, client grant.Credentials) error {
	required, known := map[string][]string{codeGrant: {"code", "code_verifier"}, refreshGrant: {"refresh_token"}}[form.Get("grant_type")]
	switch {
	case !known:
		return cmp.Or[error](checkPresent(form, "grant_type"), unsupportedGrant.Errorf("grant_type must be %s or %s", codeGrant, refreshGrant))
	case client.ID == "":
		return grant.InvalidRequest.Errorf("client_id is required")
	}
	return checkPresent(form, required...)
}

func (s *Server) revoke(w http.ResponseWriter, r *http.Request) (any, error) {
	form, client, err := readClientForm(w, r)
	if err = cmp.Or(err, checkPresent(form, "token")); err != nil {
		return nil, err
	}
	return struct{}{}, s.keeper.Revoke(r.Context(), client, form.Get("token"))
}

// readClientForm takes the credentials from the form or the header, whichever the client has
// registered: libraries try one and then the other. Ours need no escaping in either.
func readClientForm(w http.ResponseWriter, r *http.Request) (url.Values, grant.Credentials, error) {
	form, err := readForm(w, r)
	client := grant.Credentials{ID: form.Get("client_id"), Secret: form.Get("client_secret")}
	id, secret, basic := r.BasicAuth()
	if err != nil || !basic {
		return form, client, err
	}
	if cmp.Or(client.ID, id) != id || cmp.Or(client.Secret, secret) != secret {
		err = grant.InvalidRequest.Errorf("the Authorization header and the body hold different credentials")
	}
	return form, grant.Credentials{ID: id, Secret: secret}, err
}
