package runbooks_test

import (
	"flag"
	"os"
	"testing"
)

// Runs spend their time waiting, so more of them can go at once than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6")
	os.Exit(m.Run())
}
