//go:build unix

package postgrestest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const ownerVariable = "POSTGRESTEST_OWNER"

func TestMain(m *testing.M) {
	if os.Getenv(ownerVariable) != "" {
		ownCluster()
		return
	}
	os.Exit(Main(m))
}

// ownCluster is the process that a test kills.
func ownCluster() {
	c, err := Launch()
	if err != nil {
		panic(err)
	}
	defer c.Close()
	fmt.Println(c.URL, c.dir)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestEachURLIsAnEmptySchemaThatGoesWithItsTest(t *testing.T) {
	t.Parallel()
	require.NoError(t, execute(URL(t), "CREATE TABLE kept (n int)"))
	var inner string
	t.Run("another", func(t *testing.T) {
		inner = URL(t)
		require.NoError(t, execute(inner, "CREATE TABLE kept (n int)"))
	})
	require.ErrorContains(t, execute(inner, "CREATE TABLE other (n int)"), "no schema has been selected")
}

func TestCommitsSurviveACrashAndAStop(t *testing.T) {
	t.Parallel()
	c := Start(t)
	require.NoError(t, execute(c.URL, "CREATE TABLE kept (n int)"))
	for _, end := range []func(){c.Crash, c.Stop} {
		end()
		require.ErrorContains(t, execute(c.URL, "TABLE kept"), "refused")
		require.NoError(t, c.Restart())
		require.NoError(t, execute(c.URL, "TABLE kept"))
	}
}

func TestAClusterDoesNotOutliveAKilledOwner(t *testing.T) {
	t.Parallel()
	need(t, Installed())
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerVariable+"=1"), os.Stderr
	_, err := owner.StdinPipe()
	require.NoError(t, err)
	output, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	database, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
	require.NoError(t, execute(database, "SELECT 1"))

	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())

	require.Eventually(t, func() bool {
		_, err := os.Stat(dir)
		return os.IsNotExist(err)
	}, patience, 20*time.Millisecond)
	require.ErrorContains(t, execute(database, "SELECT 1"), "refused")
}
