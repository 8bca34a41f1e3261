package model

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// parseVersion gives 0.0 for what is no version.
func parseVersion(v string) *version.Version {
	parsed, _ := version.ParseGeneric(v)
	return cmp.Or(parsed, version.MajorMinor(0, 0))
}

// Minor is the 34 of Kubernetes 1.34.1.
func Minor(v string) uint { return parseVersion(v).Minor() }

// CompareVersions orders Kubernetes versions. 1.34 comes before 1.34.0.
func CompareVersions(a, b string) int {
	return slices.Compare(parseVersion(a).Components(), parseVersion(b).Components())
}
