package approval

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/internal/config"
)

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
