package render

import (
	"bytes"
	"weak"

	"k8s.io/utils/lru"
)

// sharedCharts lets the outputs of one source share their Chart and CRDs, which are most of an output. When a chart
// changes, many releases hold theirs at once. It keeps no output in memory by itself.
type sharedCharts struct {
	// outputs has a weak pointer to the last output of each content.
	outputs *lru.Cache
}

func newSharedCharts() sharedCharts {
	const contents = 256
	return sharedCharts{lru.New(contents)}
}

// last returns the last output of a content, or an empty one if that is no longer in use.
func (s sharedCharts) last(content string) *Output {
	if found, ok := s.outputs.Get(content); ok {
		if out := found.(weak.Pointer[Output]).Value(); out != nil {
			return out
		}
	}
	return &Output{}
}

// share gives out the Chart of last, if the child has left it out because it is the same, and the same CRDs.
func (s sharedCharts) share(content string, out, last *Output) {
	if out.Chart == nil {
		out.Chart = last.Chart
	}
	for i := range min(len(out.CRDs), len(last.CRDs)) {
		if bytes.Equal(out.CRDs[i].Data, last.CRDs[i].Data) {
			out.CRDs[i].Data = last.CRDs[i].Data
		}
	}
	s.outputs.Add(content, weak.Make(out))
}
