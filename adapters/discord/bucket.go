package discord

import "strings"

// bucket is what a rate limit applies to.
type bucket struct {
	route string // a method and the form of a path, or the name that Discord gives to several routes
	major string // the channel, guild or webhook; it can hold a token
}

// sendRoute is the route of a new message.
const sendRoute = "POST /channels/*/messages"

// bucketOf takes the ids, emoji and tokens out of a path.
func bucketOf(method, path string) bucket {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	var majors int
	switch parts[0] {
	case "channels", "guilds":
		majors = 1
	case "webhooks", "interactions":
		majors = 2 // an id and a token
	}
	major := strings.Join(parts[1:min(1+majors, len(parts))], "/")
	for i := 1; i < len(parts); i++ {
		if i <= majors || parts[i-1] == "reactions" || strings.Trim(parts[i], "0123456789") == "" {
			parts[i] = "*"
		}
	}
	return bucket{route: method + " /" + strings.Join(parts, "/"), major: major}
}
