package aks

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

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
	if signIn, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && signIn.RawResponse != nil {
		var body struct {
			Description string `json:"error_description"`
		}
		_ = runtime.UnmarshalAsJSON(signIn.RawResponse, &body) // The status will do.
		return fmt.Errorf("%s: %s", doing, Diagnose(cmp.Or(body.Description, "the sign-in was answered "+signIn.RawResponse.Status)))
	}
	reply, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return fmt.Errorf("%s: %w", doing, err)
	}
	said := saidIn(reply)
	cause := causeOf(said)
	switch status := reply.StatusCode; {
	case status == http.StatusPreconditionFailed, status == http.StatusConflict && !cause.final:
		return fmt.Errorf("%s: %w (%s)", doing, ErrBusy, said)
	case status == http.StatusBadRequest, status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusConflict:
		return model.Refuse("Azure refused to %s. %s", doing, Diagnose(said))
	}
	return fmt.Errorf("%s: %s", doing, Diagnose(said))
}

// saidIn reads either shape of error: AKS sends its own flat, and ARM wraps its own.
func saidIn(reply *azcore.ResponseError) string {
	var flat armcontainerservice.ErrorDetail
	wrapped := struct {
		Error *armcontainerservice.ErrorDetail
	}{&flat}
	// A gateway's error page has no message to find.
	_ = runtime.UnmarshalAsJSON(reply.RawResponse, &flat)
	_ = runtime.UnmarshalAsJSON(reply.RawResponse, &wrapped)
	flat.Code, flat.Message = new(cmp.Or(reply.ErrorCode, reply.RawResponse.Status)), cmp.Or(flat.Message, new("no reason given"))
	return wordsOf(flat)
}
