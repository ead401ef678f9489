package sdk

import (
	"strings"

	"windvane.dev/windvane/internal/release"
)

// ownTerms rewords the advice that names a Release's fields.
var ownTerms = strings.NewReplacer(
	release.AdviceRecreate, "set the annotation "+annotationUpgradeForce+" to true",
	release.AdviceRename, "give this resource another name",
	", or "+release.AdviceAdoptAlways, "",
	", or "+release.AdviceAdoptUnowned, "",
	", or set "+release.AdviceCreateNamespace, "",
	", and gives up after "+never.String()+", or at once with "+release.AdviceOrphan, "",
	", or at once with "+release.AdviceOrphan, "",
)
