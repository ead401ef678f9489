package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"windvane.dev/windvane/engine"
)

// goArgument makes this program a user of the Go package. The next argument is a goJob, in JSON.
const goArgument = "as-go-program"

type goJob struct {
	Plan       bool
	URL, Chart string
	Names      []string
	Values     values
}

// withGo runs a job in a process of its own, so that its CPU and memory can be told from the benchmark's.
func (s shell) withGo(job goJob, text string) phase {
	self, err := os.Executable()
	s.must(err)
	job.URL = s.repo.URL
	argument, err := json.Marshal(job)
	s.must(err)
	return s.run(text, self, goArgument, string(argument))
}

// serveIfGoProgram does not return in a process that withGo has started, or in a child of that.
func serveIfGoProgram() {
	engine.ServeIfChild()
	if len(os.Args) != 3 || os.Args[1] != goArgument {
		return
	}
	if err := runGoJob(context.Background(), os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// runGoJob works on eight releases at a time.
func runGoJob(ctx context.Context, argument string) error {
	var job goJob
	if err := json.Unmarshal([]byte(argument), &job); err != nil {
		return err
	}
	e, err := engine.New(ctx, config.GetConfigOrDie(), engine.Options{LedgerNamespace: namespace})
	if err != nil {
		return err
	}
	defer e.Close()
	var group errgroup.Group
	group.SetLimit(8)
	for _, name := range job.Names {
		chart := engine.Repository(job.URL, job.Chart, "")
		spec := engine.Spec{Name: name, Namespace: namespace, Chart: chart, Values: job.Values}
		group.Go(func() error {
			if job.Plan {
				plan, err := e.Plan(ctx, spec)
				fmt.Println(plan.Summary)
				return err
			}
			result, err := e.Run(ctx, spec, nil)
			fmt.Println(result.Message)
			return err
		})
	}
	return group.Wait()
}
