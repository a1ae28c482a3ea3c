package scenario

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// fixedStore exports its items and then its error, whatever is imported.
type fixedStore struct {
	transfer.Store
	items []transfer.Item
	err   error
	takes int // how many items an import asks for; zero is all
}

func (s fixedStore) Export(context.Context) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		for _, item := range s.items {
			if !yield(item, nil) {
				return
			}
		}
		if s.err != nil {
			yield(transfer.Item{}, s.err)
		}
	}
}

func (s fixedStore) Import(_ context.Context, items transfer.Items) error {
	for _, err := range items {
		if s.takes--; err != nil || s.takes == 0 {
			return err
		}
	}
	return nil
}

// copyComingBackAs copies some items to a store that then exports others.
func copyComingBackAs(t *testing.T, given, back []transfer.Item) error {
	_, err := transfer.Copy(t.Context(), fixedStore{items: given}, fixedStore{items: back}, nil)
	return err
}

type storedField struct {
	path string
	reflect.Value
}

// storedFields returns every number, flag, text, time and byte string in the items.
func storedFields(items []transfer.Item) (all []storedField) {
	var walk func(path string, v reflect.Value)
	walk = func(path string, v reflect.Value) {
		switch {
		case v.Kind() == reflect.Pointer:
			if !v.IsNil() {
				walk(path, v.Elem())
			}
		case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
			for field, value := range v.Fields() {
				walk(path+"."+field.Name, value)
			}
		case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
			for i := range v.Len() {
				walk(fmt.Sprintf("%s[%d]", path, i), v.Index(i))
			}
		default:
			all = append(all, storedField{path, v})
		}
	}
	walk("items", reflect.ValueOf(items))
	return all
}

// nudge changes the field as little as a store could.
func (f storedField) nudge() {
	switch at, isTime := reflect.TypeAssert[time.Time](f.Value); {
	case isTime:
		f.Set(reflect.ValueOf(at.Add(time.Millisecond)))
	case f.CanInt():
		f.SetInt(f.Int() ^ 1)
	case f.CanUint():
		f.SetUint(f.Uint() ^ 1)
	case f.Kind() == reflect.Bool:
		f.SetBool(!f.Bool())
	case f.Kind() == reflect.String:
		f.SetString(f.String() + "\x00")
	default:
		f.Set(reflect.Append(f.Value, reflect.Zero(f.Type().Elem())))
	}
}

func TestCopyFindsADifferenceInAnyField(t *testing.T) {
	fields := storedFields(storetest.Everything())
	require.NotEmpty(t, fields)
	for i, field := range fields {
		back := storetest.Everything()
		storedFields(back)[i].nudge()
		assert.ErrorIs(t, copyComingBackAs(t, storetest.Everything(), back), transfer.ErrDiffers, field.path)
	}
}

func TestCopyFindsALostOrRepeatedItem(t *testing.T) {
	all := storetest.Everything()
	for i, item := range all {
		assert.ErrorIs(t, copyComingBackAs(t, all, slices.Delete(slices.Clone(all), i, i+1)), transfer.ErrDiffers, i)
		assert.ErrorIs(t, copyComingBackAs(t, all, append(slices.Clone(all), item, item)), transfer.ErrDiffers, i)
	}
	_, err := transfer.Copy(t.Context(), fixedStore{items: all}, fixedStore{items: all[:3], takes: 3}, nil)
	assert.ErrorIs(t, err, transfer.ErrDiffers, "a target that stops early")
}

func TestCopyFindsTextThatWasMendedOrMovedToTheNextField(t *testing.T) {
	alter := func(first, second string) []transfer.Item {
		all := storetest.Everything()
		sub := all[slices.IndexFunc(all, func(item transfer.Item) bool { return item.Subscription != nil })].Subscription
		sub.Owner, sub.Grant = first, second
		return all
	}
	assert.ErrorIs(t, copyComingBackAs(t, alter("a b", "c"), alter("a", "b c")), transfer.ErrDiffers)
	assert.ErrorIs(t, copyComingBackAs(t, alter("ab", "c"), alter("a", "bc")), transfer.ErrDiffers)
	assert.ErrorIs(t, copyComingBackAs(t, alter("\xff", ""), alter("\ufffd", "")), transfer.ErrDiffers)
}

func TestCopyOverlooksOrderTimeZonesAndNilAgainstEmpty(t *testing.T) {
	back := storetest.Everything()
	for _, f := range storedFields(back) {
		if at, isTime := reflect.TypeAssert[time.Time](f.Value); isTime {
			f.Set(reflect.ValueOf(at.In(time.FixedZone("east", 3600))))
		} else if f.Kind() == reflect.Slice && f.IsNil() {
			f.Set(reflect.MakeSlice(f.Type(), 0, 0))
		}
	}
	slices.Reverse(back)
	assert.NoError(t, copyComingBackAs(t, storetest.Everything(), back))
}

func TestCopyCountsBothPassesAndRefusesAFilledTarget(t *testing.T) {
	source, target := fixedStore{items: storetest.Everything()}, memstore.New()
	told := map[bool][]int{}
	counts, err := transfer.Copy(t.Context(), source, target, func(verifying bool, done transfer.Counts) {
		told[verifying] = append(told[verifying], done.All)
	})
	require.NoError(t, err)
	assert.Equal(t, transfer.Counts{Entries: 4, Subscriptions: 2, Replies: 2, Marks: 2, All: 16}, counts)
	assert.Len(t, told[false], counts.All)
	assert.Equal(t, told[false], told[true])

	_, err = transfer.Copy(t.Context(), source, target, nil)
	assert.ErrorIs(t, err, transfer.ErrNotEmpty)
}

func TestCopyReportsAStoreThatCannotBeRead(t *testing.T) {
	good, target := fixedStore{items: storetest.Everything()}, memstore.New()
	broken := fixedStore{items: good.items, err: assert.AnError}
	_, err := transfer.Copy(t.Context(), broken, target, nil)
	assert.ErrorIs(t, err, assert.AnError)
	empty, err := target.Empty(t.Context())
	require.NoError(t, err)
	assert.True(t, empty)

	_, err = transfer.Copy(t.Context(), good, broken, nil)
	assert.ErrorIs(t, err, assert.AnError)
}

func TestASubscriptionAndItsCursorCarryOnInACopy(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.emit("a")
		cursor := e.expect("verification a")[1].Cursor
		e.stop()
		e.emit("b")

		target := memstore.New()
		_, err := transfer.Copy(e.Context(), e.store, target, nil)
		require.NoError(e, err)
		e.restartOn(target)
		e.expect("b")
		assert.False(e, e.subscribe(to(hookURL+"2"), from(cursor)).Truncated)
		e.expect("verification b")
	})
}
