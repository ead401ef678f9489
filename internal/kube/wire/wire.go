// Package wire makes clients whose responses are cheap to decode.
package wire

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Dynamic is [dynamic.NewForConfigAndClient] with a faster decoder.
func Dynamic(config *rest.Config, client *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion = nil
	formats := slices.Clone(config.NegotiatedSerializer.SupportedMediaTypes())
	for i, format := range formats {
		if format.MediaType == runtime.ContentTypeJSON {
			formats[i].Serializer = objectDecoder{format.Serializer}
		}
	}
	config.NegotiatedSerializer = negotiated{config.NegotiatedSerializer, formats}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	return dynamic.New(restClient), err
}

type negotiated struct {
	runtime.NegotiatedSerializer
	formats []runtime.SerializerInfo
}

func (n negotiated) SupportedMediaTypes() []runtime.SerializerInfo { return n.formats }

// HasProtobuf reports whether [Protobuf] can read a kind. The scheme alone does not tell, because a program that
// embeds Windvane may have added its custom resources to it.
func HasProtobuf(kind schema.GroupVersionKind) bool {
	return slices.Contains([]string{"", "apps", "batch"}, kind.Group) && scheme.Scheme.Recognizes(kind)
}

// Protobuf lists and watches a built-in kind in protobuf. Its objects have their Go types, with no kind set.
func Protobuf(
	config *rest.Config, client *http.Client, resource schema.GroupVersionResource, namespace string,
) (*cache.ListWatch, error) {
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath = new(resource.GroupVersion()), "/apis"
	if resource.Group == "" {
		config.APIPath = "/api"
	}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	if err := rest.SetKubernetesDefaults(config); err != nil {
		return nil, err
	}
	restClient, err := rest.RESTClientForConfigAndClient(config, client)
	return cache.NewFilteredListWatchFromClient(restClient, resource.Resource, namespace, func(*metav1.ListOptions) {}), err
}
