package fluxv2

import (
	"testing"

	"windvane.dev/windvane/internal/sandbox/simulate"
)

func TestACrashShowsBehindASuspension(t *testing.T) {
	h := begin(t)
	r := helmRelease(h, "shop", "values: {colour: blue}")
	r.AwaitConditions("Ready=True", "Healthy=True")
	h.Windvane("suspend", "helmrelease/shop")
	r.AwaitConditions("Suspended=True")
	r.Patch("values: {colour: green}")
	h.Act("app=web", simulate.Crash)
	h.AwaitField(kind, "shop", `status.conditions[?(@.type=="Healthy")].reason`, "Unhealthy")
	h.Contains(h.Windvane("get", "-o", "wide"), "unhealthy", "CrashLoopBackOff")
}
