package docs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"windvane.dev/windvane/internal/app/cli"
	"windvane.dev/windvane/test/testenv"
)

// others are programs whose arguments are not checked.
var others = strings.Fields("age-keygen cat cd cp curl cut date echo export git go grep mktemp openssl oras printf " +
	"read sed sops source ssh")

// standIns give each variable and substitution some value.
func standIns() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return ""
			}
			return "value"
		}),
		CmdSubst:  func(out io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(out, "value"); return err },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "value", nil },
	}
}

func parseScript(e example) (*syntax.File, error) {
	return syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(e.text), "")
}

// checkScript holds each command against its program, and runs none.
func (d *demo) checkScript(t *testing.T, e example) error {
	script, err := parseScript(e)
	if err != nil || e.is("sh run") {
		return err
	}
	var flaws []error
	syntax.Walk(script, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			flaws = append(flaws, d.checkStatement(t, statement))
		}
		return true
	})
	return errors.Join(flaws...)
}

func (d *demo) checkStatement(t *testing.T, statement *syntax.Stmt) error {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	words, err := expand.Fields(standIns(), call.Args...)
	if err != nil {
		return err
	}
	if err := checkCommand(t, words); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(words, " "), err)
	}
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil {
			return d.checkYAML(t, must(expand.Document(standIns(), redirect.Hdoc)), "")
		}
	}
	return nil
}

func checkCommand(t *testing.T, words []string) error {
	switch program, args := strings.TrimPrefix(words[0], "bin/"), words[1:]; program {
	case "windvane":
		cmd, rest, err := cli.Root().Find(args)
		if err != nil {
			return err
		}
		cmd.InitDefaultHelpFlag()
		return cmp.Or(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups())
	case "kubectl", "helm", "flux":
		// Asked for help, they parse their flags and do nothing. A flag that lacks its value takes the first --help.
		if end := slices.Index(args, "--"); end >= 0 {
			args = args[:end]
		}
		if out, err := exec.CommandContext(t.Context(), testenv.Tool(t, program), append(args, "--help", "--help")...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	case "make":
		return checkTargets(args)
	default:
		if !slices.Contains(others, program) {
			return errors.New("this program is unknown; if that is no typo, add it to the others in test/docs")
		}
	}
	return nil
}

var target = regexp.MustCompile(`(?m)^([a-z0-9-]+):`)

// checkTargets knows our own Makefile, and that of a scaffolded project.
func checkTargets(args []string) error {
	var known []string
	for _, path := range glob("Makefile", "hack/*.mk", "internal/app/scaffold/project/Makefile.tmpl") {
		known = append(known, captures(target, read(path))...)
	}
	for i, arg := range args {
		if strings.Contains(arg, "=") {
			break
		} else if arg != "-C" && (i == 0 || args[i-1] != "-C") && !slices.Contains(known, arg) {
			return fmt.Errorf("there is no target %s", arg)
		}
	}
	return nil
}

var mentionedFlag = regexp.MustCompile(` \[?(--[a-z0-9-]+|-[a-zA-Z])\b`)

// A command in a sentence may have placeholders and lack arguments, so only its name and its flags' names are checked.
func TestCommandsInSentences(t *testing.T) {
	for _, p := range pages() {
		for _, span := range p.spans {
			var err error
			if words := strings.Fields(span); len(words) > 1 && words[0] == "make" {
				err = checkTargets(words[1:])
			} else if len(words) > 1 && words[0] == "windvane" {
				err = checkMention(span, words[1:])
			}
			if err != nil {
				t.Errorf("%s: `%s`: %v", p.path, span, err)
			}
		}
	}
}

func checkMention(span string, args []string) error {
	cmd, _, err := cli.Root().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	for _, flag := range captures(mentionedFlag, span) {
		if name, long := strings.CutPrefix(flag, "--"); (long && cmd.Flags().Lookup(name) == nil) || (!long && cmd.Flags().ShorthandLookup(flag[1:]) == nil) {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), flag)
		}
	}
	return nil
}
