package aks

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
)

func TestTheAutoscalerProfileFallsBackOnDefaults(t *testing.T) {
	var reads atomic.Int32
	client := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		reads.Add(1)
		fmt.Fprint(w, `{"properties":{"autoScalerProfile":{"scale-down-unneeded-time":"45m","scale-down-utilization-threshold":"0.3","skip-nodes-with-local-storage":"true"}}}`)
	})[0]
	want := model.AutoscalerProfile{Threshold: 0.3, Unneeded: 45 * time.Minute, DelayAfterAdd: 10 * time.Minute, KeepsLocalStorage: true, KeepsSystemPod: true}
	for _, maxAge := range []time.Duration{time.Hour, time.Hour, 0} {
		if got, err := client.AutoscalerProfile(t.Context(), maxAge); got != want || err != nil {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	if reads.Load() != 2 {
		t.Errorf("Azure was read %d times, want once and again when that was too old", reads.Load())
	}
}
