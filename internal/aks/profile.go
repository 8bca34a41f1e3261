package aks

import (
	"context"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/model"
)

type readProfile struct {
	model.AutoscalerProfile
	at time.Time
}

// AutoscalerProfile returns the cluster autoscaler's settings, as read within maxAge.
// Those unset are AKS's defaults.
func (c *Client) AutoscalerProfile(ctx context.Context, maxAge time.Duration) (model.AutoscalerProfile, error) {
	if last := c.profile.Load(); last != nil && time.Since(last.at) < maxAge {
		return last.AutoscalerProfile, nil
	}
	profile := model.DefaultAutoscalerProfile
	reply, err := c.clusters.Get(ctx, c.group, c.name, nil)
	if err != nil {
		return profile, explain("read cluster "+c.name, err)
	}
	set := value(value(reply.Properties).AutoScalerProfile)
	override(&profile.Threshold, set.ScaleDownUtilizationThreshold, func(s string) (float64, error) { return strconv.ParseFloat(s, 64) })
	override(&profile.Unneeded, set.ScaleDownUnneededTime, time.ParseDuration)
	override(&profile.DelayAfterAdd, set.ScaleDownDelayAfterAdd, time.ParseDuration)
	override(&profile.KeepsLocalStorage, set.SkipNodesWithLocalStorage, strconv.ParseBool)
	override(&profile.KeepsSystemPod, set.SkipNodesWithSystemPods, strconv.ParseBool)
	c.profile.Store(&readProfile{profile, time.Now()})
	return profile, nil
}

// ARM holds every setting of the profile as a string.
func override[T any](setting *T, text *string, parse func(string) (T, error)) {
	if parsed, err := parse(value(text)); err == nil {
		*setting = parsed
	}
}
