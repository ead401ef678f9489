package core

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Snapshot is what the driver has observed. It is refreshed from memory before each call of [Decide].
// Whatever costs a request is asked for with an [Operation], and comes back in Outcome.
type Snapshot struct {
	Resource Resource
	// Dialects has the kinds that declare releases. An object of such a kind in a release is its child.
	Dialects map[schema.GroupKind]Dialect
	// LedgerStored says that the ledger exists in the cluster, which is the claim on the release.
	LedgerStored bool
	// Remote says that there is a connection to a remote cluster.
	Remote bool
	// Records lists Helm's records, oldest first.
	Records []RecordEntry
	// Claimants are the other resources that ask for the release. Those with another kubeconfig are listed only for a
	// resource that is deleted.
	Claimants []Claimant
	Versions  Versions
	// Question is zero unless a release of another shard has waited for this one.
	Question Question
	// Mask hides the secrets that are known so far.
	Mask Mask
	// Outcome is that of the previous decision's operation, or nil.
	Outcome *Outcome
}

// Resource is what is known of the resource that declares a release, besides its spec.
type Resource struct {
	// Status is what its status says.
	Status Result
	// Invalid is what is wrong with its spec. Unreadable is why the spec is not known whole.
	Invalid, Unreadable *Problem
	HasFinalizer        bool
	// Orphaning says that it was deleted with --cascade=orphan.
	Orphaning           bool
	InOperatorNamespace bool
	// Gone says that it does not exist, or is not served. Its spec then has only the Owner.
	Gone bool
}

// Versions change when something that has failed is worth another attempt at once. They are only compared.
type Versions struct {
	// References changes with any Secret or ConfigMap that the spec refers to.
	References uint64
	// ClaimantCount counts the other resources that may ask for the release.
	ClaimantCount int
	// HealthyObjects counts the healthy live objects: a webhook that has refused may be up now. It looks at each.
	HealthyObjects func() int
	// APIs stands for the cluster's discovery, and Client for the account and the connection.
	APIs, Client any
}

// Outcome is the result of an [Operation].
type Outcome struct {
	// Answer has the type that the operation declares. It may be partial after a failure.
	Answer any
	// Problem is nil for success. It is masked.
	Problem *Problem
	// SaveFailed says that Problem is about the ledger, and that the operation was not performed.
	SaveFailed bool
	// Impossible says that the operation has failed for want of a usable record or of its namespace.
	Impossible bool
	// Cost is how long a render took.
	Cost time.Duration

	// Items are the entries of the inventory that were written, even if the operation then failed.
	Items         []Item
	RecordChanges []RecordChange
}

// RecordChange says that a record which was ours at one resourceVersion is ours at another.
// To is empty if the record turned out to be edited.
type RecordChange struct {
	Revision int
	From, To string
}

// RecordStatus is Helm's status of a revision.
type RecordStatus string

// Helm's statuses.
const (
	RecordDeployed        RecordStatus = "deployed"
	RecordSuperseded      RecordStatus = "superseded"
	RecordFailed          RecordStatus = "failed"
	RecordUninstalling    RecordStatus = "uninstalling"
	RecordUninstalled     RecordStatus = "uninstalled"
	RecordPendingInstall  RecordStatus = "pending-install"
	RecordPendingUpgrade  RecordStatus = "pending-upgrade"
	RecordPendingRollback RecordStatus = "pending-rollback"
)

// Pending says whether the status makes the helm CLI refuse to work on the release.
func (s RecordStatus) Pending() bool {
	return s == RecordPendingInstall || s == RecordPendingUpgrade || s == RecordPendingRollback
}

// RecordEntry is what the metadata of one of Helm's records says.
type RecordEntry struct {
	Revision int
	Status   RecordStatus
	// ResourceVersion is the record's resourceVersion.
	ResourceVersion string
}

// record returns the entry of a revision, or the zero RecordEntry.
func (s *Snapshot) record(revision int) RecordEntry {
	for _, entry := range s.Records {
		if entry.Revision == revision {
			return entry
		}
	}
	return RecordEntry{}
}

// newestRecord returns the last entry, or the zero RecordEntry.
func (s *Snapshot) newestRecord() RecordEntry {
	if len(s.Records) == 0 {
		return RecordEntry{}
	}
	return s.Records[len(s.Records)-1]
}

func (s *Snapshot) isRelease(key Key) bool { return s.Dialects[key.GroupKind()] != nil }
