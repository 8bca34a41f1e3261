package gitops

import (
	"context"
	"fmt"
)

// Try reads the branch and the directory, and checks that the token may push. It pushes nothing.
func (r Repository) Try(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	head, err := r.fetch(ctx)
	if err != nil {
		return err
	}
	if _, err := head.yamlFiles(r.Path); err != nil {
		return fmt.Errorf("read %s: %w", r.Path, err)
	}
	return r.canPush(ctx)
}
