package discord

import "strings"

// bucket is what a rate limit applies to.
type bucket struct {
	route string // a method and the form of a path, or the name that Discord gives to several routes
	major string // the channel or guild
}

// sendRoute is the route of a new message.
const sendRoute = "POST /channels/*/messages"

// bucketOf takes the ids and emoji out of a path.
func bucketOf(method, path string) bucket {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	var major string
	if len(parts) > 1 && (parts[0] == "channels" || parts[0] == "guilds") {
		major = parts[1]
	}
	for i := 1; i < len(parts); i++ {
		if parts[i-1] == "reactions" || strings.Trim(parts[i], "0123456789") == "" {
			parts[i] = "*"
		}
	}
	return bucket{route: method + " /" + strings.Join(parts, "/"), major: major}
}
