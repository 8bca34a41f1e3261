package cluster

import (
	"bufio"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const deprecatedMetric = "apiserver_requested_deprecated_apis"

// DeprecatedAPI is an API that some client has called since the API server started.
type DeprecatedAPI struct {
	GroupVersion, Resource string
	// RemovedIn is a minor version such as 1.32, or empty if no removal is planned.
	RemovedIn string
}

// DeprecatedAPIs asks whichever API server answers. Each replica counts by itself.
func (c *Client) DeprecatedAPIs(ctx context.Context) ([]DeprecatedAPI, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	page, err := c.rest.Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").Stream(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the API server's metrics: %w", err)
	}
	defer page.Close()
	// The page runs to megabytes, so only the lines that matter are parsed.
	var wanted strings.Builder
	lines := bufio.NewScanner(page)
	for lines.Scan() {
		if line := lines.Text(); strings.HasPrefix(line, deprecatedMetric+"{") {
			wanted.WriteString(line + "\n")
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("read the API server's metrics: %w", err)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(wanted.String()))
	var apis []DeprecatedAPI
	for _, series := range families[deprecatedMetric].GetMetric() {
		labels := map[string]string{}
		for _, l := range series.GetLabel() {
			labels[l.GetName()] = l.GetValue()
		}
		apis = append(apis, DeprecatedAPI{path.Join(labels["group"], labels["version"]), labels["resource"], labels["removed_release"]})
	}
	return apis, err
}
