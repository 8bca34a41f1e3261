package config

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/model"
)

func TestAnAcceptanceNeedsACodeAReasonAndASoundPattern(t *testing.T) {
	d := Doctor{Accept: []Accept{{Code: " Best-Effort", Object: "daemonset/kube-system/*", Reason: "Meant."}, {Object: "cart"}, {Code: "x", Object: "Node/[", Reason: "y"}}}
	var problems []error
	d.settle(key{"doctor", &problems})
	got := errors.Join(problems...).Error()
	for _, want := range []string{"accept[1].code", "accept[1].reason", `accept[1].object: "cart" is not Kind/namespace/name`, "accept[2].object"} {
		if !strings.Contains(got, want) || len(problems) != 4 {
			t.Errorf("no %q in: %s", want, got)
		}
	}
	for namespace, want := range map[string]bool{"kube-system": true, "shop": false} {
		if d.Accept[0].Covers(model.Finding{Code: "best-effort", Object: model.Ref{Kind: "DaemonSet", Namespace: namespace, Name: "agent"}}) != want {
			t.Errorf("in %s it should be %t", namespace, want)
		}
	}
}
