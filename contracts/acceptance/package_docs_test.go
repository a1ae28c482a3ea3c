package acceptance

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The doc of each public package holds one of these sentences.
const (
	forUsers   = "This package is for users of the library."
	forModules = "This package only lets Earshot's own modules meet. It stays compatible, but you should not need it."
)

func TestEachPublicPackageSaysWhatAndWhomItIsFor(t *testing.T) {
	docs, names := map[string]string{}, map[string]string{} // by folder
	visit := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "internal" || entry.Name() == "testdata" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		folder := filepath.Dir(path)
		docs[folder] += strings.Join(strings.Fields(file.Doc.Text()), " ")
		if len(file.Decls) > 0 && file.Name.Name != "main" { // otherwise there is nothing to import
			names[folder] = file.Name.Name
		}
		return nil
	}
	for _, top := range []string{"core", "contracts", "adapters"} {
		require.NoError(t, filepath.WalkDir(filepath.Join("..", "..", top), visit))
	}
	require.Contains(t, names, filepath.Join("..", "..", "core", "event"))

	for folder, name := range names {
		doc := docs[folder]
		assert.True(t, strings.HasPrefix(doc, "Package "+name+" "), "%s: begin its doc with what it is for", folder)
		assert.Equal(t, 1, strings.Count(doc, forUsers)+strings.Count(doc, forModules),
			"%s: its doc must say either %q or %q", folder, forUsers, forModules)
	}
}
