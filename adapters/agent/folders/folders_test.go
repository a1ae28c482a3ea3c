//go:build unix

package folders

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

func prepared(t *testing.T) (*Workspace, runner.Folders) {
	t.Parallel()
	w := New(t.TempDir())
	folders, err := w.Prepare("1")
	require.NoError(t, err)
	return w, folders
}

// sh does what an agent would, in the working folder.
func sh(t *testing.T, w *Workspace, script string) string {
	command := exec.Command("sh", "-ec", script)
	command.Dir = w.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "IN=.earshot/turn-1/files", "OUT=.earshot/turn-1/outbox"}
	out, err := command.CombinedOutput()
	require.NoError(t, err, string(out))
	return strings.Join(strings.Fields(string(out)), " ")
}

func TestFoldersArePrivateEmptyAndIgnored(t *testing.T) {
	w, folders := prepared(t)
	for _, damage := range []string{
		"true",
		"rm -r .earshot",
		"chmod 755 .earshot; : >.earshot/.gitignore",
		"rm .earshot/.gitignore; mkfifo .earshot/.gitignore",
		"mkdir -p $OUT/a/b; touch $OUT/a/b/c; chmod 500 $OUT/a/b; chmod 0 $OUT/a",
		"rm -r .earshot/turn-1; ln -s .. .earshot/turn-1",
	} {
		sh(t, w, damage)
		again, err := w.Prepare("1")
		require.NoError(t, err, damage)
		require.Equal(t, folders, again)
		require.Empty(t, sh(t, w, "find .earshot -type d ! -perm 700; ls -A $IN; ls -A $OUT"), damage)
		_, err = w.Save(folders, "2.txt", strings.NewReader("x"))
		require.NoError(t, err)
		require.Empty(t, sh(t, w, "git init -q .; git status --porcelain"), damage)
	}
}

func TestALinkIsNoHome(t *testing.T) {
	w, folders := prepared(t)
	sh(t, w, "touch $OUT/a; mv .earshot other; ln -s other .earshot")
	_, err := w.Prepare("2")
	require.ErrorIs(t, err, errNoFolder)
	_, err = w.Save(folders, "a", strings.NewReader("x"))
	require.ErrorIs(t, err, errNoFolder)
	require.ErrorIs(t, w.Sweep(time.Now().Add(time.Hour)), errNoFolder)
	require.Equal(t, "other/turn-1/outbox/a", sh(t, w, "find other/* -type f"))
}

func TestStrayNamesAreRefused(t *testing.T) {
	w, folders := prepared(t)
	for _, name := range []string{"", ".", "..", "../x", "a/b", "/a"} {
		_, err := w.Prepare(name)
		require.Error(t, err, name)
		_, err = w.Save(folders, name, strings.NewReader("x"))
		require.Error(t, err, name)
	}
	_, _, err := w.Collect(runner.Folders{Files: folders.Files, Outbox: w.dir}, 1, 1)
	require.ErrorContains(t, err, "not prepared here")
}

func TestSaveWritesThroughNothing(t *testing.T) {
	w, folders := prepared(t)
	for _, damage := range []string{"ln -s $PWD/mine $IN/a", "ln mine $IN/a", "mkfifo $IN/a", "mkdir $IN/a", "rm -r .earshot"} {
		sh(t, w, "echo mine >mine; rm -f $IN/a; "+damage)
		path, err := w.Save(folders, "a", strings.NewReader("new"))
		require.NoError(t, err, damage)
		require.Equal(t, filepath.Join(folders.Files, "a"), path)
		require.Equal(t, "mine * !* new", sh(t, w, "cat mine .earshot/.gitignore $IN/a"), damage)
	}
}

func TestAFailedSaveLeavesNothingAndNamesNothing(t *testing.T) {
	w, folders := prepared(t)
	broken := errors.New("the download broke")
	_, err := w.Save(folders, "a", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)))
	require.Equal(t, broken, err)
	_, err = w.Save(folders, strings.Repeat("secret", 100), strings.NewReader("x"))
	require.EqualError(t, err, "cannot save a file in .earshot: file name too long")
	require.Empty(t, sh(t, w, "ls $IN"))
}

func TestCollect(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, script, want string
		left               int
	}{
		{"by name", "cd $OUT; printf 2 >b; printf 1 >a; : >c; : >d", "a=1 b=2 c= ", 1},
		{"as far as they fit", "cd $OUT; printf 123456 >a; printf 12345 >b; printf 1234 >c", "a=123456 c=1234 ", 1},
		{"no link", "echo x >mine; ln mine $OUT/a; ln -s $PWD/mine $OUT/b; cd $OUT; ln -s d c; printf 1 >d", "d=1 ", 3},
		{"no FIFO or folder", "cd $OUT; mkfifo a; mkdir b; touch b/c", "", 2},
		{"a flood", "cd $OUT; seq 1001 2500 | xargs touch", "1001= 1002= 1003= ", 1497},
		{"outbox is a link", "touch $IN/a; rmdir $OUT; ln -s files $OUT", "", 1},
		{"outbox is a FIFO", "rmdir $OUT; mkfifo $OUT", "", 1},
		{"its parent is a link", "touch $OUT/a; cd .earshot; mv turn-1 x; ln -s x turn-1", "", 1},
		{"all is gone", "rm -r .earshot", "", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, folders := prepared(t)
			sh(t, w, c.script)
			files, left, err := w.Collect(folders, 3, 10)
			require.NoError(t, err)
			got := ""
			for _, file := range files {
				got += fmt.Sprintf("%s=%s ", file.Name, file.Data)
			}
			require.Equal(t, c.want, got)
			require.Equal(t, c.left, left)
		})
	}
}

func TestAMessageCanCarryEveryName(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 255)
	for name, want := range map[string]string{
		"größe 1.png": "größe 1.png", "a\\b\n\x1b\u0085.txt": "a_b___.txt", "\xff\xfe.txt": "__.txt",
		"a\u202egnp.exe": "a_gnp.exe", "...": "file", " ": "file", long: long,
	} {
		require.Equal(t, want, cleanName(name))
		reply := tool.SayRequest{Kind: tool.Reply, EventID: "evt", Files: []message.File{{Name: want}}}
		require.NoError(t, reply.Validate())
	}
}

func TestSweepRemovesOnlyOldTurns(t *testing.T) {
	w, _ := prepared(t)
	_, err := w.Prepare("2")
	require.NoError(t, err)
	sh(t, w, `mkdir mine; touch mine/a; ln -s $PWD/mine $OUT/link; cd .earshot
		mkdir 3 turn-x; touch turn-4; ln -s 3 turn-5; touch -t 200001010000 3 turn-1 turn-4 turn-x`)
	require.NoError(t, w.Sweep(time.Now().Add(-time.Hour)))
	require.Equal(t, "3 turn-2 turn-4 turn-5 turn-x a", sh(t, w, "ls .earshot; ls mine"))

	sh(t, w, "rm -r .earshot")
	require.NoError(t, w.Sweep(time.Now()))
	require.NoDirExists(t, filepath.Join(w.dir, home))
}
