package web

import "fmt"

// The measures of a graph, in pixels.
const (
	nodeWidth, nodeHeight = 248, 144
	columnGap, rowGap     = 48, 28
)

// graph is drawn from left to right.
type graph struct {
	Width, Height         int
	NodeWidth, NodeHeight int
	Edges                 []edge
}

// edge is an SVG path. It is active while a candidate is on its way along it.
type edge struct {
	Path   string
	Active bool
}

// layOut puts each stage one column after the last of those that it follows, which come before it in the list.
func layOut(stages []*stage) graph {
	g := graph{NodeWidth: nodeWidth, NodeHeight: nodeHeight}
	placed, rows := map[string]*stage{}, map[int]int{}
	for _, s := range stages {
		var before []*stage
		for _, name := range s.After {
			if from := placed[name]; from != nil {
				before, s.X = append(before, from), max(s.X, from.X+nodeWidth+columnGap)
			}
		}
		s.Y = rowGap + rows[s.X]*(nodeHeight+rowGap)
		rows[s.X]++
		placed[s.Name] = s
		g.Width, g.Height = max(g.Width, s.X+nodeWidth), max(g.Height, s.Y+nodeHeight+rowGap)
		for _, from := range before {
			g.Edges = append(g.Edges, edge{route(from, s), s.Incoming != nil})
		}
	}
	return g
}

// route passes over any columns that lie between, in the gap above a row.
func route(from, to *stage) string {
	x, y := from.X+nodeWidth, from.Y+nodeHeight/2
	path := fmt.Sprintf("M%d %d", x, y)
	bend := func(toY int) {
		path += fmt.Sprintf(" C%d %d %[1]d %[3]d %d %[3]d", x+columnGap/2, y, toY, x+columnGap-12)
	}
	if to.X > x+columnGap {
		bend(from.Y - rowGap/2)
		x, y = to.X-columnGap, from.Y-rowGap/2
		path += fmt.Sprint(" H", x)
	}
	bend(to.Y + nodeHeight/2)
	return path + fmt.Sprint(" H", to.X-2)
}
