package main

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "windvane.dev/windvane/api/v1"
)

const promotions = 30

// promotion times two gates, each until the watch shows the next environment's Release patched. One is health, from when
// the same watch shows the environment before it Ready. The other is an approval, from before its request is sent.
func promotion(r *rig) {
	r.install([]string{"dev", "staging", "prod"}, values{"message": "first"})
	pipeline := &v1.Pipeline{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: chartName},
		Spec: v1.PipelineSpec{App: v1.App{Name: chartName}, Carry: []string{"message"}, Environments: []v1.Environment{
			{Name: "dev", Targets: []v1.Target{{Name: "dev"}}},
			{Name: "staging", Targets: []v1.Target{{Name: "staging"}}},
			{Name: "prod", Targets: []v1.Target{{Name: "prod"}}, Entry: &v1.EntryGates{Approvals: &v1.Approvals{}}},
		}},
	}
	r.must(r.cluster.Client.Create(r.ctx, pipeline))
	awaitProd := func(waitingFor string) {
		r.must(wait.PollUntilContextTimeout(r.ctx, 100*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
			pipeline.Status = v1.PipelineStatus{}
			err := r.cluster.Client.Get(ctx, client.ObjectKeyFromObject(pipeline), pipeline)
			return len(pipeline.Status.Environments) == 3 && pipeline.Status.Environments[2].WaitingFor == waitingFor, err
		}))
	}
	review := &authenticationv1.SelfSubjectReview{}
	r.must(r.cluster.Client.Create(r.ctx, review))

	var afterHealth, afterApproval []time.Duration
	for i := range promotions {
		awaitProd("")
		message := fmt.Sprintf("number %02d", i)
		patched := func(release *sighting) bool { return release.Spec.Values["message"] == message }
		r.set([]string{"dev"}, values{"message": message})
		r.releases.await([]string{"dev"}, readyAt(i+2))
		began := time.Now()
		r.releases.await([]string{"staging"}, patched)
		afterHealth = append(afterHealth, time.Since(began))

		awaitProd("1 approval")
		began = time.Now()
		r.must(r.cluster.Client.Create(r.ctx, &v1.Approval{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "prod-"},
			Spec: v1.ApprovalSpec{
				Kind: "Pipeline", Name: chartName, Environment: "prod", ID: pipeline.Status.Environments[2].Candidate.ID, Approver: review.Status.UserInfo.Username,
			},
		}))
		r.releases.await([]string{"prod"}, patched)
		afterApproval = append(afterApproval, time.Since(began))
	}
	report("The next environment is patched, after health", spread(afterHealth), "under 200 ms")
	report("The next environment is patched, after an approval", spread(afterApproval), "under 200 ms")
}
