package settings

import (
	"errors"
	"slices"
	"strings"
)

// WithoutSecrets returns an environment less Earshot's secrets and their _FILE forms.
func WithoutSecrets(environment []string) []string {
	return slices.DeleteFunc(slices.Clone(environment), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		// The settings that have a _FILE form are the secrets.
		return slices.Contains(known, strings.TrimSuffix(name, "_FILE")+"_FILE")
	})
}

// EnvironmentSecret returns a secret for a program that has no settings file: the variable if it is set, and
// otherwise what is in the file that name_FILE gives.
func EnvironmentSecret(name string) (string, error) {
	if value := fromEnvironment(name); value != "" {
		return value, nil
	}
	var r Reader
	value := r.Secret(name)
	if len(r.problems) > 0 {
		return "", errors.New(r.problems[0])
	}
	return value, nil
}
