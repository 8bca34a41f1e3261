package bot

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/slack-go/slack"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/model"
)

// maxUpload is the largest file that Slack takes.
const maxUpload = 1_000_000_000

// sendPrivately uploads a file to a user's direct messages.
func (b *Bot) sendPrivately(ctx context.Context, user string, file *commands.File) error {
	var direct *slack.Channel
	err := patiently(ctx, func() (err error) {
		direct, _, _, err = b.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{user}})
		return err
	})
	if err == nil {
		err = b.upload(ctx, file, direct.ID, "")
	}
	if isOneOf(err, noUploads) {
		return model.Refuse("Slack would not take %s (%v). Whoever runs Sluice can write it out with the same command in a terminal.", file.Name, err)
	}
	return err
}

// upload writes the file to disk first, since Slack must be told its length.
func (b *Bot) upload(ctx context.Context, file *commands.File, channel, thread string) error {
	select {
	case b.spools <- struct{}{}:
		defer func() { <-b.spools }()
	case <-ctx.Done():
		return ctx.Err()
	}
	spool, err := os.CreateTemp(b.service.Store.Dir(), ".sluice-upload-")
	if err != nil {
		return err
	}
	defer spool.Close()
	_ = os.Remove(spool.Name()) // It lives while it is open, and no crash can leave it behind.
	if err := file.Write(spool); err != nil {
		return fmt.Errorf("write %s: %w", file.Name, err)
	}
	length, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	} else if length > maxUpload {
		return model.Refuse("%s is over 1 GB, which is more than Slack takes. Ask for a shorter period, or use a terminal.", file.Name)
	}
	return patiently(ctx, func() error {
		_, err := b.files.UploadFileContext(ctx, slack.UploadFileParameters{
			Reader: io.NewSectionReader(spool, 0, length), FileSize: int(length), Filename: file.Name, Title: file.Name,
			Channel: channel, ThreadTimestamp: thread,
		})
		return err
	})
}
