//go:build deps

package internal

import (
	_ "github.com/chromedp/chromedp"
	_ "github.com/go-git/go-billy/v5/memfs"
	_ "github.com/go-git/go-git/v5"
	_ "github.com/google/go-cmp/cmp"
	_ "github.com/prometheus/client_golang/prometheus/promhttp"
	_ "k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	_ "k8s.io/component-helpers/storage/volume"
	_ "pgregory.net/rapid"
	_ "sigs.k8s.io/kustomize/kyaml/yaml"
)
