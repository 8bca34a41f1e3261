package approval

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// InputID is the form field that holds the approval ID.
const InputID = "id"

const (
	verifyTimeout = 10 * time.Second
	maxTicket     = 1 << 20
)

// What a phone or a paste from a ticket does to an ID.
var pasted = strings.NewReplacer("‑", "-", "–", "-", "—", "-", "\u200b", "", "\ufeff", "", "`", "")

// CheckID returns the approval ID in the spelling that the cluster's pattern wants.
func CheckID(cluster *config.Cluster, typed string) (string, error) {
	typed = strings.TrimSpace(pasted.Replace(typed))
	for _, id := range []string{typed, strings.ToUpper(typed), strings.ToLower(typed)} {
		if id != "" && cluster.Approvals.ValidID(id) {
			return id, nil
		}
	}
	return "", model.RefuseInput(InputID, "%q is not an approval ID. Give the change ticket's number, which must match %s.", prose.Clip(typed, 60), cluster.Approvals.IDPattern)
}

// verify asks the change system about an ID. Anything but a clear yes is a refusal.
func (d *Desk) verify(ctx context.Context, v config.Verify, id string) error {
	if v.URL == "" {
		return nil
	}
	status, body, err := d.fetchTicket(ctx, v, id)
	switch {
	case err != nil:
		return model.RefuseInput(InputID, "The change system could not confirm %s, so nothing was approved. Try again. (%v)", id, err)
	case status == http.StatusNotFound:
		return model.RefuseInput(InputID, "The change system does not know %s. Check the number.", id)
	case status != http.StatusOK:
		return model.RefuseInput(InputID, "The change system answered %d for %s, so nothing was approved. Try again, or check approvals.verify.", status, id)
	case !v.Matches(body):
		return model.RefuseInput(InputID, "The change system does not show %s as approved. Have it approved there first.", id)
	}
	return nil
}

func (d *Desk) fetchTicket(ctx context.Context, v config.Verify, id string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.WithID(v.URL, id), nil)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Accept", "application/json")
	if v.Token != (config.Secret{}) {
		token, err := v.Token.Read()
		if err != nil {
			return 0, nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// A redirect to a sign-in page would end in 200.
	client := http.Client{Transport: d.Transport, Timeout: verifyTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxTicket+1)); len(body) > maxTicket {
		err = fmt.Errorf("its answer is larger than %d MiB", maxTicket>>20)
	}
	return response.StatusCode, body, err
}

// TryChangeSystem asks about a ticket that cannot exist. A sound system answers, and says no.
func (d *Desk) TryChangeSystem(ctx context.Context, v config.Verify) error {
	const id = "SLUICE-SETUP-CHECK"
	switch status, body, err := d.fetchTicket(ctx, v, id); {
	case err != nil:
		return err
	case status == http.StatusOK && v.Matches(body):
		return fmt.Errorf("its answer about %s, which is no ticket, would pass for an approved one", id)
	case status != http.StatusOK && status != http.StatusNotFound && status != http.StatusBadRequest:
		return fmt.Errorf("it answered %d", status)
	}
	return nil
}
