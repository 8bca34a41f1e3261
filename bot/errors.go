package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slack-go/slack"
)

// Slack's error codes, by what can be done about them. Any other is retried: it is
// about the token, the channel or Slack itself, and someone can mend those.
var (
	// badContent is about the message, and no retry of the same one will help.
	badContent = []string{"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text"}
	// badThread means that the message can still go to the channel itself.
	badThread = []string{"thread_not_found", "cannot_reply_to_message", "restricted_action_thread_locked", "restricted_action_non_threadable_channel"}
	// lostCard means that the card was deleted, or can no longer be edited.
	lostCard = []string{"message_not_found", "cant_update_message", "edit_window_closed"}
	// noUploads means that the workspace does not take the file.
	noUploads = []string{"file_uploads_disabled", "file_uploads_except_images_disabled", "file_type_not_allowed", "file_upload_size_restricted", "missing_scope"}
)

func isOneOf(err error, codes []string) bool {
	reply, ok := errors.AsType[slack.SlackErrorResponse](err)
	return ok && slices.Contains(codes, reply.Err)
}

// patiently waits out rate limits. A call that met one did nothing, so it is the one
// failure that is always safe to repeat.
func patiently(ctx context.Context, call func() error) error {
	for {
		err := call()
		limit, limited := errors.AsType[*slack.RateLimitedError](err)
		if !limited || ctx.Err() != nil {
			return err
		}
		sleep(ctx, max(limit.RetryAfter, time.Second))
	}
}
