package aks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/sluice/sluice/internal/model"
)

// ErrBusy means that the pool changed after it was read, or has another operation
// running. Read it again before deciding anything.
var ErrBusy = errors.New("the pool is busy or has changed")

// ErrHalted means that the pool's last upgrade stopped short, and any PUT would resume it.
var ErrHalted = errors.New("the pool's last upgrade stopped short, and changing the pool would resume it")

// explain turns the SDK's page-long error into one line: a refusal if Azure said
// no, a fault if it may yet say yes.
func explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return fmt.Errorf("%s: %w", doing, err)
	}
	// AKS sends its own refusals flat, and ARM wraps its own.
	var body struct {
		Message string
		Error   struct{ Message string }
	}
	payload, _ := runtime.Payload(reply.RawResponse)
	_ = json.Unmarshal(payload, &body) // A gateway's error page has no message to find.
	said := cmp.Or(reply.ErrorCode, reply.RawResponse.Status) + ": " + cmp.Or(body.Message, body.Error.Message, "no reason given")
	cause := causeOf(said)
	switch status := reply.StatusCode; {
	case status == http.StatusPreconditionFailed, status == http.StatusConflict && !cause.final:
		return fmt.Errorf("%s: %w (%s)", doing, ErrBusy, said)
	case status == http.StatusBadRequest, status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusConflict:
		return model.Refuse("Azure refused to %s. %s", doing, Diagnose(said))
	}
	return fmt.Errorf("%s: %s", doing, Diagnose(said))
}
