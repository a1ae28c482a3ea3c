package mcpschema

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const maxSteps = 250_000

// references looks for a $ref that comes back to itself without descending into the value. The
// library would follow it until the stack overflows, which ends the process.
type references struct {
	root     any
	steps    int
	followed bool
	rebased  bool // an inner $id changes what a pointer means
}

func checkReferences(schema *jsonschema.Schema) error {
	var r references
	text, err := json.Marshal(schema) // the keywords as the library has understood them
	if err == nil {
		err = json.Unmarshal(text, &r.root)
	}
	if err == nil {
		err = r.visit(r.root, true)
	}
	if err == nil && r.followed && r.rebased {
		err = errors.New("it has both a $ref and an inner $id")
	}
	return err
}

// visit expands every object in the schema.
func (r *references) visit(node any, top bool) error {
	if object, ok := node.(map[string]any); ok {
		_, hasID := object["$id"].(string)
		r.rebased = r.rebased || hasID && !top
		if err := r.expand(object); err != nil {
			return err
		}
	}
	for _, child := range children(node) {
		if err := r.visit(child, false); err != nil {
			return err
		}
	}
	return nil
}

// expand walks the schemas that apply to the same value as node.
func (r *references) expand(node any) error {
	if r.steps++; r.steps > maxSteps {
		return errors.New("its $refs form a loop, or expand too far")
	}
	object, ok := node.(map[string]any)
	if !ok {
		return nil
	}
	if _, ok := object["$dynamicRef"].(string); ok {
		return errors.New("it has a $dynamicRef")
	}
	next := []any{object["not"], object["if"], object["then"], object["else"]}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"} {
		next = append(next, children(object[keyword])...)
	}
	if ref, ok := object["$ref"].(string); ok {
		target, err := r.follow(ref)
		if err != nil {
			return err
		}
		next = append(next, target)
	}
	for _, schema := range next {
		if err := r.expand(schema); err != nil {
			return err
		}
	}
	return nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (r *references) follow(ref string) (any, error) {
	pointer, err := url.PathUnescape(ref)
	if err != nil || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil, errors.New(`it has a $ref that is not of the form "#/…"`)
	}
	r.followed = true
	node := r.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		items, _ := node.([]any)
		object, _ := node.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
			node = items[i]
		} else if node = object[pointerEscapes.Replace(step)]; node == nil {
			return nil, errors.New("it has a $ref that leads nowhere")
		}
	}
	return node, nil
}

func children(node any) []any {
	if object, ok := node.(map[string]any); ok {
		return slices.Collect(maps.Values(object))
	}
	items, _ := node.([]any)
	return items
}
