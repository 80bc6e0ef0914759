// Package project tests the checkout as a whole: its manual, and its use from
// another module.
package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

// read returns the text of every file with an extension, by path.
func read(t *testing.T, extension string) map[string]string {
	texts := map[string]string{}
	require.NoError(t, filepath.WalkDir(testenv.Root(t), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

var goBlock = regexp.MustCompile("(?s)```go\r?\n(.*?)```")

func TestGoInTheDocsIsQuotedFromCodeThatRuns(t *testing.T) {
	var all strings.Builder
	for _, source := range read(t, ".go") {
		all.WriteString(squeeze(source))
	}
	for path, page := range read(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(page, -1) {
			assert.True(t, strings.Contains(all.String(), squeeze(block[1])), "%s has code that no Go file has:\n%s", path, block[1])
		}
	}
}

var (
	localLink = regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
	code      = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
)

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for path, page := range read(t, ".md") {
		for _, link := range localLink.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			assert.NoError(t, err, path)
		}
	}
}
