package deploy

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/config"
)

func TestTheExampleConfigurationLoads(t *testing.T) {
	cfg, err := config.Load("sluice.example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if c := cfg.Clusters; len(c) != 3 || !c[0].Approvals.ReadOnly() || c[1].Approvals.ReadOnly() || c[2].Channel == cfg.Slack.Channel {
		t.Errorf("the example is not what its comments say: %+v", c)
	}
}

func TestTheConfigurationInTheSetupPageLoads(t *testing.T) {
	_, rest, _ := strings.Cut(docs(t, "setup.md"), "```yaml\n")
	file, _, _ := strings.Cut(rest, "```")
	if _, err := config.Read(strings.NewReader(file)); err != nil {
		t.Error(err)
	}
}

func docs(t *testing.T, pattern string) (text string) {
	pages, _ := filepath.Glob("../docs/" + pattern)
	for _, page := range pages {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		text += string(content)
	}
	return text
}

// keys lists the path of every key under a type.
func keys(of reflect.Type, under string) (paths []string) {
	switch of.Kind() {
	case reflect.Slice, reflect.Pointer:
		return keys(of.Elem(), under)
	case reflect.Struct:
		for field := range of.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				paths = append(append(paths, under+name), keys(field.Type, under+name+".")...)
			}
		}
	}
	return paths
}

func TestEveryConfigurationKeyIsInATable(t *testing.T) {
	var code []string
	for _, row := range regexp.MustCompile(`(?m)^\|.*`).FindAllString(docs(t, "*.md"), -1) {
		code = append(code, regexp.MustCompile("`[^`]+`").FindAllString(row, -1)...)
	}
	tables := strings.Join(code, " ")
	for _, path := range keys(reflect.TypeFor[config.Config](), "") {
		if name := path[strings.LastIndex(path, ".")+1:]; !regexp.MustCompile(`\b` + name + `\b`).MatchString(tables) {
			t.Errorf("no table in docs/ has the key %s", path)
		}
	}
}
