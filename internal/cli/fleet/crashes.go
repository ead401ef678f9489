package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"windvane.dev/windvane/internal/redact"
	"windvane.dev/windvane/internal/release"
	"windvane.dev/windvane/internal/secrecy"
)

const (
	linesShown   = 10
	longestLine  = 500
	mostLogBytes = 1 << 20
	// logTimeout keeps a node that does not answer from holding up the rest.
	logTimeout = 5 * time.Second
)

// explainCrash masks what a crashed container said as it ended, and adds its last lines if r.Logs is set.
// The filter knows the release's own secrets, and not those that the pod gets from elsewhere.
func (r *Reader) explainCrash(ctx context.Context, o *Object, filter *secrecy.Filter) error {
	core := r.connection.Client().Core
	given, err := secretsGiven(ctx, core, o.Namespace, o.crash.Pod)
	mask := redact.Masker(given)
	// Only its own words are masked: a Secret often holds the name of its workload, as a user or a host.
	o.Cause = strings.ReplaceAll(o.Cause, o.crash.Said, mask(o.crash.Said))
	if err != nil || !r.Logs { // A log that could not be masked is not read.
		return err
	}
	result := core.Pods(o.Namespace).GetLogs(o.crash.Pod, &corev1.PodLogOptions{
		Container:  o.crash.Container,
		Previous:   o.crash.Previous,
		TailLines:  new(int64(linesShown)),
		LimitBytes: new(int64(mostLogBytes)),
	}).Timeout(logTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	log, _ := result.Raw() // Its error is the one above.
	o.LastLines = lastLines(string(log), func(text string) string { return filter.Text(mask(text)) })
	return nil
}

// lastLines masks a log before it shortens any line, or half a secret would be left.
func lastLines(log string, mask func(string) string) (lines []string) {
	if len(log) >= mostLogBytes { // The server has cut its last line.
		log = log[:strings.LastIndex(log, "\n")+1]
	}
	for line := range strings.Lines(mask(log)) {
		lines = append(lines, release.Shorten(strings.TrimRight(line, "\r\n"), longestLine))
	}
	return lines
}

// secretsGiven returns all that the Secrets hold which a pod gets as variables or files.
func secretsGiven(ctx context.Context, core coreclient.CoreV1Interface, namespace, name string) (all []string, err error) {
	pod, err := core.Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, name := range secretNames(pod.Spec) {
		switch secret, err := core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{}); {
		case err == nil:
			for _, value := range secret.Data {
				all = append(all, string(value))
			}
		case !apierrors.IsNotFound(err):
			errs = append(errs, fmt.Errorf("read Secret %s, to mask what it holds: %w", name, err))
		}
	}
	return all, errors.Join(errs...)
}

func secretNames(pod corev1.PodSpec) (names []string) {
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, variable := range c.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				names = append(names, from.SecretKeyRef.Name)
			}
		}
		for _, from := range c.EnvFrom {
			if from.SecretRef != nil {
				names = append(names, from.SecretRef.Name)
			}
		}
	}
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			names = append(names, volume.Secret.SecretName)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
