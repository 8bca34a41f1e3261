package autoscaler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice/sluice/runbooks/doctor/autoscaler"
)

const asText = `Cluster-autoscaler status at 2026-08-01 19:59:55.25 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=14 unready=2 (resourceUnready=1) notStarted=0 longNotStarted=0 registered=16 longUnregistered=3)
               LastProbeTime:      2026-08-01 19:59:55.1 +0000 UTC m=+86400.5
  ScaleUp:     NoActivity (ready=14 registered=16)
  ScaleDown:   NoCandidates (candidates=0)

NodeGroups:
  Name:        aks-userpool01-31415926-vmss
  Health:      Unhealthy (ready=12 unready=2 (resourceUnready=1) notStarted=0 longNotStarted=0 registered=14 longUnregistered=3 cloudProviderTarget=17 (minSize=10, maxSize=120))
               LastTransitionTime: 2026-08-01 19:40:00 +0000 UTC m=+85205.4
  ScaleUp:     Backoff (ready=12 cloudProviderTarget=17)
  ScaleDown:   NoCandidates (candidates=0)

  Name:        akswin1
  Health:      Healthy (ready=2 unready=0 notStarted=0 longNotStarted=0 registered=2 longUnregistered=0 cloudProviderTarget=2 (minSize=0, maxSize=4))
  ScaleUp:     NoActivity (ready=2 cloudProviderTarget=2)
  ScaleDown:   CandidatesPresent (candidates=1)
`

const asYAML = `time: 2026-08-01 19:59:55.25 +0000 UTC
autoscalerStatus: Running
clusterWide:
  health:
    status: Healthy
    nodeCounts:
      registered:
        total: 16
        ready: 14
        unready:
          total: 2
          resourceUnready: 1
      longUnregistered: 3
    lastProbeTime: "2026-08-01T19:59:55Z"
  scaleUp:
    status: NoActivity
  scaleDown:
    status: NoCandidates
nodeGroups:
- name: aks-userpool01-31415926-vmss
  health:
    status: Unhealthy
    nodeCounts:
      registered: {total: 14, ready: 12, unready: {total: 2, resourceUnready: 1}}
      longUnregistered: 3
    cloudProviderTarget: 17
    minSize: 10
    maxSize: 120
  scaleUp:
    status: Backoff
  scaleDown:
    status: NoCandidates
- name: akswin1
  health: {status: Healthy, nodeCounts: {registered: {ready: 2}}, cloudProviderTarget: 2, minSize: 0, maxSize: 4}
  scaleUp: {status: NoActivity, newInALaterVersion: true}
  scaleDown: {status: CandidatesPresent, candidates: 1}
`

func TestBothFormsReadTheSame(t *testing.T) {
	want := autoscaler.Status{
		Time: time.Date(2026, 8, 1, 19, 59, 55, 250e6, time.UTC), State: "Running",
		Cluster: autoscaler.Group{Health: "Healthy", ScaleUp: "NoActivity", ScaleDown: "NoCandidates", Ready: 14, Unready: 2, ResourceUnready: 1, LongUnregistered: 3},
		Groups: []autoscaler.Group{{
			Name: "aks-userpool01-31415926-vmss", Health: "Unhealthy", ScaleUp: "Backoff", ScaleDown: "NoCandidates",
			Ready: 12, Unready: 2, ResourceUnready: 1, LongUnregistered: 3, Target: 17, Min: 10, Max: 120,
		}, {Name: "akswin1", Health: "Healthy", ScaleUp: "NoActivity", ScaleDown: "CandidatesPresent", Ready: 2, Target: 2, Max: 4}},
	}
	for _, text := range []string{asText, asYAML} {
		for _, saved := range []string{text, "\ufeff\n" + strings.ReplaceAll(text, "\n", "\r\n")} {
			got, err := autoscaler.Parse(saved)
			if diff := cmp.Diff(want, got); diff != "" || err != nil {
				t.Errorf("%.30q: %v\n%s", saved, err, diff)
			}
		}
	}
	if a, b := want.Groups[0].Pool(), want.Groups[1].Pool(); a != "userpool01" || b != "win1" {
		t.Errorf("the pools are %q and %q", a, b)
	}
}

func TestAStatusIsReadAsFarAsItGoes(t *testing.T) {
	upTo := func(text, end string) string { return text[:strings.Index(text, end)+len(end)] }
	for name, c := range map[string]struct {
		text   string
		faulty bool
	}{
		"text, cut in a number":     {upTo(asText, "maxSize=12"), false},
		"YAML, cut in a key":        {upTo(asYAML, "    maxSi"), true},
		"YAML, cut in a flow map":   {upTo(asYAML, "registered: {total: 14, re"), true},
		"YAML, with a word for one": {strings.Replace(asYAML, "maxSize: 120", "maxSize: lots", 1), true},
	} {
		got, err := autoscaler.Parse(c.text)
		if (err != nil) != c.faulty || len(got.Groups) == 0 || got.Groups[0].Health != "Unhealthy" || got.Groups[0].Max != 0 || got.Cluster.Ready != 14 {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, text := range []string{"", "Healthy", "{}", "- a\n- b", "\x00\x01", strings.Repeat("x", 2<<20)} {
		if got, err := autoscaler.Parse(text); err == nil {
			t.Errorf("%.20q was read as %+v", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{asText, asYAML, "Initializing", "autoscalerStatus: Initializing", "NodeGroups:\nHealth: Healthy", "Cluster-wide:\nName:\nHealth:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		status, _ := autoscaler.Parse(text)
		for _, g := range append(status.Groups, status.Cluster) {
			// YAML can spell a word with escapes or in base64.
			if g.Health == autoscaler.Healthy && !strings.Contains(text, autoscaler.Healthy) && !strings.ContainsAny(text, `\!`) {
				t.Errorf("health out of nowhere: %+v", g)
			}
			if min(g.Ready, g.Unready, g.ResourceUnready, g.LongUnregistered, g.Target, g.Min, g.Max) < 0 {
				t.Errorf("a negative count: %+v", g)
			}
		}
	})
}
