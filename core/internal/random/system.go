package random

import "crypto/rand"

// System is the source of a Config that names none. Like clock.System, it is the one place where
// core reaches for the real thing.
var System = rand.Reader
