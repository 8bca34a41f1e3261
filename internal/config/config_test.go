package config_test

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/internal/config"
)

const minimal = `
slack: {channel: C0123456789}
azure: {credential: workload-identity}
clusters:
- name: aks-prod-weu
  subscription: 00000000-0000-4000-8000-000000000001
  resourceGroup: rg-platform-prod
  kubernetes: {inCluster: true}
  approvals: {requesters: [U0123456789], approvers: [S0123456789], lapse: 1h}
`

func TestAMistakeNamesItsKey(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"resourceGroup", "resourceGrup", `unknown key "resourceGrup"`},
		{"1h", "soon", "approvals.lapse"},
		{"[U0123456789]", "[everyone]", "clusters[0].approvals.requesters[0]"},
		{", approvers: [S0123456789]", "", "clusters[0].approvals: give both"},
		{"lapse: 1h", `idPattern: "a)|(b"`, "clusters[0].approvals.idPattern"},
		{"workload-identity", "default", "azure.credential"},
		{"C0123456789", `C0123456789, apiURL: "http://example.com"`, "slack.apiURL"},
		{"inCluster: true", "", "clusters[0].kubernetes"},
		{"  resourceGroup", "\tresourceGroup", "line 7"},
	} {
		_, err := config.Read(strings.NewReader(strings.Replace(minimal, c.old, c.typed, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %q in it", c.typed, err, c.want)
		}
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := config.Read(strings.NewReader(minimal))
	if err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(minimal)
	for name, text := range map[string]string{
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(minimal, "\n", "\r\n"),
		"UTF-16":       utf16,
		"letter case":  strings.NewReplacer("resourceGroup", "resourcegroup", "U012", "u012", "1h", "1H").Replace(minimal),
	} {
		if got, err := config.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
