package aks

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
)

func TestTheAutoscalerProfileFallsBackOnDefaults(t *testing.T) {
	client := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"properties":{"autoScalerProfile":{"scale-down-unneeded-time":"45m","scale-down-utilization-threshold":"0.3","skip-nodes-with-local-storage":"true"}}}`)
	})[0]
	want := model.AutoscalerProfile{Threshold: 0.3, Unneeded: 45 * time.Minute, DelayAfterAdd: 10 * time.Minute, KeepsLocalStorage: true, KeepsSystemPod: true}
	if got, err := client.AutoscalerProfile(t.Context()); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
