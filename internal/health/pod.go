package health

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// longestQuote bounds a container's last words.
const longestQuote = 300

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func isRunning(pod corev1.Pod) bool {
	return slices.ContainsFunc(containers(&pod), func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
}

// podFault names what is wrong with a pod, or returns "". The kubelet's own
// words for a crash loop hold a timer, so the last exit is told instead.
func podFault(pod *corev1.Pod) string {
	for _, c := range containers(pod) {
		where := fmt.Sprintf("pod %s, container %s", pod.Name, c.Name)
		waiting, last := c.State.Waiting, c.LastTerminationState.Terminated
		switch {
		case waiting != nil && waiting.Reason == "CrashLoopBackOff":
			return join(where, waiting.Reason, exit(last))
		case waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
			return join(where, waiting.Reason, waiting.Message)
		case c.State.Terminated != nil && c.State.Terminated.ExitCode != 0:
			return join(where, exit(c.State.Terminated))
		case !c.Ready && c.State.Running != nil && last != nil && last.ExitCode != 0:
			return join(where, "restarted", exit(last))
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return join("pod "+pod.Name, c.Reason, c.Message)
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return join("pod "+pod.Name, "failed", pod.Status.Reason, pod.Status.Message)
	}
	return ""
}

// podWait says what a pod without a fault is still doing, or returns "".
func podWait(pod *corev1.Pod) string {
	for _, c := range containers(pod) {
		where := fmt.Sprintf("pod %s, container %s", pod.Name, c.Name)
		switch {
		case c.State.Terminated != nil, c.Ready && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		case c.State.Waiting != nil:
			return join(where, c.State.Waiting.Reason)
		case pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
			return join(where, "running, but not ready")
		default:
			return join(where, "running")
		}
	}
	if pod.Status.Phase == corev1.PodPending {
		return join("pod "+pod.Name, "Pending")
	}
	return ""
}

func exit(t *corev1.ContainerStateTerminated) string {
	if t == nil {
		return ""
	}
	code := fmt.Sprintf("exit code %d", t.ExitCode)
	if t.Reason != "" && t.Reason != "Error" {
		code = t.Reason + ", " + code
	}
	// The cause is at the end. Whole lines only, or half a secret would escape its masking.
	words := strings.TrimSpace(t.Message)
	for len(words) > longestQuote && strings.Contains(words, "\n") {
		_, words, _ = strings.Cut(words, "\n")
	}
	return join(code, words)
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
