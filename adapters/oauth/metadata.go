package oauth

import "net/http"

const (
	publicClient = "none"
	codeGrant    = "authorization_code"
	refreshGrant = "refresh_token"
	codeResponse = "code"
	pkceMethod   = "S256"
)

var (
	authMethods   = []string{publicClient, "client_secret_post", "client_secret_basic"}
	grantTypes    = []string{codeGrant, refreshGrant}
	responseTypes = []string{codeResponse}
)

// resourceMetadata is the document of RFC 9728.
type resourceMetadata struct {
	Resource      string   `json:"resource"`
	Name          string   `json:"resource_name"`
	Servers       []string `json:"authorization_servers"`
	BearerMethods []string `json:"bearer_methods_supported"`
}

func (s *Server) describeResource(http.ResponseWriter, *http.Request) (any, error) {
	return resourceMetadata{Resource: s.issuer.Resource, Name: "Earshot", Servers: []string{s.origin.String()}, BearerMethods: []string{"header"}}, nil
}

// serverMetadata is the document of RFC 8414.
type serverMetadata struct {
	Issuer            string   `json:"issuer"`
	Authorization     string   `json:"authorization_endpoint"`
	Token             string   `json:"token_endpoint"`
	Registration      string   `json:"registration_endpoint"`
	Revocation        string   `json:"revocation_endpoint"`
	ResponseTypes     []string `json:"response_types_supported"`
	ResponseModes     []string `json:"response_modes_supported"`
	GrantTypes        []string `json:"grant_types_supported"`
	ChallengeMethods  []string `json:"code_challenge_methods_supported"`
	TokenAuth         []string `json:"token_endpoint_auth_methods_supported"`
	RevocationAuth    []string `json:"revocation_endpoint_auth_methods_supported"`
	IssuerInRedirects bool     `json:"authorization_response_iss_parameter_supported"`
}

func (s *Server) describeServer(http.ResponseWriter, *http.Request) (any, error) {
	return serverMetadata{
		Issuer:            s.origin.String(),
		Authorization:     s.origin.at(pathAuthorize),
		Token:             s.origin.at(pathToken),
		Registration:      s.origin.at(pathRegister),
		Revocation:        s.origin.at(pathRevoke),
		ResponseTypes:     responseTypes,
		ResponseModes:     []string{"query"},
		GrantTypes:        grantTypes,
		ChallengeMethods:  []string{pkceMethod},
		TokenAuth:         authMethods,
		RevocationAuth:    authMethods,
		IssuerInRedirects: true,
	}, nil
}
