package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Target is an element, by its reference in a snapshot or by the text that it shows, or else a point
// of the window.
type Target struct {
	Ref, Text string
	X, Y      float64
}

func (p *Page) callOn(ctx context.Context, objectID, function string, args ...any) (value, error) {
	arguments := []object{}
	for _, arg := range args {
		arguments = append(arguments, object{"value": arg})
	}
	return p.run(ctx, "Runtime.callFunctionOn", object{"objectId": objectID, "functionDeclaration": function, "arguments": arguments, "returnByValue": true, "userGesture": true})
}

// element returns the object that a reference names, scrolled into view.
func (p *Page) element(ctx context.Context, ref string) (objectID string, err error) {
	number, _ := strconv.Atoi(strings.TrimPrefix(strings.Trim(ref, "[]"), "e")) // 0 is no reference
	node := 0
	p.in.mu.Lock()
	for each, its := range p.tab.refs {
		if its == number {
			node = each
		}
	}
	p.in.mu.Unlock()
	stale := fmt.Errorf("the page shows no element %.20s now; take a snapshot, and use a reference from it (for an option, type its text into its list)", ref)
	if node == 0 {
		return "", stale
	}
	var resolved struct{ Object value }
	if err = p.call(ctx, "DOM.resolveNode", object{"backendNodeId": node}, &resolved); err == nil {
		err = p.call(ctx, "DOM.scrollIntoViewIfNeeded", object{"backendNodeId": node}, nil)
	}
	if _, refused := errors.AsType[*refusal](err); refused {
		return "", stale
	}
	return resolved.Object.ObjectID, err
}

// findByText returns the one innermost element that shows a text, or else how many there are.
const findByText = `(text => {
	const found = [...document.querySelectorAll("body *")].filter(each => each.textContent.length < 1000 && each.checkVisibility() &&
		each.innerText?.replace(/\s+/g, " ").trim() === text).filter((each, i, all) => !each.contains(all[i + 1] ?? null));
	if (found.length !== 1) return found.length;
	found[0].scrollIntoView({block: "center", inline: "center", behavior: "instant"});
	return found[0];
})`

// showing is for what has a handler but no role, and so no reference.
func (p *Page) showing(ctx context.Context, text string) (objectID string, err error) {
	quoted, _ := json.Marshal(strings.Join(strings.Fields(text), " ")) // a string always encodes
	found, err := p.run(ctx, "Runtime.evaluate", object{"expression": fmt.Sprintf("%s(%s)", findByText, quoted)})
	if err == nil && found.ObjectID == "" {
		err = fmt.Errorf("%s elements show exactly %.200q; give a ref, or x and y from a screenshot", found, text)
	}
	return found.ObjectID, err
}

// obstacle says why a click on the middle of an element would not reach it.
const obstacle = `function() {
	if (this.disabled) return "is disabled";
	const box = [...this.getClientRects()].find(each => each.width && each.height);
	if (!box) return this.localName === "option" ? "is picked by typing its text into its list" : "has no size";
	const view = this.ownerDocument.defaultView, middle = (from, to, limit) => (Math.max(from, 0) + Math.min(to, limit)) / 2;
	const hit = this.getRootNode().elementFromPoint(middle(box.left, box.right, view.innerWidth), middle(box.top, box.bottom, view.innerHeight));
	if (!hit || this.contains(hit) || hit.contains(this) || hit.closest("label")?.control === this) return "";
	return "is covered by " + hit.cloneNode().outerHTML.slice(0, 200);
}`

// point returns where in the window a target is.
func (p *Page) point(ctx context.Context, target Target, clicking bool) (object, error) {
	p.in.mu.Lock()
	width, height := float64(p.in.width), float64(p.in.height)
	p.in.mu.Unlock()
	if target.Ref == "" && target.Text == "" {
		if target.X < 0 || target.Y < 0 || target.X >= width || target.Y >= height {
			return nil, fmt.Errorf("that point is outside the window, which is %.0f by %.0f pixels; scroll first", width, height)
		}
		return object{"x": target.X, "y": target.Y}, nil
	}
	find, name := p.element, target.Ref
	if name == "" {
		find, name = p.showing, target.Text
	}
	id, err := find(ctx, name)
	if err != nil {
		return nil, err
	}
	if clicking {
		if why, err := p.callOn(ctx, id, obstacle); err != nil {
			return nil, err
		} else if why.String() != "" {
			return nil, fmt.Errorf("not clicked: %s %s", name, why)
		}
	}
	var shape struct{ Quads [][8]float64 }
	if err := p.call(ctx, "DOM.getContentQuads", object{"objectId": id}, &shape); err != nil {
		return nil, err
	}
	for _, q := range shape.Quads {
		left, right := max(min(q[0], q[2], q[4], q[6]), 0), min(max(q[0], q[2], q[4], q[6]), width)
		top, bottom := max(min(q[1], q[3], q[5], q[7]), 0), min(max(q[1], q[3], q[5], q[7]), height)
		if left < right && top < bottom {
			return object{"x": (left + right) / 2, "y": (top + bottom) / 2}, nil
		}
	}
	return nil, fmt.Errorf("%s cannot be brought into the window", name)
}

// input sends one event. A tab that closes in answer to it is no failure.
func (p *Page) input(ctx context.Context, method string, event object) error {
	if err := p.call(ctx, "Input."+method, event, nil); !errors.Is(err, errTabClosed) && p.tab.life.Err() == nil {
		return err
	}
	return nil
}

// Hover moves the mouse to a target.
func (p *Page) Hover(ctx context.Context, target Target) error { return p.mouse(ctx, target, false) }

// Click clicks a target.
func (p *Page) Click(ctx context.Context, target Target) error { return p.mouse(ctx, target, true) }

func (p *Page) mouse(ctx context.Context, target Target, click bool) error {
	event, err := p.point(ctx, target, click)
	if err != nil {
		return err
	}
	event["type"] = "mouseMoved"
	if err := p.input(ctx, "dispatchMouseEvent", event); err != nil || !click {
		return err
	}
	event["type"], event["button"], event["clickCount"] = "mousePressed", "left", 1
	if err := p.input(ctx, "dispatchMouseEvent", event); err != nil {
		return err
	}
	event["type"] = "mouseReleased"
	return p.input(ctx, "dispatchMouseEvent", event)
}

// Scroll turns the wheel over a target, or else over the middle of the window, by most of a window
// in each direction that is not 0.
func (p *Page) Scroll(ctx context.Context, target *Target, right, down float64) error {
	const most = 0.8
	p.in.mu.Lock()
	width, height := float64(p.in.width), float64(p.in.height)
	p.in.mu.Unlock()
	if target == nil {
		target = &Target{X: width / 2, Y: height / 2}
	}
	event, err := p.point(ctx, *target, false)
	if err != nil {
		return err
	}
	event["type"], event["deltaX"], event["deltaY"] = "mouseWheel", right*width*most, down*height*most
	return p.input(ctx, "dispatchMouseEvent", event)
}

// prepareField selects what a field holds, so that typing replaces it, and returns "". A control that
// takes no keys it sets itself, and returns "set". Anything else is why neither was done.
const prepareField = `function(text) {
	if (this.disabled || this.readOnly) return "is disabled or read-only";
	this.focus();
	const changed = () => { for (const name of ["input", "change"]) this.dispatchEvent(new Event(name, {bubbles: true})); return "set" };
	if (this.localName === "select") {
		const options = [...this.options].filter(each => !each.disabled);
		const option = options.find(each => each.label === text) ?? options.find(each => each.value === text);
		if (!option) return "has no such option, only " + JSON.stringify(options.slice(0, 50).map(each => each.label));
		option.selected = true;
		return changed();
	}
	if (this.localName === "input" && /^(date|time|month|week|color|range)/.test(this.type)) {
		// The prototype's setter, since React puts its own on the element to ignore such changes.
		Reflect.set(Object.getPrototypeOf(this), "value", text, this);
		return this.value || !text ? changed() : "takes a " + this.type + " in the form of its value attribute, such as 2030-12-31 or 23:59";
	}
	if (this.isContentEditable) this.ownerDocument.getSelection().selectAllChildren(this);
	else if (this.select && !/^(checkbox|radio|file|button|submit|reset|image)$/.test(this.type)) this.select();
	else return "takes no text; click it instead";
	return "";
}`

// Type replaces the content of a field, or picks the option of a list. With no reference, it adds
// text where the focus is.
func (p *Page) Type(ctx context.Context, ref, text string) error {
	if ref == "" {
		var focused bool
		if err := p.read(ctx, "document.activeElement !== document.body || document.body.isContentEditable", &focused); err != nil {
			return err
		} else if !focused {
			return errors.New("no field has the focus; give its ref")
		}
		return p.input(ctx, "insertText", object{"text": text})
	}
	id, err := p.element(ctx, ref)
	if err != nil {
		return err
	}
	switch outcome, err := p.callOn(ctx, id, prepareField, text); {
	case err != nil || outcome.String() == "set":
		return err
	case outcome.String() != "":
		return fmt.Errorf("%s %s", ref, outcome)
	case text == "":
		return p.Press(ctx, "Delete")
	}
	return p.input(ctx, "insertText", object{"text": text})
}

// Press presses a key, such as Enter or Control+a.
func (p *Page) Press(ctx context.Context, chord string) error {
	event, err := keyEvent(chord)
	if err != nil {
		return err
	}
	if p.in.opts.Attach != "" && usesClipboard(event) {
		return errors.New("the clipboard is the user's own in their browser; use type")
	}
	if err := p.input(ctx, "dispatchKeyEvent", event); err != nil {
		return err
	}
	event["type"] = "keyUp"
	return p.input(ctx, "dispatchKeyEvent", event)
}
