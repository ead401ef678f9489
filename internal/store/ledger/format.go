package ledger

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/internal/core"
)

const (
	// format is the version of the stored form. A later one must still open this one.
	format = 1

	label      = "windvane.dev/ledger"
	secretType = "windvane.dev/ledger"
	plainKey   = "ledger.json"
	packedKey  = "ledger.json.gz"
	// packAbove is the size from which a ledger is compressed. Smaller ones stay readable.
	packAbove = 128 << 10
	// largest bounds what is unpacked, since a Secret in another namespace may be made to unpack to a gigabyte.
	largest = 64 << 20
)

type document struct {
	Format int `json:"format"`
	*core.Ledger
}

// secretName is the same for all who mean the same records, which makes creating it a claim.
func secretName(cluster core.ClusterID, id core.Identity) string {
	digest := core.ShortDigest([]string{cmp.Or(cluster.UID, cluster.Server), id.StorageNamespace, id.Name}, 16)
	return fmt.Sprintf("ledger.%s.%s.%s", id.StorageNamespace, id.Name, digest)
}

func encode(ledger *core.Ledger) []byte {
	data, _ := json.Marshal(document{format, ledger}) // a Ledger is plain data
	return data
}

func decode(data []byte) (*core.Ledger, error) {
	doc := document{Ledger: &core.Ledger{}}
	err := json.Unmarshal(data, &doc)
	if doc.Format > format {
		return nil, fmt.Errorf("has format %d, and this Windvane reads up to %d; run a newer one", doc.Format, format)
	}
	if err != nil || doc.Format < 1 || slices.Contains(doc.Inventory, nil) {
		return nil, errors.New("is damaged; delete it, and the release is taken over as it stands")
	}
	return doc.Ledger, nil
}

// ownerOf reads the one field that every format has.
func ownerOf(data []byte) core.Owner {
	var doc struct {
		Owner core.Owner `json:"owner"`
	}
	_ = json.Unmarshal(data, &doc) // damage is reported to the release that opens it
	return doc.Owner
}

func newSecret(name string, ledger *core.Ledger, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{label: ledger.Release.Name}},
		Type:       secretType,
		Data:       pack(data),
	}
}

func pack(data []byte) map[string][]byte {
	if len(data) <= packAbove {
		return map[string][]byte{plainKey: data}
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	_, _ = w.Write(data)                                 // a Buffer does not fail
	_ = w.Close()
	return map[string][]byte{packedKey: packed.Bytes()}
}

// payload returns a Secret's JSON, or nothing if it is damaged.
func payload(secret *corev1.Secret) []byte {
	packed, ok := secret.Data[packedKey]
	if !ok {
		return secret.Data[plainKey]
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(r, largest))
	if err != nil {
		return nil
	}
	return data
}
