//go:build race

package acceptance

func init() { buildFlags = []string{"-race"} }
