package harness

import "windvane.dev/windvane/internal/source/sourcetest"

// FreeAddress returns a loopback address that nothing listens on, for a tool's own listener.
func FreeAddress(t sourcetest.T) string {
	t.Helper()
	return freeAddresses(t, 1)[0]
}
