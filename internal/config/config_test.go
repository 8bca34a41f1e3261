package config_test

import (
	"os"
	"path/filepath"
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
		{"resourceGroup", "resourceGrup", "clusters[0].resourceGrup: there is no such key"},
		{"1h", "soon", "approvals.lapse"},
		{"[U0123456789]", "[everyone]", "clusters[0].approvals.requesters[0]"},
		{", approvers: [S0123456789]", "", "clusters[0].approvals: give both"},
		{"lapse: 1h", `idPattern: "a)|(b"`, "clusters[0].approvals.idPattern"},
		{"workload-identity", "default", "azure.credential"},
		{"C0123456789", `C0123456789, apiURL: "http://example.com"`, "slack.apiURL"},
		{"inCluster: true", "", "clusters[0].kubernetes"},
		{"  resourceGroup", "\tresourceGroup", "line 7"},
		{"[U0123456789]", "U0123456789", "clusters[0].approvals.requesters: write a list"},
		{"rg-platform-prod", "1.10", "clusters[0].resourceGroup: write text"},
		{"rg-platform-prod", "“rg”", "clusters[0].resourceGroup: use straight quotes"},
		{"lapse: 1h", "Approvers: [U0987654321]", "clusters[0].approvals.approvers: it is given twice"},
		{"[S0123456789]", "[U0123456789]", "clusters[0].approvals.approvers: nothing could be approved"},
		{"[S0123456789]", "[U0987654321, U0987654321], needed: 2", "clusters[0].approvals.approvers: nothing could be approved"},
		{"lapse: 1h}", "}\n---\nclusters: []", "more than one YAML document"},
		// Each of these could pass for a key that was left out, and get a default that allows more.
		{"lapse: 1h}", "}\n  changes: {maxExtraReplicas: 0}", "clusters[0].changes.maxExtraReplicas: write a whole number, 1 or more"},
		{"lapse: 1h}", "}\n  upgrade: {tolerance: 0s}", "clusters[0].upgrade.tolerance: write a length of time above zero"},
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
		"pasted":       "---" + strings.ReplaceAll(minimal, " ", "\u00a0") + "---\n",
		"other words":  strings.NewReplacer("true", "yes", "lapse", `needed: "1", remind: , lapse`).Replace(minimal),
		"letter case":  strings.NewReplacer("resourceGroup", "resourcegroup", "U012", "u012", "1h", "1H").Replace(minimal),
	} {
		if got, err := config.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestZeroAndOffAreReadWhereTheyMeanSomething(t *testing.T) {
	cfg, err := config.Read(strings.NewReader(minimal + "  upgrade: {floors: {shop/cart: 0}}\naudit: {backup: {off: true}, uploads: off}"))
	if err != nil {
		t.Fatal(err)
	}
	if floor, given := cfg.Clusters[0].Upgrade.Floors["shop/cart"]; !cfg.Audit.Backup.Off || cfg.Audit.MayUpload() || !given || floor != 0 {
		t.Errorf("got %+v", cfg)
	}
}

// The configuration goes to the record and the log whole, and its errors to the log.
func TestASecretInTheFileIsRefusedAndNotRepeated(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"C0123456789", "C0123456789, botToken: xoxb-hunter2", "slack.botToken: write {env: NAME} or {file: PATH}"},
		{"C0123456789", "C0123456789, botToken: {env: xoxb-hunter2}", "slack.botToken.env: give the name of an environment variable"},
		{"lapse: 1h}", "}\n  prometheus: {url: 'https://me:hunter2@example.com'}", "clusters[0].prometheus.url: take the user name and password out"},
		{"workload-identity", "workload-identity, endpoint: 'https://me:hunter2@example.com'", "azure.endpoint: take the user name and password out"},
	} {
		_, err := config.Read(strings.NewReader(strings.Replace(minimal, c.old, c.typed, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %q: got %v, want %q in it", c.typed, err, c.want)
		}
	}
}

func TestATokenFileHoldsOneTokenHoweverItWasSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("xoxb-1\r\n")
	for content, refusal := range map[string]string{
		"\ufeffxoxb-1\r\n": "", utf16: "", "\n": "is empty", "xoxb-1\nxapp-1\n": "more than one line", strings.Repeat("x", 2<<20): "larger than 1 MiB",
	} {
		secret := config.Secret{File: filepath.Join(t.TempDir(), "token")}
		if err := os.WriteFile(secret.File, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		token, err := secret.Read()
		if refusal == "" && token != "xoxb-1" || refusal != "" && (err == nil || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("%.20q: got %.20q, %v", content, token, err)
		}
	}
}
