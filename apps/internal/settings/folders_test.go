package settings

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFileRootsAsPeopleTypeThem(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for _, text := range []string{
		"/home/me/My Work,/srv/a:b", " ~/My Work/ , /srv/a:b/, ", "~/My Work:/srv/a:b", "~/My Work; /srv/a:b", "~/My Work /srv//a:b",
		`"~/My Work" '/srv/a:b'`, "~/My Work\r\n/srv/a:b",
	} {
		t.Setenv("MCP_FILE_ROOTS", text)
		r := load(t, "")
		assert.Equal(t, []string{"/home/me/My Work", "/srv/a:b"}, r.FileRoots(), text)
		assert.NoError(t, r.Err())
	}
	t.Setenv("MCP_FILE_ROOTS", "")
	assert.Empty(t, load(t, "MCP_FILE_ROOTS=\n").FileRoots())
	assert.Equal(t, []string{"/home/me"}, load(t, "MCP_FILE_ROOTS=~\n").FileRoots())
	r := load(t, "MCP_FILE_ROOTS=/srv,out\n")
	assert.Empty(t, r.FileRoots())
	assert.ErrorContains(t, r.Err(), "item 2")
}

func TestSecretFilesIncludeTheOtherProgramsAndTheOverridden(t *testing.T) {
	t.Setenv("DISCORD_TOKEN_FILE", "/run/token")
	assert.Subset(t, load(t, "DISCORD_TOKEN_FILE=/old\nDISCORD_MCP_ACCESS_TOKEN_FILE=/access\n").SecretFiles(), []string{"/run/token", "/old", "/access"})
}
