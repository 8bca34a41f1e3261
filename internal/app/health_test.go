package app

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/store"
)

func healthOf(t *testing.T, connected bool) (*store.Store, func(path string) *httptest.ResponseRecorder) {
	t.Helper()
	db, err := store.Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	routes := health{db: db, clusters: []string{"busy", "idle"}, connected: func() bool { return connected }}.routes()
	return db, func(path string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		routes.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		return reply
	}
}

func TestMetricsCountWhatIsInForceAndNameNobody(t *testing.T) {
	db, get := healthOf(t, true)
	person, now := model.Person{ID: "UPRIVATE", Name: "private"}, time.Now()
	on := func(name string) model.Fix {
		return model.Fix{Subject: model.Ref{Name: name}, Patches: []model.Patch{{Object: model.Ref{Name: name}}}}
	}
	err := db.Update(func(tx *store.Tx) error {
		return errors.Join(
			tx.AddRun(&model.Run{Cluster: "busy", Requester: person, ApprovalID: "private"}),
			tx.AddChange(&model.Change{Cluster: "busy", State: model.ChangeActive, Expires: now.Add(-time.Hour), Fix: on("private")}),
			tx.AddChange(&model.Change{Cluster: "busy", State: model.ChangeActive, Expires: now.Add(time.Hour), Fix: on("other")}),
			tx.AddChange(&model.Change{Cluster: "idle", State: model.ChangeProposed, Expires: now.Add(-time.Hour)}),
			tx.AddChange(&model.Change{Cluster: "unlisted", State: model.ChangeActive, Expires: now.Add(time.Hour)}),
			tx.Announce(model.Entry{Cluster: "busy", Actor: person, Text: "private"}))
	})
	if err != nil {
		t.Fatal(err)
	}
	metrics := get("/metrics").Body.String()
	for _, line := range []string{
		`sluice_slack_connected 1`, `sluice_runs_open{aks_cluster="busy"} 1`, `sluice_outbox_waiting{aks_cluster="busy"} 1`,
		`sluice_changes_live{aks_cluster="busy"} 2`, `sluice_changes_live{aks_cluster="idle"} 0`, `sluice_changes_live{aks_cluster="unlisted"} 1`,
		`sluice_restores_overdue{aks_cluster="busy"} 1`,
		`sluice_restores_overdue{aks_cluster="idle"} 0`, `sluice_restores_overdue{aks_cluster="unlisted"} 0`,
	} {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			t.Errorf("no line %s in:\n%s", line, metrics)
		}
	}
	if strings.Contains(strings.ToLower(metrics), "private") {
		t.Errorf("the metrics show audit data:\n%s", metrics)
	}
}

func TestWithoutSlackTheBotIsAliveButNotReady(t *testing.T) {
	_, get := healthOf(t, false)
	if alive, ready := get("/healthz").Code, get("/readyz").Code; alive != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("/healthz gave %d and /readyz %d", alive, ready)
	}
}

func TestAnUnreadableStoreNeverPassesForNothingOverdue(t *testing.T) {
	db, get := healthOf(t, true)
	db.Close()
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		if reply := get(path); reply.Code < http.StatusInternalServerError {
			t.Errorf("%s gave %d", path, reply.Code)
		}
	}
}

func TestTheAlertsUseMetricsThatExist(t *testing.T) {
	alerts, err := os.ReadFile("../../deploy/chart/alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, get := healthOf(t, true)
	metrics, names := get("/metrics").Body.String(), regexp.MustCompile(`sluice_\w+`).FindAllString(string(alerts), -1)
	if len(names) == 0 {
		t.Fatal("the alerts name no metric")
	}
	for _, name := range names {
		if !strings.Contains(metrics, "# TYPE "+name+" ") {
			t.Errorf("an alert uses %s, which is not exported", name)
		}
	}
}
