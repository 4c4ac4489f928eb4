// Package docs has only tests, which check the manual against itself and against the code.
package docs

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

func TestRelativeLinksResolve(t *testing.T) {
	repository := os.DirFS("..")
	pages := readPages(t, repository)
	if len(pages["README.md"].links) == 0 {
		t.Fatal("found no links in README.md")
	}
	for _, problem := range brokenLinks(repository, pages) {
		t.Error(problem)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	const other = "# The game's `ping`\n\n## Twice\n\n## Twice\n\n    # code\n"
	for markdown, broken := range map[string]bool{
		"[a](../b.md#the-games-ping)":       false,
		"[a](../b.md#twice-1)":              false,
		"# Here\n[a](#here)":                false,
		"[a](https://example.org/x.md)":     false,
		"`[a](missing.md)`":                 false,
		"[a](b.md)":                         true,
		"[a](#twice)":                       true,
		"[a](../b.md#twice-2)":              true,
		"[a](../b.md#code)":                 true,
		"![a](missing.png)":                 true,
		"| a |\n|---|\n| [a](missing.md) |": true,
	} {
		files := fstest.MapFS{
			"docs/a.md": {Data: []byte(markdown)},
			"b.md":      {Data: []byte(other)},
		}
		problems := brokenLinks(files, readPages(t, files))
		if (len(problems) > 0) != broken {
			t.Errorf("%q: got %q, want broken = %t", markdown, problems, broken)
		}
	}
}

type page struct {
	links   []string
	anchors []string
}

// readPages parses every Markdown file, and returns them by path.
func readPages(t *testing.T, files fs.FS) map[string]page {
	t.Helper()
	notSource := []string{".git", ".cache", "bin", "dist", "results"}
	pages := map[string]page{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if entry != nil && entry.IsDir() && slices.Contains(notSource, name) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		source, err := fs.ReadFile(files, name)
		pages[name] = parsePage(source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func parsePage(source []byte) page {
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	var p page
	// The walk fails only if this function does.
	_ = ast.Walk(parser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, anchorFor(string(node.Lines().Value(source)), p.anchors))
		}
		return ast.WalkContinue, nil
	})
	return p
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorFor names a heading as GitHub does, which numbers the repeats.
func anchorFor(heading string, taken []string) string {
	first := punctuation.ReplaceAllString(strings.ToLower(heading), "")
	first = strings.ReplaceAll(first, " ", "-")
	anchor := first
	for n := 1; slices.Contains(taken, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", first, n)
	}
	return anchor
}

func brokenLinks(files fs.FS, pages map[string]page) []string {
	var problems []string
	for name, p := range pages {
		for _, link := range p.links {
			if err := checkLink(files, pages, name, link); err != nil {
				problems = append(problems, fmt.Sprintf("%s links to %s: %v", name, link, err))
			}
		}
	}
	slices.Sort(problems)
	return problems
}

func checkLink(files fs.FS, pages map[string]page, from, link string) error {
	parsed, err := url.Parse(link)
	if err != nil || parsed.IsAbs() {
		return err
	}
	target := from
	if parsed.Path != "" {
		target = path.Join(path.Dir(from), parsed.Path)
	}
	if _, err := fs.Stat(files, target); err != nil {
		return err
	}
	if parsed.Fragment != "" && !slices.Contains(pages[target].anchors, parsed.Fragment) {
		return errors.New("there is no such heading")
	}
	return nil
}
