// Package scenario holds only tests: each drives core's use cases through one story, on the
// in-memory store and a fake clock. They live here because core imports no sibling.
package scenario
