package autoscaler

import (
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"
)

type yamlGroup struct {
	Name   string
	Health struct {
		Status     string
		NodeCounts struct {
			Registered struct {
				Ready   uint16
				Unready struct{ Total, ResourceUnready uint16 }
			}
			LongUnregistered uint16
		}
		CloudProviderTarget, MinSize, MaxSize uint16
	}
	ScaleUp struct {
		Status      string
		BackoffInfo struct{ ErrorCode, ErrorMessage string }
	}
	ScaleDown struct{ Status string }
}

func (y yamlGroup) group() Group {
	health, nodes, backoff := y.Health, y.Health.NodeCounts.Registered, y.ScaleUp.BackoffInfo
	return Group{
		Name: y.Name, Health: health.Status, ScaleUp: y.ScaleUp.Status, ScaleDown: y.ScaleDown.Status,
		Ready: int(nodes.Ready), Unready: int(nodes.Unready.Total), ResourceUnready: int(nodes.Unready.ResourceUnready),
		LongUnregistered: int(health.NodeCounts.LongUnregistered),
		Target:           int(health.CloudProviderTarget), Min: int(health.MinSize), Max: int(health.MaxSize),
		Failure: strings.Trim(backoff.ErrorCode+": "+backoff.ErrorMessage, ": "),
	}
}

func parseYAML(text string) (Status, error) {
	var y struct {
		Time, AutoscalerStatus, Message string
		ClusterWide                     yamlGroup
		NodeGroups                      []yamlGroup
	}
	// A value of the wrong type is an error, and the rest is still filled in.
	err := yaml.Unmarshal([]byte(text), &y)
	if last := strings.LastIndexByte(text, '\n'); err != nil && y.AutoscalerStatus == "" && last > 0 {
		_ = yaml.Unmarshal([]byte(text[:last]), &y) // A status that was cut short is whole up to its last line.
	}
	s := Status{Time: ParseTime(y.Time), State: y.AutoscalerStatus, Message: y.Message, Cluster: y.ClusterWide.group()}
	for _, g := range y.NodeGroups {
		s.Groups = append(s.Groups, g.group())
	}
	switch {
	case s.State == "" && s.Cluster.Health == "" && len(s.Groups) == 0:
		return s, errors.New("it is in neither the text form nor the YAML form")
	case err != nil:
		return s, fmt.Errorf("only a part of it is valid: %w", err)
	}
	return s, nil
}
