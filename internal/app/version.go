package app

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker, for builds that have no Git history to read.
var release string

// Version is the release, or what Go derived from the commit.
func Version() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return cmp.Or(release, stamped, "(devel)")
}
