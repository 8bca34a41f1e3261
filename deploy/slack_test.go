package deploy

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/slack-go/slack"
	"sigs.k8s.io/yaml"

	"github.com/sluice/sluice/bot"
)

// scopeOf gives the bot scope that Slack documents for each client method, or "" for none.
var scopeOf = map[string]string{
	"AuthTest": "", "StartSocketMode": "", "OpenView": "", "UpdateView": "", "PublishView": "",
	"PostMessage": "chat:write", "UpdateMessage": "chat:write",
	"GetUserInfo": "users:read", "GetUserGroups": "usergroups:read", "GetUserGroupMembers": "usergroups:read",
	"UploadFile": "files:write", "OpenConversation": "im:write",
}

// slackMethods finds the client methods that package bot uses. It always passes a context.
func slackMethods(t *testing.T) (methods []string) {
	files, _ := filepath.Glob("../bot/*.go")
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if s, ok := node.(*ast.SelectorExpr); ok {
				method, cut := strings.CutSuffix(s.Sel.Name, "Context")
				if _, calls := reflect.TypeFor[*slack.Client]().MethodByName(s.Sel.Name); calls && cut {
					methods = append(methods, method)
				}
			}
		}
	}
	return methods
}

func TestTheManifestAsksForExactlyTheScopesThatTheCodeUses(t *testing.T) {
	used := map[string]bool{"commands": true}
	for _, method := range slackMethods(t) {
		if scope, known := scopeOf[method]; !known {
			t.Errorf("the bot calls %s; add its scope to this test, the manifest and bot.Scopes", method)
		} else if scope != "" {
			used[scope] = true
		}
	}
	text, err := os.ReadFile("slack-manifest.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var manifest slack.Manifest
	if err := yaml.Unmarshal(text, &manifest); err != nil {
		t.Fatal(err)
	}
	var checked []string
	for _, scope := range bot.Scopes {
		checked = append(checked, scope.Name)
	}
	want := slices.Sorted(maps.Keys(used))
	if asked := manifest.OAuthConfig.Scopes.Bot; !slices.Equal(asked, want) || !slices.Equal(checked, want) {
		t.Errorf("the code uses %v, the manifest asks for %v, and setup check looks for %v", want, asked, checked)
	}
}
