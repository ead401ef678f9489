package sdk

import "strings"

// ownTerms rewords the advice that names a Release's fields.
var ownTerms = strings.NewReplacer(
	"set onImmutable: Recreate", "set the annotation "+annotationUpgradeForce+" to true",
	"choose another release name", "give this resource another name",
	", or take it with adopt: Always", "",
	", or take it with adopt: Unowned", "",
	", or set createNamespace: true", "",
	", and gives up after "+never.String()+", or at once with deletionPolicy: Orphan", "",
	", or at once with deletionPolicy: Orphan", "",
)
