package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, content string) *Reader {
	r, err := Load(write(t, content), "")
	require.NoError(t, err)
	return r
}

func TestFilesAsPeopleSaveThemReadLikeACleanOne(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	clean := "DIR=/home/me/state\nIDS=1,2\nON=true\nWAIT=90s\nMODE=preview\n"
	for name, content := range map[string]string{
		"clean":     clean,
		"windows":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"shell":     "# mine\n\nexport DIR=\"$HOME/state/\" # here\nexport IDS='1, 2,'\nexport ON=1\nexport WAIT=1m30s\nexport MODE=preview",
		"carefree":  "  DIR = ~/state \nIDS = 1 , 2\nON = Yes\nWAIT = 90 S\nMODE = PREVIEW\nOTHER=\n",
		"variables": "BASE=${HOME}\n" + strings.Replace(clean, "/home/me", "$BASE", 1),
	} {
		r := load(t, content)
		assert.Equal(t, "/home/me/state", r.Path("DIR"), name)
		assert.Equal(t, []message.ID{1, 2}, r.IDs("IDS"), name)
		assert.True(t, r.Bool("ON", false), name)
		assert.Equal(t, 90*time.Second, r.Duration("WAIT", 0, 0), name)
		assert.Equal(t, "preview", r.Word("MODE", "allow", "preview"), name)
		assert.NoError(t, r.Err(), name)
	}
}

func TestTheEnvironmentWinsUnlessItIsEmpty(t *testing.T) {
	t.Setenv("A", " env\r")
	t.Setenv("B", " ")
	r := load(t, "A=file\nB=file\n")
	assert.Equal(t, []string{"env", "file"}, []string{r.Text("A"), r.Text("B")})
}

func TestASecretMayComeFromAFile(t *testing.T) {
	path := write(t, "\ufeffs3cret\r\n")
	assert.Equal(t, "s3cret", load(t, "KEY_FILE="+path).Secret("KEY"))

	both := load(t, "KEY=other\nKEY_FILE="+path)
	both.Secret("KEY")
	assert.ErrorContains(t, both.Err(), "KEY is set together with KEY_FILE")

	t.Setenv("KEY_FILE", path)
	assert.Equal(t, "s3cret", load(t, "KEY=other").Secret("KEY"))
}

func TestOneMessageNamesEveryProblemAndNoValue(t *testing.T) {
	r := load(t, "A=s3cret\nB=s3cret\nC=s3cret\nD=1,s3cret\nE_FILE=s3cret\nF=,\n")
	r.Int("A", 1, 1, 2)
	r.Bool("B", false)
	r.Duration("C", 0, 0)
	r.IDs("D")
	r.Secret("E")
	r.List("F")
	r.Require("G", "something")
	for _, name := range []string{"A", "B", "C", "D", "E_FILE", "F", "G"} {
		assert.ErrorContains(t, r.Err(), "\n  "+name+" ")
	}
	assert.NotContains(t, r.Err().Error(), "s3cret")
}

func TestABadLineIsNamedByItsNumberAlone(t *testing.T) {
	for _, line := range []string{"KEY s3cret", `KEY="s3cret`} {
		_, err := Load(write(t, "A=1\n"+line+"\nB=2\n"), "")
		require.ErrorContains(t, err, "line 2")
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestOnlyTheDefaultFileMayBeMissing(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	_, err := Load("", "worker.env")
	assert.NoError(t, err)
	_, err = Load(filepath.Join(t.TempDir(), "worker.env"), "worker.env")
	assert.ErrorIs(t, err, os.ErrNotExist)
}
