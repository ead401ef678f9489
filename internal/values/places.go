package values

import "slices"

// Places is a set of places in values, and holds nothing of what is there. Each
// entry is the places within a map, or true for the whole value. Its JSON form is stored.
type Places map[string]any

// Add adds the places that a layer fills. A list counts as a whole.
func (p Places) Add(layer Layer) {
	at, value, _ := layer.parse() // a path is known even where its value is not
	if layer.Ref.Path != "" {
		value = true
	}
	filled, _ := at.set(map[string]any{}, value).(map[string]any)
	p.Join(filled)
}

// Join adds other places, or those in which values have something.
func (p Places) Join(other map[string]any) {
	for key, value := range other {
		if inner, isMap := value.(map[string]any); isMap && p[key] != true {
			own, ok := p[key].(map[string]any)
			if !ok {
				own = map[string]any{}
				p[key] = own
			}
			Places(own).Join(inner)
		} else if value != nil {
			p[key] = true
		}
	}
}

// In returns the scalars that values have in the places, in the forms of [Strings].
func (p Places) In(values map[string]any) (found []string) {
	for key, place := range p {
		if inner, isMap := place.(map[string]any); isMap {
			children, _ := values[key].(map[string]any)
			found = append(found, Places(inner).In(children)...)
		} else {
			found = appendScalars(found, values[key])
		}
	}
	return slices.DeleteFunc(found, func(s string) bool { return s == "" })
}
