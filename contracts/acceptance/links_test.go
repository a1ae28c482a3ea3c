package acceptance

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode   = regexp.MustCompile("`[^`\n]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	lineComment  = regexp.MustCompile(`// .*`)
	namedPage    = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
	// Recorded stores and other people's files may name what they like.
	foreignFolders = []string{".git", ".tools", "bin", "dist", "node_modules", "testdata"}
)

func TestNoLinkInTheManualAndNoPageThatCodeNamesIsDead(t *testing.T) {
	t.Parallel()
	repository := os.DirFS("../..")
	checked := 0
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(foreignFolders, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		content, err := fs.ReadFile(repository, name)
		for _, target := range linkTargets(name, string(content)) {
			checked++
			assert.True(t, linkWorks(repository, target), "%s points to %s, which does not exist", name, target)
		}
		return err
	}))
	assert.Greater(t, checked, 50, "the walk found too few links to have seen the manual")
}

// linkTargets returns the files and headings that a file points to, as paths from the repository's root.
func linkTargets(name, content string) []string {
	if strings.HasSuffix(name, "_test.go") { // tests make up pages, and fail by themselves on a real one that is gone
		content = strings.Join(lineComment.FindAllString(content, -1), "\n")
	}
	targets := namedPage.FindAllString(content, -1)
	if path.Ext(name) != ".md" {
		return targets
	}
	prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(content, ""), "")
	for _, link := range markdownLink.FindAllStringSubmatch(prose, -1) {
		switch target := link[1]; {
		case strings.Contains(target, ":"): // another site
		case strings.HasPrefix(target, "#"):
			targets = append(targets, name+target)
		default:
			targets = append(targets, path.Join(path.Dir(name), target))
		}
	}
	return targets
}

func linkWorks(repository fs.FS, target string) bool {
	name, anchor, anchored := strings.Cut(target, "#")
	if !anchored {
		_, err := fs.Stat(repository, name)
		return err == nil
	}
	page, err := fs.ReadFile(repository, name)
	headings := headingLine.FindAllStringSubmatch(fencedCode.ReplaceAllString(string(page), ""), -1)
	return err == nil && slices.ContainsFunc(headings, func(heading []string) bool {
		return anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
	})
}
