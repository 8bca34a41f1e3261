// Package e2e holds the tests that need a real control plane, the built binary or
// another outside program. They have the build tag e2e; make e2e runs them.
package e2e
