package v1

// Steering annotations. They work on every served kind, and a spec that is
// kept in git does not undo them.
const (
	// AnnotationSuspend stops upgrades and healing. Its value is the reason.
	AnnotationSuspend = "windvane.dev/suspend"
	// AnnotationSuspendUntil ends a suspension at an RFC 3339 time.
	AnnotationSuspendUntil = "windvane.dev/suspend-until"
	// AnnotationRollbackTo rolls back to a revision and holds there until it is removed.
	AnnotationRollbackTo = "windvane.dev/rollback-to"
	// AnnotationSync fetches and retries now, once for each new value.
	AnnotationSync = "windvane.dev/sync"
	// AnnotationForce makes a revision though nothing changed, once for each new value.
	AnnotationForce = "windvane.dev/force"
)

// The annotations with which a release moves from one resource to another.
const (
	// AnnotationHandedTo makes a resource let go of its release, and remove nothing. Its value names the new owner,
	// as in "Release team-a/shop". While the resource exists, no other can claim the release.
	AnnotationHandedTo = "windvane.dev/handed-to"
	// AnnotationReplaces on a Release names the resource of another tool whose release it takes over. It then
	// judges that release by its objects alone, and makes no revision of it unless it is forced.
	AnnotationReplaces = "windvane.dev/replaces"
)

// AnnotationDrift with the value "Ignore" leaves a managed object alone until the next upgrade.
const AnnotationDrift = "windvane.dev/drift"

// Names that Windvane leaves in a cluster.
const (
	// AnnotationKept is on an object that outlives its release. Such an object belongs to nobody.
	AnnotationKept = "windvane.dev/kept"
	// LabelRelease is on every managed object. Its value is the Helm release's name.
	LabelRelease = "windvane.dev/release"
	// Finalizer holds a Release until it is uninstalled.
	Finalizer = "windvane.dev/uninstall"
	// FieldManager owns the fields that Windvane applies.
	FieldManager = "windvane"
	// SystemNamespace is the operator's namespace, unless it is given another.
	SystemNamespace = "windvane-system"
)

// Condition types.
const (
	// ConditionReady is true when this generation is deployed and its objects are healthy now.
	ConditionReady = "Ready"
	// ConditionHealthy says how the running objects are, whatever Ready is waiting for.
	ConditionHealthy = "Healthy"
	// ConditionReconciling is present while Windvane works or retries.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present when nothing more will be tried until a person acts.
	ConditionStalled = "Stalled"
	// ConditionSourceReady says whether the last fetch worked.
	ConditionSourceReady = "SourceReady"
	// ConditionDrifted is true while an object differs from its revision and is not put back.
	ConditionDrifted = "Drifted"
	// ConditionSuspended is present while the release is suspended.
	ConditionSuspended = "Suspended"
	// ConditionPinned is present while the release is held at a revision.
	ConditionPinned = "Pinned"
)

// Event reasons.
const (
	// EventSynced records a revision that became good.
	EventSynced = "ReleaseSynced"
	// EventSyncFailed records a new cause of failure.
	EventSyncFailed = "ReleaseSyncFailed"
	// EventPlanHeld records a new plan that waits for an Approval.
	EventPlanHeld = "PlanHeld"
	// EventDriftDetected names an object that was changed, the fields, and by whom.
	EventDriftDetected = "DriftDetected"
	// EventDriftHealed names an object that was put back.
	EventDriftHealed = "DriftHealed"
	// EventUninstallAbandoned lists what an uninstall left when its time ran out.
	EventUninstallAbandoned = "UninstallAbandoned"
	// EventOrphaned says why a release stays in the cluster though its resource is deleted.
	EventOrphaned = "ReleaseOrphaned"
	// EventUninstalled records the end of a release.
	EventUninstalled = "ReleaseUninstalled"
	// EventObjectsKept lists objects that pruning or uninstalling left in place.
	EventObjectsKept = "ObjectsKept"
	// EventHistoryKept says why a record beyond maxHistory could not be deleted.
	EventHistoryKept = "HistoryKept"
	// EventAmbiguousInput names values that a revision takes as Helm does, and that may have been meant otherwise.
	EventAmbiguousInput = "AmbiguousInput"
	// EventUnknownFields lists fields that the cluster does not know and that were dropped.
	EventUnknownFields = "UnknownFields"
)
