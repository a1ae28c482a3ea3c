package oauth

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/core/grant"
)

// clientMetadata is the part of RFC 7591 that has an effect here.
type clientMetadata struct {
	Name          string   `json:"client_name,omitempty"`
	Redirects     []string `json:"redirect_uris"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

type registered struct {
	clientMetadata
	ID            string `json:"client_id"`
	Secret        string `json:"client_secret,omitempty"`
	SecretExpires *int   `json:"client_secret_expires_at,omitempty"` // zero, for never, if there is a secret
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) (any, error) {
	body, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	metadata, err := parseClient(body)
	if err != nil {
		return nil, err
	}
	credentials, err := s.keeper.Register(r.Context(), grant.Registration{
		Name: metadata.Name, Redirects: metadata.Redirects, Confidential: metadata.AuthMethod != publicClient,
	})
	answer := registered{clientMetadata: metadata, ID: credentials.ID, Secret: credentials.Secret}
	if answer.Secret != "" {
		answer.SecretExpires = new(0)
	}
	return answer, err
}

// parseClient returns what the client gets, which may differ from what it asked for.
func parseClient(body []byte) (m clientMetadata, err error) {
	if err := json.Unmarshal(body, &m); err != nil {
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
			return m, grant.InvalidMetadata.Errorf("%s has the wrong type", mistyped.Field)
		}
		return m, grant.InvalidMetadata.Errorf("the body must be a JSON object")
	}
	// A client that names no method may not expect a secret, while all can do without one.
	m.AuthMethod = cmp.Or(m.AuthMethod, publicClient)
	switch {
	case !slices.Contains(authMethods, m.AuthMethod):
		return m, grant.InvalidMetadata.Errorf("token_endpoint_auth_method must be one of %s", strings.Join(authMethods, ", "))
	case len(m.GrantTypes) > 0 && !slices.Contains(m.GrantTypes, codeGrant):
		return m, grant.InvalidMetadata.Errorf("grant_types must include %s", codeGrant)
	case len(m.ResponseTypes) > 0 && !slices.Contains(m.ResponseTypes, codeResponse):
		return m, grant.InvalidMetadata.Errorf("response_types must include %s", codeResponse)
	}
	m.GrantTypes, m.ResponseTypes = grantTypes, responseTypes
	return m, nil
}
