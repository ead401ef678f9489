package chartapi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
)

// Just the identifier self is replaced: no other byte changes, and CEL's own parser sees the same but for that name.
func FuzzReplaceSelf(f *testing.F) {
	for _, seed := range []string{`self.a.?b == 'self' && has(self["c"].d) // self`, `a.self + myself + self . size()`, `"""self""" + "\"self" + self`} {
		f.Add(seed)
	}
	env, err := cel.NewEnv(cel.OptionalTypes())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, rule string) {
		replaced := replaceSelf(rule, func([]string) string { return "ours" })
		if strings.Contains(rule, "ours") {
			return
		} else if strings.ReplaceAll(replaced, "ours", "self") != rule {
			t.Fatalf("it became %q", replaced)
		}
		parsed, issues := env.Parse(replaced)
		if issues.Err() != nil {
			return
		}
		ast.PreOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
			if e.Kind() == ast.IdentKind && e.AsIdent() == "self" || e.Kind() == ast.LiteralKind && strings.Contains(fmt.Sprintf("%s", e.AsLiteral().Value()), "ours") {
				t.Fatalf("it became %q", replaced)
			}
		}))
	})
}
