package sdk

import (
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"windvane.dev/windvane/test/harness"
)

func TestFlagsOfAProjectsDeployment(t *testing.T) {
	p := newProject(t, shop())
	p.grantEverywhere(harness.Rule("create", "tokenreviews subjectaccessreviews"))
	p.Grant(p.Operator.User, harness.Rule(everyVerb, "leases"))
	p.start("--enable-leader-election", "--leader-election-id=cart-operator", "--leader-election-namespace", p.Namespace,
		"--metrics-secure", "--metrics-require-rbac", "--max-concurrent-reconciles=3", "--zap-encoder=json", "--zap-devel")
	p.cart("a", "{}").awaitReady(1)
	p.AwaitObject("Lease", "cart-operator")
	p.Contains(p.Operator.Log(), `"msg":"Engine started","workers":3`)

	// The certificate is one that the operator made for itself.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true}}
	defer client.CloseIdleConnections()
	scrape := func(token string) int {
		request, err := http.NewRequest(http.MethodGet, strings.Replace(p.Operator.MetricsURL, "http:", "https:", 1)+"/metrics", nil)
		p.Must(err)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := client.Do(request)
		p.Must(err)
		defer response.Body.Close()
		if response.ProtoMajor != 1 {
			t.Errorf("it speaks %s", response.Proto)
		}
		return response.StatusCode
	}
	user := p.ServiceAccount("scraper")
	token := strings.TrimSpace(p.Kubectl("create", "token", "scraper"))
	for given, want := range map[string]int{"": http.StatusUnauthorized, "nonsense": http.StatusUnauthorized, token: http.StatusForbidden} {
		if got := scrape(given); got != want {
			t.Errorf("the token %.8q gets %d, not %d", given, got, want)
		}
	}
	reader := &rbacv1.ClusterRole{Rules: []rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}}}
	reader.Name = p.Namespace + "-reader"
	p.In("").Create(reader)
	p.Kubectl("create", "clusterrolebinding", reader.Name, "--clusterrole", reader.Name, "--user", user)
	p.Eventually("the scraper to be let in", func() bool { return scrape(token) == http.StatusOK })
}
